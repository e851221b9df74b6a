package learn

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/quarry/quarry/table"
)

// Scores say how well predictions match labels. A measure that the rows do not define is NaN.
type Scores struct {
	Rows int64
	// Unseen counts the words, categories and sparse columns that training had not met.
	Unseen int64

	// Classes are those that occur or were predicted, in order. There are none for a regression.
	Classes []string
	// Confusion counts the rows for each pair of classes that has any, in order.
	Confusion []Confusion
	// Strangers counts the rows of classes that training had not met.
	Strangers int64
	Correct   int64
	// Baseline is the accuracy of always answering Commonest, the commonest class of these rows.
	Accuracy, Baseline float64
	Commonest          string
	MacroF1            float64
	// AUC is for two classes. Across folds it is their mean, weighted by their pairs of rows.
	AUC float64
	// ROC holds the true positive rate at evenly spaced false positive rates from 0 to 1, where AUC is defined.
	ROC []float64

	// RMSE is over n.
	RMSE, RSquared float64
	// Residuals is a random sample of at most [ResidualSample] rows.
	Residuals []Residual
}

// A Confusion counts the rows of one class that were given another, or the same one.
type Confusion struct {
	Actual    string `json:"actual"`
	Predicted string `json:"predicted"`
	Rows      int64  `json:"rows"`
}

// A Residual is one row of a regression.
type Residual struct{ Actual, Predicted float64 }

// Worst returns the n commonest mistakes.
func (s *Scores) Worst(n int) []Confusion {
	mistakes := slices.DeleteFunc(slices.Clone(s.Confusion), func(c Confusion) bool { return c.Actual == c.Predicted })
	slices.SortStableFunc(mistakes, func(a, b Confusion) int { return cmp.Compare(b.Rows, a.Rows) })
	return mistakes[:min(n, len(mistakes))]
}

// Matrix returns the confusion with a row for each actual class and a column for each predicted one.
func (s *Scores) Matrix() [][]int64 {
	matrix := make([][]int64, len(s.Classes))
	for i := range matrix {
		matrix[i] = make([]int64, len(s.Classes))
	}
	for _, c := range s.Confusion {
		matrix[s.position(c.Actual)][s.position(c.Predicted)] = c.Rows
	}
	return matrix
}

func (s *Scores) position(class string) int {
	at, _ := slices.BinarySearchFunc(s.Classes, class, table.CompareIDs)
	return at
}

func (o *scoreSums) scores() *Scores {
	undefined := math.NaN()
	s := &Scores{Rows: o.rows, Unseen: o.unseen, Strangers: o.strangers,
		Accuracy: undefined, Baseline: undefined, MacroF1: undefined, AUC: undefined, RMSE: undefined, RSquared: undefined}
	if len(o.confusion) > 0 {
		s.scoreClasses(o.confusion)
	} else {
		s.RMSE = o.squaredError.Root(float64(o.rows))
	}
	if o.values.Deviation() > 0 {
		s.RSquared = 1 - o.squaredError.Over(o.values.Squares)
	}
	o.trimSample()
	for _, drawn := range o.sample {
		s.Residuals = append(s.Residuals, drawn.Residual)
	}
	if o.ranking.pairs > 0 {
		s.AUC = o.ranking.ordered / o.ranking.pairs
		for _, height := range o.ranking.curve {
			s.ROC = append(s.ROC, height/o.ranking.pairs)
		}
	}
	return s
}

func (s *Scores) scoreClasses(confusion map[classPair]int64) {
	actual, predicted := map[string]int64{}, map[string]int64{}
	for pair, rows := range confusion {
		s.Confusion = append(s.Confusion, Confusion{pair.actual, pair.predicted, rows})
		actual[pair.actual] += rows
		actual[pair.predicted] += 0 // A class that is only ever predicted counts too.
		predicted[pair.predicted] += rows
	}
	slices.SortFunc(s.Confusion, func(a, b Confusion) int {
		return cmp.Or(table.CompareIDs(a.Actual, b.Actual), table.CompareIDs(a.Predicted, b.Predicted))
	})
	s.Classes = slices.SortedFunc(maps.Keys(actual), table.CompareIDs)
	s.Commonest, s.MacroF1 = s.Classes[0], 0
	for _, class := range s.Classes {
		right := confusion[classPair{class, class}]
		s.Correct += right
		s.MacroF1 += 2 * float64(right) / float64(actual[class]+predicted[class])
		if actual[class] > actual[s.Commonest] {
			s.Commonest = class
		}
	}
	s.MacroF1 /= float64(len(s.Classes))
	s.Accuracy, s.Baseline = float64(s.Correct)/float64(s.Rows), float64(actual[s.Commonest])/float64(s.Rows)
}
