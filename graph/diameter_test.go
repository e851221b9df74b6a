package graph_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrtest"
)

func (s sample) searchedPairs(undirected bool) (pairs []int64) {
	links := s.links(undirected)
	for start := range links {
		search(links, start, func(_ string, hops int) {
			if hops == len(pairs) {
				pairs = append(pairs, 0)
			}
			pairs[hops]++
		})
	}
	for hops := 1; hops < len(pairs); hops++ {
		pairs[hops] += pairs[hops-1]
	}
	return pairs
}

func TestSmallGraphsHaveExactPairs(t *testing.T) {
	session := testkit.Session(t)
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		undirected := seed%2 == 0
		s := randomSample(random, 1+random.IntN(300), 1+random.IntN(400), true)
		edges, _ := s.data(t, session)
		got, err := graph.Diameter(t.Context(), edges, graph.DiameterOptions{Undirected: undirected})
		testkit.Check(t, err)
		if want := s.searchedPairs(undirected); !slices.Equal(got.Pairs, want) || got.RelativeError != 0 || !got.Converged {
			t.Fatalf("seed %d: got %+v, want %v", seed, got, want)
		}
	}
}

func TestSketchesKeepToTheirStatedError(t *testing.T) {
	s := randomSample(rand.New(rand.NewPCG(1, 0)), 2000, 3200, false)
	want := graph.DiameterResult{Pairs: s.searchedPairs(false)}
	edges, _ := s.data(t, testkit.Session(t))
	for _, bits := range []int{64, 200, 1024} {
		const seeds = 30
		squares := make([]float64, len(want.Pairs))
		stated := 0.0
		off := 0.0
		for seed := range uint64(seeds) {
			got, err := graph.Diameter(t.Context(), edges, graph.DiameterOptions{SketchBits: bits, Seed: seed})
			testkit.Check(t, err)
			if len(got.Pairs) > len(want.Pairs) {
				t.Fatalf("%d hops are no lower bound on %d", len(got.Pairs)-1, len(want.Pairs)-1)
			}
			for hops, pairs := range want.Pairs {
				miss := float64(got.Pairs[min(hops, len(got.Pairs)-1)])/float64(pairs) - 1
				squares[hops] += miss * miss / seeds
			}
			stated = got.RelativeError
			off += math.Abs(got.EffectiveDiameter()/want.EffectiveDiameter()-1) / seeds
		}
		if worst := math.Sqrt(slices.Max(squares)); worst > stated || worst < stated/5 || off > stated/2 {
			t.Errorf("%d bits: pairs are off by %.3f and the effective diameter by %.3f; the stated error is %.3f", bits, worst, off, stated)
		}
	}
}

func TestHopsDoNotDependOnTheEngine(t *testing.T) {
	s := randomSample(rand.New(rand.NewPCG(1, 0)), 30_000, 60_000, false)
	result := mrtest.Same(t, func(session *mr.Session) (*graph.DiameterResult, error) {
		edges, _ := s.data(t, session)
		return graph.Diameter(t.Context(), edges, graph.DiameterOptions{SketchBits: 2048, Iterations: 3})
	})
	if result.Converged || len(result.Pairs) != 4 {
		t.Errorf("three passes gave %+v", result)
	}
}
