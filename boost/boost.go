// Package boost learns gradient-boosted trees, for classes and for values.
//
// Each column is binned once into bytes, and those are cached. A round fits one tree for each score to the gradients
// of the log loss or the squared error. A level of its trees is one pass: the map sums each node's gradients by bin,
// the reduce adds those histograms, and the best splits follow from them. docs/methods/boosting.md has the details.
package boost

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/boost/internal/tree"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
)

// Options configure [Fit].
type Options struct {
	// Trees is the number of rounds. By default validation finds it. Three or more classes take a tree each in a round.
	Trees int
	// Depth is the most splits on the way to a leaf, up to [MaxDepth]. The default is 6.
	Depth int
	// Rate, up to 1, shrinks each tree. The default suits Trees if that is set, and otherwise starts low and rises.
	Rate float64
	// Seed decides the random choices.
	Seed uint64
}

// MaxDepth is the greatest [Options].Depth.
const MaxDepth = 12

// l2 is the penalty on a leaf's value, and minHessian the least sum of Hessians in a leaf.
const l2, minHessian = 1, 1

// A table is small if it has at most so many rows, and so many binned cells. One task can then hold it.
var (
	smallRows  = threshold.Size{Normal: 1 << 16, Tiny: 40}
	smallCells = threshold.Size{Normal: 1 << 23, Tiny: 1 << 12}
)

// Fit learns boosted trees from examples. Their features may be missing, and need no scaling.
func Fit(ctx context.Context, examples learn.Examples, options Options) (*Model, error) {
	if options.Trees < 0 || options.Depth < 0 || options.Depth > MaxDepth || !(options.Rate >= 0 && options.Rate <= 1) {
		return nil, fmt.Errorf("the number of trees must be above 0, the depth from 1 to %d, and the rate above 0 and at most 1", MaxDepth)
	}
	examples.Data = examples.Complete()
	training, err := learn.Prepare(ctx, examples, learn.Options{Measure: !examples.Sparse})
	if err != nil {
		return nil, err
	}
	categories := training.Encoder.Categories
	training.Encoder = keepingMissing(training.Encoder)
	training.Rows = training.Part(examples)
	if _, err := training.Weigh(ctx, examples); err != nil {
		return nil, err
	}
	m := &Model{Encoder: training.Encoder}
	start, err := m.measureLabel(ctx, &training, examples.Weighted())
	if err != nil {
		return nil, err
	}
	cells, err := m.chooseFeatures(ctx, &training, categories)
	if err != nil {
		return nil, err
	}
	t := trainer{Model: m, training: &training, settings: m.settings(options, start)}
	t.small = m.rows <= int64(smallRows.Get()) && cells <= float64(smallCells.Get())
	if err := examples.Session().Fit("the histograms of a round", histogramBytes(&t.settings)); err != nil {
		return nil, err
	}
	if err := t.fit(ctx, examples, options); err != nil {
		return nil, err
	}
	m.measureImportance()
	m.dropUnusedFeatures()
	return m, nil
}

// keepingMissing returns an encoder that leaves a missing number as NaN, and gives an unseen value no indicator.
func keepingMissing(e learn.Encoder) learn.Encoder {
	e.Means = slices.Repeat([]float64{math.NaN()}, len(e.Numbers))
	e.Categories = slices.DeleteFunc(slices.Clone(e.Categories), func(c learn.Category) bool { return c.OfNumber })
	for j := range e.Categories {
		e.Categories[j].Shares = nil
	}
	return e
}

