package graph_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/table"
)

func (s sample) ranks(t *testing.T, session *mr.Session, options graph.PageRankOptions, top int) (graph.Size, []graph.Rank, error) {
	var edges table.Data
	edges, options.Nodes = s.data(t, session)
	ranking, err := graph.PageRank(t.Context(), edges, options)
	if err != nil {
		return graph.Size{}, nil, err
	}
	defer ranking.Release()
	sorted, err := ranking.Top(t.Context(), top)
	testkit.Check(t, err)
	ranks, err := sorted.Collect(t.Context())
	return ranking.Size, ranks, err
}

// solvedRanks solves the linear system, where PageRank iterates.
func (s sample) solvedRanks(t *testing.T, options graph.PageRankOptions) map[string]float64 {
	nodes := s.nodes()
	links := s.links(options.Undirected)
	n := len(nodes)
	system := mat.NewDense(n, n, nil)
	restarts := mat.NewVecDense(n, nil)
	for j, source := range nodes {
		total := 0.0
		for target := range links[source] {
			if s.weights == nil && !options.KeepDuplicates {
				links[source][target] = 1
			}
			total += links[source][target]
		}
		for i, target := range nodes {
			system.Set(i, j, -options.Damping*links[source][target]/cmp.Or(total, 1))
		}
		system.Set(j, j, 1+system.At(j, j))
		if options.From == nil || slices.Contains(options.From, source) {
			restarts.SetVec(j, 1)
		}
	}
	var visits mat.VecDense
	testkit.Check(t, visits.SolveVec(system, restarts))
	ranks := map[string]float64{}
	for i, node := range nodes {
		ranks[node] = visits.AtVec(i) / mat.Sum(&visits)
	}
	return ranks
}

func TestRanksSolveTheLinearSystem(t *testing.T) {
	session := testkit.Session(t)
	for seed := range uint64(64) {
		random := rand.New(rand.NewPCG(seed, 0))
		has := func(bit int) bool { return seed>>bit&1 == 1 }
		s := randomSample(random, 2+random.IntN(40), 1+random.IntN(90), has(0))
		options := graph.PageRankOptions{Damping: 0.5 + 0.4*random.Float64(), Tolerance: 1e-13, Undirected: has(1), KeepDuplicates: has(2)}
		if has(3) {
			for range s.edges {
				s.weights = append(s.weights, []float64{float64(random.IntN(4)) / 3})
			}
		}
		if has(4) {
			s.isolated = [][]string{{"1"}, {s.edges[0][0]}, {"1"}}
		}
		if has(5) {
			options.From = []string{s.edges[0][0], s.edges[len(s.edges)-1][1], s.edges[0][0]}
		}
		size, got, err := s.ranks(t, session, options, -1)
		testkit.Check(t, err)
		want := s.solvedRanks(t, options)
		for _, r := range got {
			if !(math.Abs(r.Rank-want[r.Node]) < 1e-11) {
				t.Fatalf("seed %d: node %s has %v, want %v", seed, r.Node, r.Rank, want[r.Node])
			}
		}
		inOrder := slices.IsSortedFunc(got, func(a, b graph.Rank) int {
			return cmp.Or(cmp.Compare(b.Rank, a.Rank), table.CompareIDs(a.Node, b.Node))
		})
		if len(got) != len(want) || !inOrder || size != s.size(options.Undirected, options.KeepDuplicates) {
			t.Fatalf("seed %d: %+v, and %d of %d ranks, in order: %v", seed, size, len(got), len(want), inOrder)
		}
	}
}

func (s sample) size(undirected, keepDuplicates bool) graph.Size {
	distinct := map[[2]string]bool{}
	for _, edge := range s.edges {
		if !undirected || !distinct[[2]string{edge[1], edge[0]}] {
			distinct[[2]string(edge)] = true
		}
	}
	size := graph.Size{Nodes: len(s.nodes()), Edges: int64(len(distinct)), Duplicates: int64(len(s.edges) - len(distinct))}
	if keepDuplicates {
		size.Edges = int64(len(s.edges))
	}
	return size
}

func TestRanksDependOnNeitherEngineNorOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	s := randomSample(random, 300_000, 160_000, false)
	options := graph.PageRankOptions{Iterations: 3}
	all := mrtest.Same(t, func(session *mr.Session) ([]graph.Rank, error) {
		_, ranks, err := s.ranks(t, session, options, -1)
		return ranks, err
	})
	random.Shuffle(len(s.edges), func(i, j int) { s.edges[i], s.edges[j] = s.edges[j], s.edges[i] })
	for _, top := range []int{0, 25, 150_000} {
		_, got, err := s.ranks(t, testkit.Session(t), options, top)
		testkit.Check(t, err)
		if !slices.Equal(got, all[:top]) {
			t.Errorf("the top %d of the shuffled edges are not the first of all", top)
		}
	}
}

func TestPageRankRefuses(t *testing.T) {
	edges := [][]string{{"a", "b"}, {"a", "c"}}
	for want, c := range map[string]struct {
		sample
		graph.PageRankOptions
	}{
		"no nodes":         {},
		"row 2, column c1": {sample: sample{edges: edges, weights: [][]float64{{1}, {-1}}}},
		"add up to +Inf":   {sample: sample{edges: edges, weights: [][]float64{{1e308}, {1e308}}}},
		`no node "d"`:      {sample{edges: edges}, graph.PageRankOptions{From: []string{"d"}}},
		"damping (1)":      {sample{edges: edges}, graph.PageRankOptions{Damping: 1}},
	} {
		if _, _, err := c.ranks(t, testkit.Session(t), c.PageRankOptions, -1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// One node takes nine in ten of the edges, so their tiles are summed by the loop for hubs.
func TestAHubReceivesAllItsContributions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 8 {
		var s sample
		for source := range 100 {
			target := "hub"
			if random.IntN(10) == 0 {
				target = fmt.Sprint(random.IntN(100))
			}
			s.edges = append(s.edges, []string{fmt.Sprint(source), target})
		}
		options := graph.PageRankOptions{Damping: 0.5, Tolerance: 1e-13}
		_, got, err := s.ranks(t, testkit.Session(t), options, -1)
		testkit.Check(t, err)
		want := s.solvedRanks(t, options)
		for _, r := range got {
			if !(math.Abs(r.Rank-want[r.Node]) < 1e-11) {
				t.Fatalf("node %s has %v, want %v", r.Node, r.Rank, want[r.Node])
			}
		}
	}
}
