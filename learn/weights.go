package learn

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/mr"
)

// Weighted reports whether the rows differ in weight, by a column or by Balance.
func (e Examples) Weighted() bool { return e.Weight != "" || e.Balance }

// Weight returns the weight of row i, which is 1 if the rows have none.
func (r *Rows) Weight(i int) float64 {
	if len(r.Weights) == 0 {
		return 1
	}
	return r.Weights[i]
}

// Weigh turns the weights of a training set's Rows into those that a method should use: multiplied by their class's
// factor if the examples have Balance, and scaled to a mean of 1. Rows of weight 0 are left out. It takes a pass,
// unless the examples are not weighted. It returns the mean that the weights had, by which a sum of losses has shrunk.
func (t *Training) Weigh(ctx context.Context, examples Examples) (mean float64, err error) {
	if !examples.Weighted() {
		return 1, nil
	}
	classes := t.Encoder.Classes
	if examples.Balance && len(classes) == 0 {
		return 0, fmt.Errorf("only classes can be balanced, and %s is taken as a value", examples.Label)
	}
	groups := max(1, len(classes))
	sums, err := classWeightsJob.Apply(t.Rows, groups).One(ctx)
	if err != nil {
		return 0, err
	}
	totals, rows := sums[:groups], sums[groups]
	total := floats.Sum(totals)
	if !(total > 0) || !number.IsFinite(total) || !number.IsFinite(rows/total) {
		return 0, errors.New("the weights must add up to a number above 0, and not too large or small to hold")
	}
	t.classFactors = make([]float64, groups)
	for c, own := range totals {
		if own == 0 {
			return 0, fmt.Errorf("every row of the class %s has a weight of 0", classes[c])
		}
		t.classFactors[c] = rows / total
		if examples.Balance {
			t.classFactors[c] = rows / float64(groups) / own
		}
	}
	t.Rows = weighJob.Apply(t.Rows, t.classFactors)
	return total / rows, nil
}

// Part returns some of the examples of a training set, such as a fold, encoded and weighed as its Rows are.
func (t *Training) Part(examples Examples) mr.Dataset[Rows] {
	rows := t.Encoder.encodeExamples(examples)
	if t.classFactors == nil {
		return rows
	}
	return weighJob.Apply(rows, t.classFactors)
}

// group returns the class of row i, or 0 if the label is a value.
func (r *Rows) group(i int) int32 {
	if len(r.Classes) == 0 {
		return 0
	}
	return r.Classes[i]
}

// classWeightsJob adds up the weight of each of so many classes, and then the rows that have any.
var classWeightsJob = mr.Define("learn.weights", func(groups int, rows mr.Flow[Rows]) mr.Flow[[]float64] {
	return mr.Aggregate(rows, mr.VectorSum(groups+1, func(_ *mr.Task, sums []float64, blocks []Rows) {
		for b := range blocks {
			for i := range blocks[b].Len {
				if weight := blocks[b].Weight(i); weight > 0 {
					sums[blocks[b].group(i)] += weight
					sums[groups]++
				}
			}
		}
	}))
})

var weighJob = mr.Define("learn.weigh", func(classFactors []float64, rows mr.Flow[Rows]) mr.Flow[Rows] {
	return mr.MapBlocks(rows, func(t *mr.Task, blocks []Rows, out *mr.Out[Rows]) error {
		for _, block := range blocks {
			weights, allCount := kernel.Resize(mr.Scratch[[]float64](t), block.Len), true
			for i := range weights {
				weights[i] = block.Weight(i) * classFactors[block.group(i)]
				allCount = allCount && weights[i] > 0
			}
			block.Weights = weights
			if !allCount {
				block = block.withoutWeightless()
			}
			if block.Len > 0 {
				out.Emit(block)
			}
		}
		return nil
	})
})

func (r *Rows) withoutWeightless() (kept Rows) {
	for i, weight := range r.Weights {
		if weight > 0 {
			kept.appendRow(r, i)
		}
	}
	return kept
}