func (m *Model) settings(options Options, start []float32) tree.Settings {
	// With fewer trees or rows than these, sampling adds only noise.
	const fewestTrees, fewestRows = 10, 20
	const manyRows = 200_000
	s := tree.Settings{
		Classes: len(m.Encoder.Classes), Start: start, Rows: m.rows, Seed: options.Seed,
		Depth: cmp.Or(options.Depth, 6), Rate: options.Rate, RowShare: 0.7, ColumnShare: 0.7, L2: l2, MinHessian: minHessian,
	}
	switch {
	case options.Rate > 0:
	case options.Trees > 0:
		s.Rate = min(max(10/float64(options.Trees), 0.02), 0.5)
	case m.rows > manyRows:
		s.Rate, s.RateGrowth = 0.1, 1.0/500
	default:
		// A table that takes many trees has little noise, and loses nothing by larger steps.
		s.Rate, s.RateGrowth = 0.04, 1.0/200
	}
	if options.Trees > 0 && options.Trees < fewestTrees || m.rows < fewestRows {
		s.RowShare, s.ColumnShare = 1, 1
	} else if m.rows > manyRows {
		// So many rows are hard to overfit, and a column that is left out only hides its interactions.
		s.RowShare, s.ColumnShare = 0.5, 1
	}
	for i := range m.Inputs {
		f := &m.Inputs[i]
		s.Columns = append(s.Columns, tree.Column{Bins: f.bins(), Unordered: f.isCategory(), Zero: f.bin(0)})
		if f.isCategory() || f.Term < m.Encoder.DenseWidth() {
			s.Dense++
		}
	}
	return s
}

// histogramBytes is the most that a round holds: the grower's histograms, and a task's with its copy in transit.
func histogramBytes(s *tree.Settings) float64 {
	bins := 0.0
	for _, column := range s.Columns {
		bins += float64(column.Bins)
	}
	return 2 * 8 * bins * s.ColumnShare * float64(s.Outputs()) * float64(min(1<<(s.Depth-1), s.Rows))
}

// measureLabel counts the rows, sets the model's Base and Unit, and returns the scores that training starts from.
func (m *Model) measureLabel(ctx context.Context, training *learn.Training, weighted bool) (start []float32, err error) {
	sums := labelSums{Rows: training.Len()}
	for _, rows := range training.ClassRows {
		sums.Classes = append(sums.Classes, float64(rows))
	}
	if m.Encoder.Regress || weighted {
		if sums, err = labelJob.Apply(training.Rows, len(m.Encoder.Classes)).One(ctx); err != nil {
			return nil, err
		}
	}
	m.rows, m.Unit = sums.Rows, 1
	switch {
	case m.rows == 0:
		return nil, learn.ErrNoRows
	case m.rows > tree.MaxRows:
		return nil, fmt.Errorf("there are %d rows, and boosting takes at most %d", m.rows, tree.MaxRows)
	case m.Encoder.Regress:
		m.Base, m.Unit = []float64{sums.Values.Mean}, sums.Values.Deviation()
		if m.Unit != 0 && !(m.Unit > 1e-150 && m.Unit < 1e150) {
			return nil, fmt.Errorf("the values of %s are too large or too small for their squared errors to be held", m.Encoder.Label)
		}
		return []float32{0}, nil
	case len(sums.Classes) == 2:
		m.Base = []float64{math.Log(sums.Classes[1] / sums.Classes[0])}
	default:
		for _, weight := range sums.Classes {
			m.Base = append(m.Base, math.Log(weight/floats.Sum(sums.Classes)))
		}
	}
	for _, score := range m.Base {
		start = append(start, float32(score))
	}
	return start, nil
}

// labelSums hold the weight of each class, or the weighted spread of the values.
type labelSums struct {
	Rows    int64
	Classes []float64
	Values  moments.Spread
}

var labelJob = mr.Define("boost.labels", func(classes int, rows mr.Flow[learn.Rows]) mr.Flow[labelSums] {
	return mr.Aggregate(rows, mr.Aggregator[learn.Rows, labelSums]{
		Zero: func() labelSums { return labelSums{Classes: make([]float64, classes)} },
		Add: func(_ *mr.Task, sums *labelSums, blocks []learn.Rows) {
			for b := range blocks {
				block := &blocks[b]
				sums.Rows += int64(block.Len)
				for i, class := range block.Classes {
					sums.Classes[class] += block.Weight(i)
				}
				for i, value := range block.Values {
					sums.Values.Add(block.Weight(i), value)
				}
			}
		},
		Merge: func(sums, later *labelSums) {
			sums.Rows += later.Rows
			floats.Add(sums.Classes, later.Classes)
			sums.Values.Merge(later.Values)
		},
	})
})
