package density

import (
	"context"
	"math/bits"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/box"
	"github.com/quarry/quarry/tricluster/internal/lookup"
	"github.com/quarry/quarry/tricluster/internal/relation"
	"github.com/quarry/quarry/tricluster/internal/setstore"
)

// searchSteps is about what a binary search in a leaf costs, in steps of a scan.
var searchSteps = threshold.Size{Normal: 16, Tiny: 1}

// Covered returns how many of a relation's tuples lie inside at least one box.
func Covered(ctx context.Context, r *relation.Relation, sets *setstore.Primes, boxes *box.Collection) (int64, error) {
	// A tuple lies inside the box that it generates, so only a filter can leave one out.
	if boxes.Generators == r.Len || boxes.Len == 0 {
		return boxes.Generators, nil
	}
	if err := r.Session.Fit("a bit for each tuple", float64(r.TupleNumbers()/8)); err != nil {
		return 0, err
	}
	index, err := buildIndex(ctx, r, true)
	if err != nil {
		return 0, err
	}
	defer index.Release(r.Session)
	if index.Sets, err = sets.Broadcast(ctx); err != nil {
		return 0, err
	}
	inside, err := coverageJob.Apply(boxes.Batches, *index).One(ctx)
	var covered int64
	for _, word := range inside {
		covered += int64(bits.OnesCount64(word))
	}
	return covered, err
}

// coverageJob walks a numbered index as Count does, and sets a bit for each tuple that it meets.
var coverageJob = mr.Define("tricluster.coverage", func(x Index, in mr.Flow[box.Batch]) mr.Flow[Bitmap] {
	// One batch for each partition brings together the boxes that share a largest set.
	joined := mr.MapPartitions(in, func(_ *mr.Task, in mr.In[box.Batch], out *mr.Out[box.Batch]) error {
		var all box.Batch
		for boxes := range in.Borrowed() {
			all.Len += boxes.Len
			all.Values = append(all.Values, boxes.Values...)
		}
		out.Emit(all)
		return nil
	})
	return mr.Aggregate(joined, mr.Aggregator[box.Batch, Bitmap]{
		Exact: true,
		Zero:  func() Bitmap { return make(Bitmap, bitmapWords(x.TupleNumbers())) },
		Add: func(t *mr.Task, inside *Bitmap, batches []box.Batch) {
			w, steps := x.walker(t), searchSteps.Get()
			everyBox := func(box.Box) (uint64, bool) { return 0, true }
			for _, boxes := range batches {
				w.walk(boxes.Values, everyBox, func(_ *traversal, leaves []uint32) { w.cover(leaves, *inside, steps) })
			}
		},
		Merge: func(sum, later *Bitmap) {
			for i, word := range *later {
				(*sum)[i] |= word
			}
		},
	})
})

// cover sets the bits of those tuples of some leaves whose ids are marked.
func (w *walker) cover(leaves []uint32, inside Bitmap, searchSteps int) {
	for _, leaf := range leaves {
		if _, known := w.memoOf(leaf); known {
			continue
		}
		ids := setstore.At(w.leaves[w.axis], leaf)
		tuples := w.leaves[w.axis][int(leaf)+1+len(ids):]
		if len(ids) <= searchSteps*len(w.marked) {
			for i, id := range ids {
				inside[tuples[i]/64] |= w.marks.Bit(id) << (tuples[i] % 64)
			}
			continue
		}
		for _, id := range w.marked {
			if i, found := lookup.Search(ids, id); found {
				inside[tuples[i]/64] |= 1 << (tuples[i] % 64)
			}
		}
	}
}
