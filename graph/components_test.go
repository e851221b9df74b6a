package graph_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrtest"
)

func (s sample) members(t *testing.T, session *mr.Session, n int) (*graph.ComponentsResult, []graph.Member) {
	edges, nodes := s.data(t, session)
	partition, err := graph.Components(t.Context(), edges, graph.ComponentsOptions{Nodes: nodes})
	testkit.Check(t, err)
	defer partition.Release()
	listed, err := partition.Members(t.Context(), n)
	testkit.Check(t, err)
	members, err := listed.Collect(t.Context())
	testkit.Check(t, err)
	return partition, members
}

func TestComponentsAreThoseOfASearch(t *testing.T) {
	session := testkit.Session(t)
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := randomSample(random, 1+random.IntN(900), random.IntN(700), seed%2 == 0)
		s.isolated = [][]string{{"1"}, {"3"}}
		var want []graph.Member
		links := s.links(true)
		first := map[string]string{}
		sizes := map[string]int{}
		largest := 0
		for _, node := range s.nodes() {
			if first[node] == "" {
				search(links, node, func(reached string, _ int) { first[reached] = node })
			}
			sizes[first[node]]++
			want = append(want, graph.Member{Node: node, Component: first[node]})
			largest = max(largest, sizes[first[node]])
		}
		n := random.IntN(2 * len(want))
		partition, got := s.members(t, session, n)
		if !slices.Equal(got, want[:min(n, len(want))]) || partition.Components != len(sizes) || partition.Largest != largest {
			t.Fatalf("seed %d: %+v, want %d components of at most %d; or the members differ", seed, partition, len(sizes), largest)
		}
	}
}

func TestAShuffledPathTakesOnePass(t *testing.T) {
	const nodes = 200_000
	random := rand.New(rand.NewPCG(1, 0))
	order := random.Perm(nodes)
	var s sample
	for _, i := range random.Perm(nodes - 1) {
		s.edges = append(s.edges, []string{strconv.Itoa(order[i]), strconv.Itoa(order[i+1])})
	}
	members := mrtest.Same(t, func(session *mr.Session) ([]graph.Member, error) {
		_, members := s.members(t, session, -1)
		if i := slices.IndexFunc(session.Stages(), func(stage mr.StageStats) bool { return stage.Runs > 1 }); i >= 0 {
			t.Errorf("a stage was repeated: %+v", session.Stages()[i])
		}
		return members, nil
	})
	if len(members) != nodes || slices.ContainsFunc(members, func(m graph.Member) bool { return m.Component != "0" }) {
		t.Errorf("the path has %d nodes, or more than one component", len(members))
	}
}
