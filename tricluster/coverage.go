package tricluster

import (
	"context"
	"math/bits"

	"github.com/quarry/quarry/mr"
)

// Coverage returns the share of the tuples that lie inside some kept tricluster. It is exact.
func (r *Result) Coverage(ctx context.Context) (float64, error) {
	// A tuple lies inside the tricluster that it generates, so only a filter can leave one out.
	if r.tally.generators == r.Tuples || r.Count == 0 {
		return float64(r.tally.generators) / float64(r.Tuples), nil
	}
	if err := r.session.Fit("a bit for each tuple", float64(r.shape.tupleNumbers()/8)); err != nil {
		return 0, err
	}
	index, err := r.buildIndex(ctx, true)
	if err != nil {
		return 0, err
	}
	defer index.release(r.session)
	if index.sets, err = r.shelf(ctx); err != nil {
		return 0, err
	}
	inside, err := coverageJob.Apply(r.kept.Dataset, index).One(ctx)
	covered := 0
	for _, word := range inside {
		covered += bits.OnesCount64(word)
	}
	return float64(covered) / float64(r.Tuples), err
}

// tupleNumbers is more than the number of any tuple.
func (s *shape) tupleNumbers() int { return s.parts << s.placeBits }

// coverageJob walks a numbered index as density does, and sets a bit for each tuple that it meets.
var coverageJob = mr.Define("tricluster.coverage", func(x index, in mr.Flow[batch]) mr.Flow[[]uint64] {
	// One batch for each partition brings together the boxes that share a largest set.
	joined := mr.MapPartitions(in, func(_ *mr.Task, in mr.In[batch], out *mr.Out[batch]) error {
		var all batch
		for boxes := range in.Records() {
			all.rows, all.words = all.rows+boxes.rows, append(all.words, boxes.words...)
		}
		out.Emit(all)
		return nil
	})
	return mr.Aggregate(joined, mr.Aggregator[batch, []uint64]{
		Exact: true,
		Zero:  func() []uint64 { return make([]uint64, bitmapWords(x.tupleNumbers())) },
		Add: func(t *mr.Task, inside *[]uint64, batches []batch) {
			w := x.walker(t)
			for _, boxes := range batches {
				w.walk(boxes.words, func(box) (uint64, bool) { return 0, true }, func(_ *trip, leaves []uint32) { w.cover(leaves, *inside) })
			}
		},
		Merge: func(sum, later *[]uint64) {
			for i, word := range *later {
				(*sum)[i] |= word
			}
		},
	})
})

// cover sets the bits of the tuples of some leaves that the marked set holds.
func (w *walker) cover(leaves []uint32, inside []uint64) {
	const searchSteps = 16
	for _, leaf := range leaves {
		if _, known := w.recall(leaf); known {
			continue
		}
		ids := idsAt(w.leaves[w.axis], leaf)
		tuples := w.leaves[w.axis][int(leaf)+1+len(ids):]
		if len(ids) <= searchSteps*len(w.marked) {
			for i, id := range ids {
				inside[tuples[i]/64] |= bit(w.marks, id) << (tuples[i] % 64)
			}
			continue
		}
		for _, id := range w.marked {
			if i, found := find(ids, id); found {
				inside[tuples[i]/64] |= 1 << (tuples[i] % 64)
			}
		}
	}
}
