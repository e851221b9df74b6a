package graph

import (
	"context"
	"slices"

	"github.com/quarry/quarry/internal/adjacency"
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
	ranks adjacency.Vector
	// partitioned is set if the nodes are too many for the driver.
	partitioned bool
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
	few := n >= 0 && n <= partitionNodes.Get()
	if r.partitioned && !few {
		return sortNamedJob.Apply(r.ranks.Segments, r.graph.ids.Words[0], sortParams{r.Nodes, n}), nil
	}
	sorted := sortRanksJob.Apply(r.ranks.Segments, n)
	var nodes []uint32
	if few {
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
	r.ranks.Release()
	r.graph.release()
}

type rankedNode = mr.Pair[uint32, float64]

var sortRanksJob = mr.Define("pagerank.sort", func(top int, ranks mr.Flow[adjacency.Segment[float64]]) mr.Flow[rankedNode] {
	byNode := mr.FlatMap(ranks, func(s adjacency.Segment[float64], out *mr.Out[rankedNode]) {
		for i, rank := range s.Values {
			mr.Emit(out, uint32(s.First+i), rank)
		}
	})
	return mr.Top(byNode, top, mr.Order[rankedNode]{Key: func(r *rankedNode) uint64 { return ^mr.FloatKey(r.Value) }})
})

type sortParams struct{ nodes, top int }

// sortNamedJob names the nodes before it sorts them, while they are still in the order of their ids.
var sortNamedJob = mr.Define2("pagerank.sort-named", func(p sortParams, ranks mr.Flow[adjacency.Segment[float64]], words mr.Flow[dictionary.Words]) mr.Flow[Rank] {
	wanted := mr.Map(ranks, func(s adjacency.Segment[float64]) []uint32 { return appendNodes(nil, s.First, len(s.Values)) })
	named := mr.Zip(ranks, lookUpNames(wanted, words, p.nodes), func(_ *mr.Task, ranks mr.In[adjacency.Segment[float64]], answers mr.In[lookup[string]], out *mr.Out[Rank]) error {
		names := joinAnswers(answers).values
		for s := range ranks.Borrowed() {
			for i, rank := range s.Values {
				out.Emit(Rank{names[i], rank})
			}
		}
		return nil
	})
	return mr.Top(named, p.top, mr.Order[Rank]{Key: func(r *Rank) uint64 { return ^mr.FloatKey(r.Rank) }})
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
