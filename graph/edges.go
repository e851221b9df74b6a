package graph

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/quarry/quarry/internal/adjacency"
	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// ErrEmpty is returned for a graph without a node.
var ErrEmpty = errors.New("the graph has no nodes")

// An UnknownNodeError is returned for an option that names a node which is not in the graph.
type UnknownNodeError struct{ ID string }

func (e UnknownNodeError) Error() string { return fmt.Sprintf("the graph has no node %q", e.ID) }

// A Size counts the parts of a graph.
type Size struct {
	Nodes int
	// Edges counts a repeated edge once, unless duplicates are kept, and an undirected one once for both ways.
	Edges int64
	// Duplicates is the number of rows that repeat an earlier edge.
	Duplicates int64
}

// A numberedGraph has its nodes numbered from 0, in the order of their ids.
type numberedGraph struct {
	session *mr.Session
	ids     *dictionary.Dictionary
	nodes   int
	edges   mr.Dataset[dictionary.Block]
	// rows is the number of edges as they were listed.
	rows  int64
	names []dictionary.Names
}

// numberNodes reads the edges, and the first text column of a table of further nodes if there is one.
func numberNodes(ctx context.Context, edges table.Data, nodes *table.Data) (*numberedGraph, error) {
	edges = edges.Complete()
	if len(edges.Text) != 2 || edges.Width > 1 {
		return nil, fmt.Errorf("edges need two text columns and at most one of weights, not %d and %d", len(edges.Text), edges.Width)
	}
	if edges.Width == 1 {
		edges.Blocks = checkWeightsJob.Apply(edges.Blocks, edges.Numbers[0])
	}
	g := &numberedGraph{session: edges.Session()}
	var addedNodes int64
	if nodes != nil {
		if len(nodes.Text) == 0 {
			return nil, errors.New("the table of nodes has no text column")
		}
		listed, err := nodes.Complete().Blocks.Cache(ctx)
		if err != nil {
			return nil, err
		}
		defer listed.Release()
		edges.Blocks = addNodesJob.Apply(edges.Blocks, listed.Dataset, mr.None{})
		addedNodes = listed.Len()
	}
	var err error
	if g.ids, err = dictionary.Encode(ctx, edges, []int{0, 0}); err != nil {
		return nil, err
	}
	g.nodes = g.ids.Sizes[0]
	g.rows = g.ids.Rows - addedNodes
	g.edges = dropNodesJob.Apply(g.ids.Blocks, mr.None{})
	if g.nodes == 0 {
		g.release()
		return nil, ErrEmpty
	}
	return g, nil
}

var checkWeightsJob = mr.Define("graph.weights", func(column string, edges mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.MapBlocks(edges, func(_ *mr.Task, blocks []table.Block, out *mr.Out[table.Block]) error {
		for _, b := range blocks {
			if i := slices.IndexFunc(b.Numbers, func(weight float64) bool { return !(weight >= 0) }); i >= 0 {
				return fmt.Errorf("row %d, column %s: the edge from %q to %q weighs %v, and a weight cannot be negative",
					b.Row(i), column, b.Text[0][i], b.Text[1][i], b.Numbers[i])
			}
		}
		out.EmitBlock(blocks)
		return nil
	})
})

// addNodesJob lets nodes pass through the dictionary as loops of weight NaN, which dropNodesJob takes out again.
var addNodesJob = mr.Define2("graph.nodes", func(_ mr.None, edges, nodes mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.Union(edges, mr.Map(nodes, func(b table.Block) table.Block {
		return table.Block{Len: b.Len, Text: [][]string{b.Text[0], b.Text[0]}, Numbers: slices.Repeat([]float64{math.NaN()}, b.Len)}
	}))
})

var dropNodesJob = mr.Define("graph.edges", func(_ mr.None, rows mr.Flow[dictionary.Block]) mr.Flow[dictionary.Block] {
	return mr.Filter(rows, func(b dictionary.Block) bool { return len(b.Numbers) == 0 || !math.IsNaN(b.Numbers[0]) })
})

