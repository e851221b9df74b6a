package density

import (
	"context"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/relation"
)

// BuildValuedIndex returns an index that also gives each tuple's value, for the caller to release.
func BuildValuedIndex(ctx context.Context, r *relation.Relation) (*Index, error) {
	x, err := buildIndex(ctx, r, true)
	if err != nil {
		return nil, err
	}
	if x.values, err = mr.Broadcast(ctx, valuesJob.Apply(r.Tuples, r.Shape)); err != nil {
		x.Release(r.Session)
		return nil, err
	}
	return x, nil
}

// valuesJob lays out the values so that a tuple's number is the place of its value.
//
//	in:  the tuples
//	out: their values, and then zeros up to the next partition's first number
var valuesJob = mr.Define("tricluster.values", func(s relation.Shape, tuples mr.Flow[relation.Tuples]) mr.Flow[float64] {
	return mr.MapPartitions(tuples, func(_ *mr.Task, in mr.In[relation.Tuples], out *mr.Out[float64]) error {
		values := make([]float64, 0, 1<<s.PlaceBits)
		for batch := range in.Borrowed() {
			for tuple := range batch.All() {
				values = append(values, tuple.Value())
			}
		}
		out.EmitBlock(values[:1<<s.PlaceBits])
		return nil
	})
})

// Moments returns the mean of the values inside a box, and their variance Σ (x - mean)² / n.
func (r *Reader) Moments(sets [][]uint32) (mean, variance float64) {
	// Differences from the first value keep their digits when all values are far from 0.
	var n, first, sum, squares float64
	r.Tuples(sets, func(_ []int, line *Line, i int) {
		x := r.Value(line, i)
		if n == 0 {
			first = x
		}
		n++
		sum += x - first
		squares += (x - first) * (x - first)
	})
	return first + sum/n, max(0, (n*squares-sum*sum)/(n*n))
}
