package text

import (
	"context"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A Backlink is a target with all that link to it, each once, in the order of table.CompareIDs.
type Backlink struct {
	Target  string
	Sources []string
}

// Backlinks are a link graph in reverse, held by the engine until they are released.
type Backlinks struct {
	// Edges counts the distinct links, and Targets what they lead to.
	Edges, Targets int64
	reversed       mr.Cached[Backlink]
}

// Top returns the n targets with the most sources, or all if n is negative. Ties go by target.
func (b *Backlinks) Top(n int) mr.Dataset[Backlink] { return mostLinked.Apply(b.reversed.Dataset, n) }

// Release frees the graph.
func (b *Backlinks) Release() { b.reversed.Release() }

// ReverseLinks turns round the links of a table whose two text columns are source and
// target; see also [PageLinks]. The sources of one target must fit in memory.
func ReverseLinks(ctx context.Context, links table.Data) (*Backlinks, error) {
	if len(links.Text) != 2 {
		return nil, errors.New("links need two text columns: source and target")
	}
	reversed, err := reverseLinks.Apply(links.Blocks, mr.None{}).Cache(ctx)
	if err != nil {
		return nil, err
	}
	edges, err := countLinks.Apply(reversed.Dataset, mr.None{}).One(ctx)
	if err != nil {
		reversed.Release()
	}
	if err != nil {
		return nil, err
	}
	return &Backlinks{edges, reversed.Len(), reversed}, nil
}

var reverseLinks = mr.Define("backlinks", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[Backlink] {
	byTarget := mr.FlatMap(blocks, func(block table.Block, out *mr.Out[mr.Pair[string, string]]) {
		for i := range block.Len {
			mr.Emit(out, block.Text[1][i], block.Text[0][i])
		}
	})
	return mr.Reduce(byTarget, func(target string, sources iter.Seq[string], out *mr.Out[Backlink]) {
		var held []string
		limit := 1 << 12 // Repeats are dropped as they pile up, so that only distinct sources need room.
		for source := range sources {
			if held = append(held, source); len(held) == limit {
				held = sortedIDs(held)
				limit = max(limit, 4*len(held))
			}
		}
		out.Emit(Backlink{target, sortedIDs(held)})
	})
})

// sortedIDs sorts ids in place and drops repeats.
func sortedIDs(ids []string) []string {
	slices.SortFunc(ids, table.CompareIDs)
	return slices.Compact(ids)
}

var countLinks = mr.Define("backlinks.edges", func(_ mr.None, reversed mr.Flow[Backlink]) mr.Flow[int64] {
	return total(mr.Map(reversed, func(b Backlink) int64 { return int64(len(b.Sources)) }))
})

func total(counts mr.Flow[int64]) mr.Flow[int64] {
	return mr.Aggregate(counts, mr.Aggregator[int64, int64]{
		Add: func(_ *mr.Task, sum *int64, block []int64) {
			for _, n := range block {
				*sum += n
			}
		},
		Merge: func(sum, later *int64) { *sum += *later },
		Exact: true,
	})
}

var mostLinked = mr.Define("backlinks.sort", func(n int, reversed mr.Flow[Backlink]) mr.Flow[Backlink] {
	return mr.Top(reversed, n, mr.Order[Backlink]{
		Key:     func(b *Backlink) uint64 { return math.MaxUint64 - uint64(len(b.Sources)) },
		Compare: func(a, b *Backlink) int { return table.CompareIDs(a.Target, b.Target) },
	})
})
