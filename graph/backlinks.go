package graph

import (
	"context"
	"errors"

	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A Backlink is a target with all that link to it, each once, in the order of their ids.
type Backlink struct {
	Target  string
	Sources []string
}

// A BacklinksResult is what [Backlinks] found. The engine holds its links until it is released.
type BacklinksResult struct {
	// Edges counts the distinct links, and Targets what they lead to.
	Edges, Targets int64

	session  *mr.Session
	graph    *numberedGraph // nil if there is no link
	reversed mr.Cached[inlinks]
}

// Backlinks turns the edges round. The sources of one target must fit in memory.
func Backlinks(ctx context.Context, edges table.Data) (*BacklinksResult, error) {
	r := &BacklinksResult{session: edges.Session()}
	var err error
	r.graph, err = numberNodes(ctx, edges, nil)
	if errors.Is(err, ErrEmpty) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	partitions := mr.PartitionsFor(int64(linkBytes.Get()) * r.graph.rows)
	if r.reversed, err = reverseJob.Apply(r.graph.consumeEdges(), partitions).Cache(ctx); err != nil {
		r.Release()
		return nil, err
	}
	r.Targets = r.reversed.Len()
	if r.Edges, err = countLinksJob.Apply(r.reversed.Dataset, mr.None{}).One(ctx); err != nil {
		r.Release()
		return nil, err
	}
	return r, nil
}

// Top returns the n targets with the most sources, or all if n is negative. Ties go by id.
func (r *BacklinksResult) Top(ctx context.Context, n int) (mr.Dataset[Backlink], error) {
	if r.graph == nil {
		return mr.FromSlice[Backlink](r.session, nil).Dataset, nil
	}
	names, err := r.graph.broadcastNames(ctx, nil)
	return mostLinkedJob.Apply(r.reversed.Dataset, listParams{names, n}), err
}

// Release frees the links and the nodes' ids.
func (r *BacklinksResult) Release() {
	if r.graph != nil {
		r.reversed.Release()
		r.graph.release()
	}
}

// linkBytes is what sorting takes for a link, with enough to spare that a partition is sorted in one run.
// Tests raise it, so that a few links fill many partitions.
var linkBytes = threshold.Size{Normal: 64, Tiny: 16 << 10}

type inlinks struct {
	target  uint32
	sources []uint32
}

// reverseJob maps each edge to a number with the target above the source, shuffles by target and sorts.
// The reduce then lists each target's distinct sources.
var reverseJob = mr.Define("backlinks", func(partitions int, edges mr.Flow[dictionary.Block]) mr.Flow[inlinks] {
	links := mr.FlatMap(edges, func(block dictionary.Block, out *mr.Out[uint64]) {
		for i, source := range block.IDs[0] {
			out.Emit(uint64(block.IDs[1][i])<<32 | uint64(source))
		}
	})
	byTarget := mr.Partition(links, partitions, func(link *uint64) int { return hashing.Bucket(hashing.Mix(*link>>32), partitions) })
	sorted := mr.SortPartitions(byTarget, mr.Order[uint64]{Key: func(link *uint64) uint64 { return *link }})
	return mr.MapPartitions(sorted, func(t *mr.Task, in mr.In[uint64], out *mr.Out[inlinks]) error {
		group := mr.Scratch[inlinks](t)
		finish := func(next uint32) {
			if len(group.sources) > 0 {
				t.CountGroup(len(group.sources))
				out.Emit(*group)
			}
			*group = inlinks{next, group.sources[:0]}
		}
		last := ^uint64(0) // No node has so high a number.
		for block := range in.Blocks() {
			for _, link := range block {
				if link>>32 != last>>32 {
					finish(uint32(link >> 32))
				}
				if link != last {
					group.sources = append(group.sources, uint32(link))
					last = link
				}
			}
		}
		finish(0)
		return nil
	})
})

var countLinksJob = mr.Define("backlinks.edges", func(_ mr.None, reversed mr.Flow[inlinks]) mr.Flow[int64] {
	return mr.Aggregate(reversed, mr.Aggregator[inlinks, int64]{
		Exact: true,
		Add: func(_ *mr.Task, links *int64, block []inlinks) {
			for i := range block {
				*links += int64(len(block[i].sources))
			}
		},
		Merge: func(links, later *int64) { *links += *later },
	})
})

type listParams struct {
	names dictionary.Names
	top   int
}

var mostLinkedJob = mr.Define("backlinks.sort", func(p listParams, reversed mr.Flow[inlinks]) mr.Flow[Backlink] {
	sorted := mr.Top(reversed, p.top, mr.Order[inlinks]{
		Key: func(l *inlinks) uint64 { return ^uint64(len(l.sources))<<32 | uint64(l.target) },
	})
	return mr.MapBlocks(sorted, func(t *mr.Task, block []inlinks, out *mr.Out[Backlink]) error {
		lookup := p.names.Get(t)
		named := mr.Scratch[Backlink](t)
		for _, l := range block {
			named.Target = lookup.Name(l.target)
			named.Sources = lookup.AppendNames(named.Sources[:0], l.sources)
			out.Emit(*named)
		}
		return nil
	})
})
