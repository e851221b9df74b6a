package graph_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/table"
)

func TestBacklinksAreThoseOfAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var edges [][]string
	sources := map[int]map[int]bool{}
	for i := range 20_000 {
		source, target := random.IntN(2000), i%2*random.IntN(3000) // Node 0 has half of the links.
		if sources[target] == nil {
			sources[target] = map[int]bool{}
		}
		sources[target][source] = true
		edges = append(edges, []string{strconv.Itoa(source), strconv.Itoa(target)})
	}
	type result struct {
		Links []graph.Backlink
		Edges int64
	}
	var want result
	for _, target := range slices.SortedFunc(maps.Keys(sources), func(a, b int) int { return cmp.Or(len(sources[b])-len(sources[a]), a-b) }) {
		link := graph.Backlink{Target: strconv.Itoa(target)}
		for _, source := range slices.Sorted(maps.Keys(sources[target])) {
			link.Sources = append(link.Sources, strconv.Itoa(source))
			want.Edges++
		}
		want.Links = append(want.Links, link)
	}
	got := mrtest.Same(t, func(session *mr.Session) (result, error) {
		data, err := table.FromSlices(session, table.Slices{Text: edges})
		if err != nil {
			return result{}, err
		}
		reversed, err := graph.Backlinks(t.Context(), data)
		if err != nil {
			return result{}, err
		}
		defer reversed.Release()
		all, err := reversed.Top(t.Context(), -1)
		if err != nil {
			return result{}, err
		}
		links, err := all.Collect(t.Context())
		return result{links, reversed.Edges}, err
	})
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %d links to %d targets, want %d to %d, or their order differs", got.Edges, len(got.Links), want.Edges, len(want.Links))
	}
}

func TestEdgesComeBackFromBacklinks(t *testing.T) {
	backlinks, err := table.FromSlices(testkit.Session(t), table.Slices{Text: [][]string{{"x", `["a","b","c","d"]`}, {"y", `[]`}, {"z", `["a"]`}}})
	testkit.Check(t, err)
	edges, err := graph.FromBacklinks(backlinks)
	testkit.Check(t, err)
	reversed, err := graph.Backlinks(t.Context(), edges)
	testkit.Check(t, err)
	top, err := reversed.Top(t.Context(), -1)
	testkit.Check(t, err)
	got, err := top.Collect(t.Context())
	if want := "[{x [a b c d]} {z [a]}]"; err != nil || fmt.Sprint(got) != want {
		t.Errorf("got %v (%v), want %s", got, err, want)
	}
}

func TestBacklinksWithTinyThresholds(t *testing.T) {
	threshold.Shrink(t)
	TestBacklinksAreThoseOfAMap(t)
}
