package learn

import (
	"context"
	"slices"
	"sort"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// This file keeps the predictions of tested rows, and puts them back in the table's order: each
// is sent to the partition that holds its row, where it replaces the answer of the final model.

// keptPredictions are those of each fold's tested rows. Nil keeps none.
type keptPredictions struct {
	// classes are those of the final model. A fold's model may lack some.
	classes        []string
	byFold, byTime bool
	folds          []mr.Cached[testedRow]
}

// A testedRow is a row's prediction by a model that did not see it.
type testedRow struct {
	row, fold int64
	class     int32
	// values holds a regression's answer, or a probability for each class.
	values []float64
}

// measure scores a model on the next fold.
func (k *keptPredictions) measure(ctx context.Context, m Model, data table.Data) (sums scoreSums, err error) {
	if k == nil {
		return measure(ctx, m, data)
	}
	predictions, err := m.Predict(ctx, data)
	if err != nil {
		return sums, err
	}
	plan := testedPlan{Fold: int64(len(k.folds) + 1), Width: max(1, len(k.classes))}
	for _, class := range m.Features().Classes {
		at, _ := slices.BinarySearchFunc(k.classes, class, table.CompareIDs)
		plan.Positions = append(plan.Positions, int32(at))
	}
	tested, err := testedJob.Apply(predictions, plan).Cache(ctx)
	if err != nil {
		return sums, err
	}
	k.folds = append(k.folds, tested)
	return sumScores(ctx, predictions, m.Features().Classes)
}

func (k *keptPredictions) release() {
	if k == nil {
		return
	}
	for _, fold := range k.folds {
		fold.Release()
	}
	k.folds = nil
}

type testedPlan struct {
	Fold  int64
	Width int
	// Positions holds the place of each of the fold's classes among all of them.
	Positions []int32
}

var testedJob = mr.Define("learn.tested", func(plan testedPlan, in mr.Flow[Predictions]) mr.Flow[testedRow] {
	return mr.FlatMap(in, func(p Predictions, out *mr.Out[testedRow]) {
		all := make([]float64, p.Len*plan.Width)
		copy(all, p.Values)
		for i := range p.Len {
			if !p.scored(i) {
				continue
			}
			tested := testedRow{row: p.Row(i), fold: plan.Fold, values: all[i*plan.Width:][:plan.Width]}
			for c, at := range plan.Positions {
				tested.values[at] = p.Probabilities[i*len(plan.Positions)+c]
			}
			if len(p.Classes) > 0 {
				tested.class = plan.Positions[p.Classes[i]]
			}
			out.Emit(tested)
		}
	})
})

func (k *keptPredictions) table(ctx context.Context, m Model, data table.Data) (table.Result, error) {
	predictions, err := m.Predict(ctx, data)
	if err != nil {
		return table.Result{}, err
	}
	starts, err := startsJob.Apply(data.Blocks, mr.None{}).Collect(ctx)
	if err != nil {
		return table.Result{}, err
	}
	merged := mergeTestedJob.Apply(predictions, unionOf(k.folds), mergePlan{starts, k.byFold, k.byFold && k.byTime})
	result := tableOf(merged, k.classes, data.Original)
	result.Batches = lastColumnJob.Apply(result.Batches, len(data.Original))
	if k.byFold {
		result.Fields = append(result.Fields, table.Field{Name: "fold", Kind: table.Int})
	} else {
		result.Fields = append(result.Fields, table.Field{Name: "held_out", Kind: table.Int})
	}
	return result, nil
}

func unionOf(folds []mr.Cached[testedRow]) mr.Dataset[testedRow] {
	if len(folds) == 1 {
		return folds[0].Dataset
	}
	return unionJob.Apply(unionOf(folds[:len(folds)/2]), unionOf(folds[len(folds)/2:]), mr.None{})
}

var unionJob = mr.Define2("learn.union", func(_ mr.None, a, b mr.Flow[testedRow]) mr.Flow[testedRow] { return mr.Union(a, b) })

// A start is the number of a partition's first row.
type start struct {
	row       int64
	partition int
}

var startsJob = mr.Define("learn.starts", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[start] {
	return mr.MapPartitions(blocks, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[start]) error {
		for block := range in.Borrowed() {
			if block.Len > 0 {
				out.Emit(start{block.Row(0), t.Partition()})
				break
			}
		}
		return nil
	})
})

type mergePlan struct {
	Starts []start
	ByFold bool
	// OnlyTested leaves the other rows without an answer, as the final model has learnt from them.
	OnlyTested bool
}

func (plan *mergePlan) partitionOf(tested *testedRow) int {
	after := sort.Search(len(plan.Starts), func(i int) bool { return plan.Starts[i].row > tested.row })
	return plan.Starts[max(0, after-1)].partition
}

// mergeTestedJob gives predictions whose last original column is the fold, or 1 for a held-out row.
var mergeTestedJob = mr.Define2("learn.assign", func(plan mergePlan, all mr.Flow[Predictions], tested mr.Flow[testedRow]) mr.Flow[Predictions] {
	placed := mr.Partition(tested, all.Partitions(), plan.partitionOf)
	return mr.Zip(all, placed, func(_ *mr.Task, all mr.In[Predictions], tested mr.In[testedRow], out *mr.Out[Predictions]) error {
		byRow := map[int64]testedRow{}
		for row := range tested.Records() {
			byRow[row.row] = row
		}
		for p := range all.Borrowed() {
			out.Emit(plan.merge(p, byRow))
		}
		return nil
	})
})

func (plan *mergePlan) merge(p Predictions, byRow map[int64]testedRow) Predictions {
	p.Values, p.Classes, p.Probabilities = slices.Clone(p.Values), slices.Clone(p.Classes), slices.Clone(p.Probabilities)
	p.Incomplete = codec.Extended(slices.Clone(p.Incomplete), p.Len)
	folds := table.Column{Ints: make([]int64, p.Len), Missing: make([]bool, p.Len)}
	for i := range p.Len {
		tested, found := byRow[p.Row(i)]
		folds.Ints[i], folds.Missing[i] = tested.fold, !found && plan.ByFold
		switch {
		case !found:
			p.Incomplete[i] = p.Incomplete[i] || plan.OnlyTested
		case len(p.Values) > 0:
			p.Values[i] = tested.values[0]
		default:
			p.Classes[i] = tested.class
			copy(p.Probabilities[i*len(tested.values):], tested.values)
		}
	}
	p.Original = append(slices.Clip(p.Original), folds)
	return p
}

// lastColumnJob moves a column to the end.
var lastColumnJob = mr.Define("learn.fold", func(at int, batches mr.Flow[table.Batch]) mr.Flow[table.Batch] {
	return mr.Map(batches, func(b table.Batch) table.Batch {
		b.Columns = slices.Concat(b.Columns[:at], b.Columns[at+1:], b.Columns[at:at+1])
		return b
	})
})
