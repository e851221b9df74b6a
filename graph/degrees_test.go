package graph_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/internal/testkit"
)

func TestDegreesAreThoseCountedOneByOne(t *testing.T) {
	session := testkit.Session(t)
	for seed := range uint64(30) {
		random, undirected := rand.New(rand.NewPCG(seed, 0)), seed%2 == 0
		s := randomSample(random, 1+random.IntN(50), 1+random.IntN(300), true)
		s.lone = [][]string{{"lone"}}
		links := s.links(undirected)
		want := make([]graph.DegreeCount, len(links)+1)
		for node, targets := range links {
			in := 0
			for _, others := range links {
				if others[node] > 0 {
					in++
				}
			}
			want[in].Degree, want[len(targets)].Degree = int64(in), int64(len(targets))
			want[in].In++
			want[len(targets)].Out++
		}
		want = slices.DeleteFunc(want, func(c graph.DegreeCount) bool { return c.In+c.Out == 0 })

		edges, nodes := s.data(t, session)
		got, err := graph.Degrees(t.Context(), edges, graph.DegreesOptions{Undirected: undirected, Nodes: nodes})
		if testkit.Check(t, err); !slices.Equal(got.Counts, want) || got.Size != s.size(undirected, false) {
			t.Fatalf("seed %d: got %+v, want %+v", seed, got, want)
		}
	}
}
