package graph

import (
	"context"
	"slices"

	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
)

// A PageRankResult is what [PageRank] found. The engine holds its ranks until it is released.
type PageRankResult struct {
	Size
	// Sinks is the number of nodes with no way out.
	Sinks int
	// Residuals holds the L1 change of the ranks in each pass.
	model.FitStats

	graph *numberedGraph
	ranks mr.Shared[float64]
}

// A Rank is a node's share of the walk.
type Rank struct {
	Node string
	Rank float64
}

// Top returns the n highest ranks, or all if n is negative. Ties go by id.
func (r *PageRankResult) Top(ctx context.Context, n int) (mr.Dataset[Rank], error) {
	if n >= r.Nodes {
		n = -1
	}
	sorted := sortRanksJob.Apply(r.graph.session, sortParams{r.ranks, r.Nodes, n})
	var nodes []uint32
	if n >= 0 && n <= partitionNodes.Get() {
		// A few nodes need only a few names.
		top, err := sorted.Collect(ctx)
		if err != nil {
			return mr.Dataset[Rank]{}, err
		}
		sorted = mr.FromSlice(r.graph.session, top).Dataset
		nodes = make([]uint32, len(top))
		for i, ranked := range top {
			nodes[i] = ranked.Key
		}
		slices.Sort(nodes)
	}
	names, err := r.graph.broadcastNames(ctx, nodes)
	return nameRanksJob.Apply(sorted, names), err
}

// Release frees the ranks and the nodes' ids.
func (r *PageRankResult) Release() {
	r.ranks.Release(r.graph.session)
	r.graph.release()
}

type rankedNode = mr.Pair[uint32, float64]

type sortParams struct {
	ranks      mr.Shared[float64]
	nodes, top int
}

var sortRanksJob = mr.DefineSource("pagerank.sort", func(p sortParams) mr.Flow[rankedNode] {
	byNode := generateByNode(p.nodes, func(t *mr.Task, start, end int, out *mr.Out[rankedNode]) {
		for i, rank := range p.ranks.Get(t)[start:end] {
			mr.Emit(out, uint32(start+i), rank)
		}
	})
	return mr.Top(byNode, p.top, mr.Order[rankedNode]{Key: func(r *rankedNode) uint64 { return ^mr.FloatKey(r.Value) }})
})

var nameRanksJob = mr.Define("pagerank.names", func(names dictionary.Names, ranked mr.Flow[rankedNode]) mr.Flow[Rank] {
	return mr.MapBlocks(ranked, func(t *mr.Task, block []rankedNode, out *mr.Out[Rank]) error {
		lookup := names.Get(t)
		for _, r := range block {
			out.Emit(Rank{lookup.Name(r.Key), r.Value})
		}
		return nil
	})
})
