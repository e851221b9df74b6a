package graph_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/internal/testkit"
)

func TestDegreesAreThoseCountedOneByOne(t *testing.T) {
	session := testkit.Session(t)
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		undirected := seed%2 == 0
		s := randomSample(random, 1+random.IntN(50), 1+random.IntN(300), true)
		s.isolated = [][]string{{"isolated"}}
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
		testkit.Check(t, err)
		if !slices.Equal(got.Counts, want) || got.Size != s.size(undirected, false) {
			t.Fatalf("seed %d: got %+v, want %+v", seed, got, want)
		}
	}
}

func TestHighDegreesAreCounted(t *testing.T) {
	var s sample
	for source := range 300 {
		s.edges = append(s.edges, []string{fmt.Sprint(source), "hub"}, []string{fmt.Sprint(source), "other hub"})
	}
	edges, _ := s.data(t, testkit.Session(t))
	got, err := graph.Degrees(t.Context(), edges, graph.DegreesOptions{})
	testkit.Check(t, err)
	if want := "[{0 300 2} {2 0 300} {300 2 0}]"; fmt.Sprint(got.Counts) != want {
		t.Errorf("got %v, want %s", got.Counts, want)
	}
}
