// Package listing puts triclusters in order, and turns their set ids back into names.
//
// It has two halves. [Ranked] chooses the rows and their order. [New] takes any such rows, and
// gives a [Listing], from which come tables and drawings.
package listing

import (
	"math"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/box"
	"github.com/quarry/quarry/tricluster/internal/lookup"
)

// A Row is one tricluster on its way to being listed.
type Row struct {
	Box box.Box
	// Generating holds its generating tuples end to end, if those were kept.
	Generating []uint32

	rank uint64 // lower comes first
}

// rowOrder breaks ties by the least generating tuple. Each tuple generates one tricluster,
// and ids are in the order of names, so this depends on the content alone.
var rowOrder = mr.Order[Row]{
	Key: func(r *Row) uint64 { return r.rank },
	Compare: func(a, b *Row) int {
		if a.rank == ^uint64(box.Huge) && a.Box.Covered() == 0 { // They rank by volumes that the key cannot hold.
			if c := box.ExactVolume(b.Box.Sizes()).Cmp(box.ExactVolume(a.Box.Sizes())); c != 0 {
				return c
			}
		}
		return slices.Compare(a.Box.LeastGenerator(), b.Box.LeastGenerator())
	},
}

// Ranked returns the first top boxes, or all if top is negative: the picks, and then the rest by [box.Box.Rank].
func Ranked(boxes *box.Collection, picks []box.Box, top int) mr.Dataset[Row] {
	p := orderParams{top: top, cutoff: math.MaxUint64, picks: picks}
	if top >= 0 && top < len(boxes.BestRanks) {
		p.cutoff = boxes.BestRanks[top]
	}
	return orderJob.Apply(boxes.Batches, p)
}

type orderParams struct {
	top int
	// cutoff is a rank that at least top rows reach, so those after it need not be sorted.
	cutoff uint64
	picks  []box.Box
}

// orderJob sorts the boxes. A pick's rank is its turn, which is below that of any other box.
//
//	in:  the boxes
//	out: the first top of them, as rows
var orderJob = mr.Define("tricluster.order", func(p orderParams, in mr.Flow[box.Batch]) mr.Flow[Row] {
	turns := map[string]uint64{}
	var worstPick uint64
	for turn, b := range p.picks {
		turns[lookup.AsString(b.Sets())] = uint64(turn)
		worstPick = max(worstPick, b.Rank())
	}
	candidates := mr.MapBlocks(in, func(t *mr.Task, batches []box.Batch, out *mr.Out[Row]) error {
		buffer := mr.Scratch[[]Row](t)
		for _, boxes := range batches {
			if boxes.BestRank > max(p.cutoff, worstPick) {
				continue
			}
			rows := (*buffer)[:0]
			for b, generating := range boxes.WithGenerators() {
				rank := b.Rank()
				if rank <= worstPick {
					if turn, picked := turns[lookup.AsString(b.Sets())]; picked {
						rank = turn
					}
				}
				if rank <= p.cutoff {
					rows = append(rows, Row{b, generating, rank})
				}
			}
			out.EmitBlock(rows)
			*buffer = rows
		}
		return nil
	})
	return mr.Top(candidates, p.top, rowOrder)
})