// consumeEdges gives the edges for one last run, which frees them as soon as it has read them.
func (g *numberedGraph) consumeEdges() mr.Dataset[dictionary.Block] {
	return dropNodesJob.Apply(g.ids.LastBlocks, mr.None{})
}

// fit checks that so many bytes for each node are within the budget.
func (g *numberedGraph) fit(what string, bytesPerNode int) error {
	return g.session.Fit(fmt.Sprintf("the %s of %d nodes", what, g.nodes), float64(g.nodes)*float64(bytesPerNode))
}

// matrix merges repeated edges into a matrix of the given kind, which takes the place of the rows.
func (g *numberedGraph) matrix(ctx context.Context, shape adjacency.Shape) (adjacency.Matrix, Size, error) {
	shape.Sources, shape.Targets, shape.Links = g.nodes, g.nodes, g.rows
	layout, err := adjacency.Plan(ctx, g.edges, shape)
	if err != nil {
		return adjacency.Matrix{}, Size{}, err
	}
	m, err := layout.Build(ctx, g.consumeEdges())
	if err != nil {
		return m, Size{}, err
	}
	edges := m.Links()
	if shape.Symmetric {
		loops, err := m.Loops(ctx)
		if err != nil {
			m.Release()
			return m, Size{}, err
		}
		edges = (edges + loops) / 2 // Every edge but a loop is there twice.
	}
	return m, Size{g.nodes, edges, g.rows - edges}, nil
}

// find returns the numbers of the nodes with some ids, rising and each once.
func (g *numberedGraph) find(ctx context.Context, ids []string) ([]uint32, error) {
	found, err := findJob.Apply(g.ids.Words[0], ids).Collect(ctx)
	if err != nil {
		return nil, err
	}
	numbers := make([]uint32, len(ids))
	for i, id := range ids {
		at := slices.IndexFunc(found, func(node mr.Pair[string, uint32]) bool { return node.Key == id })
		if at < 0 {
			return nil, UnknownNodeError{id}
		}
		numbers[i] = found[at].Value
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}

var findJob = mr.Define("graph.find", func(ids []string, runs mr.Flow[dictionary.Words]) mr.Flow[mr.Pair[string, uint32]] {
	return mr.FlatMap(runs, func(run dictionary.Words, out *mr.Out[mr.Pair[string, uint32]]) {
		for _, id := range ids {
			if i, found := sort.Find(run.Len(), func(i int) int { return table.CompareIDs(id, run.At(i)) }); found {
				mr.Emit(out, id, run.First+uint32(i))
			}
		}
	})
})

// broadcastNames broadcasts the ids of the given nodes, which must rise, or of all if they are nil.
func (g *numberedGraph) broadcastNames(ctx context.Context, nodes []uint32) (names dictionary.Names, err error) {
	if nodes == nil {
		names, err = g.ids.Names(ctx, 0)
	} else {
		names, err = g.ids.NamesOf(ctx, 0, nodes)
	}
	g.names = append(g.names, names)
	return names, err
}

func (g *numberedGraph) release() {
	g.ids.Release()
	for _, names := range g.names {
		names.Release(g.session)
	}
}

// partitionNodes is how many nodes make one partition of a result.
var partitionNodes = threshold.Size{Normal: 1 << 17, Tiny: 4}

// generateByNode is a source that calls f with ranges of the nodes below n.
func generateByNode[T any](n int, f func(t *mr.Task, start, end int, out *mr.Out[T])) mr.Flow[T] {
	size := partitionNodes.Get()
	return mr.Generate((n+size-1)/size, func(t *mr.Task, out *mr.Out[T]) error {
		start := t.Partition() * size
		f(t, start, min(start+size, n), out)
		return nil
	})
}
