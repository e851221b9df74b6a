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

// Ranked returns the first top boxes by [box.Box.Rank], or all if top is negative.
func Ranked(boxes *box.Collection, top int) mr.Dataset[Row] {
	p := orderParams{top: top, cutoff: math.MaxUint64}
	if top >= 0 && top < len(boxes.BestRanks) {
		p.cutoff = boxes.BestRanks[top]
	}
	return orderJob.Apply(boxes.Batches, p)
}

type orderParams struct {
	top int
	// cutoff is a rank that at least top rows reach, so those after it need not be sorted.
	cutoff uint64
}

var orderJob = mr.Define("tricluster.order", func(p orderParams, in mr.Flow[box.Batch]) mr.Flow[Row] {
	candidates := mr.MapBlocks(in, func(t *mr.Task, batches []box.Batch, out *mr.Out[Row]) error {
		rows := mr.Scratch[[]Row](t)
		for _, boxes := range batches {
			if boxes.BestRank <= p.cutoff {
				*rows = appendRows((*rows)[:0], &boxes, p.cutoff)
				out.EmitBlock(*rows)
			}
		}
		return nil
	})
	return mr.Top(candidates, p.top, rowOrder)
})

func appendRows(rows []Row, boxes *box.Batch, cutoff uint64) []Row {
	generating := boxes.Generating
	for b := range boxes.All() {
		r := Row{Box: b, rank: b.Rank()}
		if len(generating) > 0 {
			n := int(b.Generators()) * b.Arity()
			r.Generating, generating = generating[:n], generating[n:]
		}
		if r.rank <= cutoff {
			rows = append(rows, r)
		}
	}
	return rows
}
