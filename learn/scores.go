package learn

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/number"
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
	// ByClass has the scores of each of Classes, and BalancedAccuracy is the mean recall of those that occur.
	ByClass          []ClassScores
	BalancedAccuracy float64
	// LogLoss is the mean of −ln p(actual class), where p is taken as at least 2⁻⁵².
	LogLoss float64
	// AveragePrecision is for the second of two classes. Across folds it is their mean, weighted by their rows of that class.
	AveragePrecision float64
	// AUC is for two classes. Across folds it is their mean, weighted by their pairs of rows.
	AUC float64
	// ROC holds the true positive rate at evenly spaced false positive rates from 0 to 1, where AUC is defined.
	ROC []float64

	// RMSE is over n.
	RMSE, MAE, RSquared float64
	// Residuals is a random sample of at most [ResidualSample] rows.
	Residuals []Residual

	// Folds holds each fold's own scores, if these are those of a cross-validation. They have the measures alone.
	Folds []*Scores
}

// ClassScores say how well one class is found. A ratio of no rows is 0.
type ClassScores struct {
	Class     string  `json:"class"`
	Rows      int64   `json:"rows"`
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
}

// A Measure names one of the numbers in [Scores].
type Measure string

// The measures.
const (
	Accuracy         Measure = "accuracy"
	BalancedAccuracy Measure = "balanced_accuracy"
	MacroF1          Measure = "macro_f1"
	AUC              Measure = "auc"
	AveragePrecision Measure = "average_precision"
	LogLoss          Measure = "log_loss"
	RMSE             Measure = "rmse"
	MAE              Measure = "mae"
	RSquared         Measure = "r_squared"
)

// Measures returns those of the measures that the rows define.
func (s *Scores) Measures() map[Measure]float64 {
	all := map[Measure]float64{
		Accuracy: s.Accuracy, BalancedAccuracy: s.BalancedAccuracy, MacroF1: s.MacroF1, AUC: s.AUC, AveragePrecision: s.AveragePrecision,
		LogLoss: s.LogLoss, RMSE: s.RMSE, MAE: s.MAE, RSquared: s.RSquared,
	}
	maps.DeleteFunc(all, func(_ Measure, x float64) bool { return !number.IsFinite(x) })
	return all
}

// Deviation returns each measure's standard deviation, over n, among the folds that define it.
func (s *Scores) Deviation() map[Measure]float64 {
	spreads := map[Measure]moments.Spread{}
	for _, fold := range s.Folds {
		for measure, x := range fold.Measures() {
			spread := spreads[measure]
			spread.Add(1, x)
			spreads[measure] = spread
		}
	}
	deviations := map[Measure]float64{}
	for measure, spread := range spreads {
		deviations[measure] = spread.Deviation()
	}
	return deviations
}

// UndefinedScores returns the scores of so many rows, with every measure NaN.
func UndefinedScores(rows int64) *Scores {
	nan := math.NaN()
	return &Scores{
		Rows: rows, Accuracy: nan, Baseline: nan, BalancedAccuracy: nan, MacroF1: nan, AUC: nan, AveragePrecision: nan,
		LogLoss: nan, RMSE: nan, MAE: nan, RSquared: nan,
	}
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
	s := UndefinedScores(o.rows)
	s.Unseen, s.Strangers, s.Folds = o.unseen, o.strangers, o.folds
	if len(o.confusion) > 0 {
		s.scoreClasses(o.confusion)
		s.LogLoss = o.logLoss / float64(o.rows)
	} else {
		s.RMSE = o.squaredError.Root(float64(o.rows))
		s.MAE = o.absoluteError / float64(o.rows)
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
		s.AveragePrecision = o.ranking.precisions / o.ranking.positives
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
	var recalls, occurring float64
	for _, class := range s.Classes {
		right := confusion[classPair{class, class}]
		s.Correct += right
		own := ClassScores{
			Class: class, Rows: actual[class], Precision: float64(right) / float64(max(1, predicted[class])),
			Recall: float64(right) / float64(max(1, actual[class])), F1: 2 * float64(right) / float64(actual[class]+predicted[class]),
		}
		s.ByClass = append(s.ByClass, own)
		s.MacroF1 += own.F1
		recalls += own.Recall
		occurring += float64(min(1, own.Rows))
		if actual[class] > actual[s.Commonest] {
			s.Commonest = class
		}
	}
	s.MacroF1 /= float64(len(s.Classes))
	s.BalancedAccuracy = recalls / occurring
	s.Accuracy, s.Baseline = float64(s.Correct)/float64(s.Rows), float64(actual[s.Commonest])/float64(s.Rows)
}
