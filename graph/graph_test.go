package graph_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/table"
)

func TestMain(m *testing.M) { mrtest.Main(m) }

// A sample is a graph as a user would list it.
type sample struct {
	edges    [][]string
	weights  [][]float64
	isolated [][]string
}

// randomSample has loops, repeats and sinks, and with mixed set, ids that only look alike.
func randomSample(random *rand.Rand, nodes, edges int, mixed bool) sample {
	spellings := []string{"%d"}
	if mixed {
		spellings = []string{"%d", "0%d", "n%d", "-%d"}
	}
	id := func() string {
		node := random.IntN(nodes)
		return fmt.Sprintf(spellings[node%len(spellings)], node/len(spellings)*3)
	}
	var s sample
	for range edges {
		s.edges = append(s.edges, []string{id(), id()})
	}
	return s
}

func (s sample) data(t testing.TB, session *mr.Session) (edges table.Data, nodes *table.Data) {
	edges, err := table.FromSlices(session, table.Slices{Text: s.edges, TextNames: []string{"source", "target"}, Numbers: s.weights})
	testkit.Check(t, err)
	if s.isolated == nil {
		return edges, nil
	}
	isolated, err := table.FromSlices(session, table.Slices{Text: s.isolated})
	testkit.Check(t, err)
	return edges, &isolated
}

// nodes returns the ids in order.
func (s sample) nodes() []string {
	seen := map[string]bool{}
	for _, row := range slices.Concat(s.edges, s.isolated) {
		for _, id := range row {
			seen[id] = true
		}
	}
	return slices.SortedFunc(maps.Keys(seen), table.CompareIDs)
}

// links returns the total weight from each node to each other.
func (s sample) links(undirected bool) map[string]map[string]float64 {
	links := map[string]map[string]float64{}
	for _, node := range s.nodes() {
		links[node] = map[string]float64{}
	}
	for i, edge := range s.edges {
		weight := 1.0
		if s.weights != nil {
			weight = s.weights[i][0]
		}
		links[edge[0]][edge[1]] += weight
		if undirected && edge[0] != edge[1] {
			links[edge[1]][edge[0]] += weight
		}
	}
	return links
}

// search calls visit with each node that start reaches, breadth first.
func search(links map[string]map[string]float64, start string, visit func(node string, hops int)) {
	hops := map[string]int{start: 0}
	for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
		visit(queue[0], hops[queue[0]])
		for next := range links[queue[0]] {
			if _, seen := hops[next]; !seen {
				hops[next] = hops[queue[0]] + 1
				queue = append(queue, next)
			}
		}
	}
}

// Small graphs now have many target ranges, chunks, tiles and partitions of results.
func TestWithTinyThresholds(t *testing.T) {
	threshold.Shrink(t)
	t.Run("ranks", TestRanksSolveTheLinearSystem)
	t.Run("hub", TestAHubReceivesAllItsContributions)
	t.Run("components", TestComponentsAreThoseOfASearch)
	t.Run("degrees", TestDegreesAreThoseCountedOneByOne)
	t.Run("diameter", TestSmallGraphsHaveExactPairs)
	t.Run("backlinks", TestEdgesComeBackFromBacklinks)
}
