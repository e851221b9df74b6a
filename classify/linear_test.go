package classify_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/classify"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/table"
)

var linearMethods = map[string]func(context.Context, learn.Examples, classify.LinearOptions) (*classify.Linear, error){
	"logreg": classify.LogisticRegression, "svm": classify.SVM,
}

// A problem is the shape of some random examples.
type problem struct{ rows, classes, numbers, levels, words int }

// slices draws overlapping classes. The text columns are the label, a category and a document.
func (p problem) slices() (s table.Slices) {
	random := rand.New(rand.NewPCG(uint64(p.rows), 1))
	for i := range p.rows {
		class, shared := i%p.classes, random.NormFloat64()
		var numbers []float64
		for j := range p.numbers {
			numbers = append(numbers, math.Round(64*(shared+random.NormFloat64()+math.Sin(float64((class+1)*(j+1)))/2))/64)
		}
		var document strings.Builder
		for range 12 {
			fmt.Fprint(&document, " w", random.IntN(1+random.IntN(p.words+1))+class*random.IntN(2))
		}
		level := (random.IntN(p.levels+1) + class*random.IntN(2)) / 2
		s.Numbers, s.Text = append(s.Numbers, numbers), append(s.Text, []string{strconv.Itoa(class), fmt.Sprint("v", level), document.String()})
	}
	s.TextNames = []string{"label", "category", "document"}[:1+min(1, p.levels)+min(1, p.words)]
	for i := range s.Text {
		s.Text[i] = s.Text[i][:len(s.TextNames)]
	}
	return s
}

func labelled(t *testing.T, session *mr.Session, s table.Slices) learn.Examples {
	t.Helper()
	data, err := table.FromSlices(session, s)
	testkit.Check(t, err)
	examples := learn.Examples{Data: data, Label: data.Text[0]}
	if slices.Contains(data.Text, "document") {
		examples.Document = "document"
	}
	return examples
}

func probabilitiesOf(t *testing.T, m learn.Model, data table.Data) (all []float64) {
	t.Helper()
	predictions, err := m.Predict(t.Context(), data)
	testkit.Check(t, err)
	blocks, err := predictions.Collect(t.Context())
	testkit.Check(t, err)
	for _, p := range blocks {
		all = append(all, p.Probabilities...)
	}
	return all
}

func sameWithin(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if len(got) != len(want) || floats.HasNaN(got) || floats.Distance(got, want, math.Inf(1)) > tolerance {
		t.Errorf("%s differ by %g: got %.8g, want %.8g", what, floats.Distance(got, want, math.Inf(1)), got[:min(len(got), 6)], want[:min(len(want), 6)])
	}
}

// rowLoss is the textbook loss of one row, and its slope in each score.
func rowLoss(loss classify.Loss, scores []float64, isOwn func(k int) bool) (value float64, slopes []float64) {
	all := scores
	if len(scores) == 1 {
		all = []float64{scores[0], 0}
	}
	if loss == classify.LogLoss {
		value = floats.LogSumExp(all)
	}
	for k, score := range scores {
		own := 0.0
		if isOwn(k) {
			own = 1
		}
		if loss == classify.LogLoss {
			value, slopes = value-own*score, append(slopes, math.Exp(score-floats.LogSumExp(all))-own)
		} else {
			gap := max(0, 1-(2*own-1)*score)
			value, slopes = value+gap*gap, append(slopes, -2*(2*own-1)*gap)
		}
	}
	return value, slopes
}

// objectiveOf returns a model's objective at a penalty of 1, and the length of its gradient, a row at a time.
func objectiveOf(t *testing.T, m *classify.Linear, data table.Data) (objective, steepness float64) {
	t.Helper()
	blocks, err := m.Encoder.Encode(data).Collect(t.Context())
	testkit.Check(t, err)
	scored := m.Scored()
	intercepts, weights, gradients := make([]float64, len(scored)), make([][]float64, len(scored)), make([][]float64, len(scored))
	for k := range scored {
		intercepts[k], weights[k] = m.Coefficients(k)
		objective, gradients[k] = objective+floats.Dot(weights[k], weights[k])/2, append([]float64{0}, weights[k]...)
	}
	for _, block := range blocks {
		for i, class := range block.Classes {
			x, scores := block.Dense(new([]float64), i, i+1, m.Encoder.Width()), slices.Clone(intercepts)
			for k := range scores {
				scores[k] += floats.Dot(x, weights[k])
			}
			value, slopes := rowLoss(m.Loss, scores, func(k int) bool { return scored[k] == m.Encoder.Classes[class] })
			objective += value
			for k, slope := range slopes {
				gradients[k][0] += slope
				floats.AddScaled(gradients[k][1:], slope, x)
			}
		}
	}
	return objective, floats.Norm(slices.Concat(gradients...), 2)
}

func TestLinearFitsReachTheMinimum(t *testing.T) {
	for name, c := range map[string]struct {
		problem
		mostPasses int
	}{
		"two classes":            {problem{rows: 500, classes: 2, numbers: 5}, 7},
		"categories":             {problem{rows: 500, classes: 2, numbers: 3, levels: 9}, 7},
		"four classes":           {problem{rows: 500, classes: 4, numbers: 3, levels: 5}, 9},
		"a start from a sample":  {problem{rows: 70_000, classes: 2, numbers: 2}, 4},
		"a block for each class": {problem{rows: 3000, classes: 12, numbers: 90}, 80},
		"words":                  {problem{rows: 1000, classes: 2, levels: 3, words: 2000}, 45},
		"words and numbers":      {problem{rows: 1000, classes: 3, numbers: 2, levels: 3, words: 2000}, 50},
	} {
		examples := labelled(t, testkit.Session(t), c.slices())
		for method, fit := range linearMethods {
			m, err := fit(t.Context(), examples, classify.LinearOptions{})
			testkit.Check(t, err)
			objective, steepness := objectiveOf(t, m, examples.Data)
			if !m.Converged || m.Iterations > c.mostPasses || steepness > 2e-3 || math.Abs(m.Objectives[m.Iterations-1]/objective-1) > 1e-10 {
				t.Errorf("%s on %s: objectives %v, but it is %v with a gradient of %v", method, name, m.Objectives, objective, steepness)
			}
		}
	}
}

func TestLinearFitsIgnoreOffsetsUnitsAndRedundantColumns(t *testing.T) {
	for _, classes := range []int{2, 3} {
		plain := problem{rows: 300, classes: classes, numbers: 2, levels: 4}.slices()
		moved := plain
		moved.Numbers = nil
		for _, x := range plain.Numbers {
			moved.Numbers = append(moved.Numbers, []float64{x[0] + 1e9, 0.1, x[1] * 1e6, x[0] - 2*x[1]})
		}
		session := testkit.Session(t)
		a, b := labelled(t, session, plain), labelled(t, session, moved)
		for method, fit := range linearMethods {
			want, err := fit(t.Context(), a, classify.LinearOptions{L2: new(0.0)})
			testkit.Check(t, err)
			got, err := fit(t.Context(), b, classify.LinearOptions{L2: new(0.0)})
			testkit.Check(t, err)
			sameWithin(t, method+"'s probabilities", probabilitiesOf(t, got, b.Data), probabilitiesOf(t, want, a.Data), 1e-6)
			if !slices.Equal(got.Dependent, []string{"c2", "c4"}) {
				t.Errorf("%s found %v dependent", method, got.Dependent)
			}
		}
	}
}

func TestSeparableClassesAreReported(t *testing.T) {
	for name, c := range map[string]struct {
		x      []float64
		labels string
		want   bool
	}{
		"wholly":             {[]float64{-2, -1, 1, 2}, "aabb", true},
		"but for ties":       {[]float64{-2, -1, 0, 0, 1, 2}, "aaabbb", true},
		"one class of three": {[]float64{1, 2, 3, 4, 9, 10}, "ababcc", true},
		"not at all":         {[]float64{1, 2, 3, 4}, "abab", false},
		"with no signal":     {[]float64{1, 2, 2, 1}, "abab", false},
	} {
		var s table.Slices
		for i, x := range c.x {
			s.Numbers, s.Text = append(s.Numbers, []float64{x}), append(s.Text, []string{c.labels[i : i+1]})
		}
		m, err := classify.LogisticRegression(t.Context(), labelled(t, testkit.Session(t), s), classify.LinearOptions{L2: new(0.0)})
		testkit.Check(t, err)
		if m.Separable != c.want || !m.Converged {
			t.Errorf("separable %s: Separable is %v and Converged is %v", name, m.Separable, m.Converged)
		}
	}
}

// With wide columns and separable classes the SVM has a hard margin, whose objective goes with the square of the unit.
func TestAHardMarginIsFoundInAnyUnit(t *testing.T) {
	var objectives []float64
	for _, unit := range []float64{1e4, 1e6} {
		s := problem{rows: 1000, classes: 2, numbers: 30}.slices()
		for i, x := range s.Numbers {
			s.Text[i][0] = fmt.Sprint(floats.Sum(x[:15]) > floats.Sum(x[15:]))
			floats.Scale(unit, x)
		}
		m, err := classify.SVM(t.Context(), labelled(t, testkit.Session(t), s), classify.LinearOptions{Iterations: 300})
		testkit.Check(t, err)
		if !m.Converged {
			t.Errorf("no convergence in units of %v", unit)
		}
		objectives = append(objectives, math.Log(m.Objectives[m.Iterations-1]*unit*unit))
	}
	sameWithin(t, "the logarithms of the objectives", objectives[:1], objectives[1:], 1e-4)
}

func TestFitsAreTheSameOnEveryEngine(t *testing.T) {
	dense := problem{rows: 70_000, classes: 3, numbers: 6}.slices()
	text := problem{rows: 40_000, classes: 2, numbers: 2, levels: 3, words: 1500}.slices()
	type fits struct {
		logreg, svm *classify.Linear
		bayes       *classify.Bayes
	}
	mrtest.Same(t, func(session *mr.Session) (f fits, err error) {
		f.logreg, err = classify.LogisticRegression(t.Context(), labelled(t, session, dense), classify.LinearOptions{})
		testkit.Check(t, err)
		documents := labelled(t, session, text)
		f.svm, err = classify.SVM(t.Context(), documents, classify.LinearOptions{Iterations: 4, Scale: true})
		testkit.Check(t, err)
		f.bayes, err = classify.NaiveBayes(t.Context(), documents, classify.BayesOptions{})
		return f, err
	})
}

// With more features than Newton's method takes, in unlike units, the margin's rows must stand in for the Hessian.
func TestAWideHardMarginIsFound(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	s := table.Slices{TextNames: []string{"label", "document"}}
	for i := range 150 {
		row := make([]float64, 1100)
		for j := range row {
			row[j] = random.NormFloat64() * math.Pow(0.99, float64(j)) * 1e3
		}
		s.Numbers, s.Text = append(s.Numbers, row), append(s.Text, []string{strconv.Itoa(i % 3), fmt.Sprint("w", i%7)})
	}
	examples := labelled(t, testkit.Session(t), s)
	m, err := classify.SVM(t.Context(), examples, classify.LinearOptions{Iterations: 200})
	testkit.Check(t, err)
	if objective, steepness := objectiveOf(t, m, examples.Data); !m.Converged || steepness > 1e-6 {
		t.Errorf("after %d passes the objective is %v, with a slope of %v", m.Iterations, objective, steepness)
	}
}

// The margin holds more rows than are factorised, and the features are too many for Newton's method.
func TestAHardMarginOfThousandsOfRowsIsFound(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	const rows, width, filled = 7000, 6000, 8
	block := table.Block{Len: rows, First: 1, Text: make([][]string, 1)}
	for range rows {
		for k := range filled {
			block.Sparse.Columns = append(block.Sparse.Columns, uint32(k*width/filled+random.IntN(width/filled)))
			block.Sparse.Values = append(block.Sparse.Values, 100*float64(1+random.IntN(3)))
		}
		block.Sparse.Ends = append(block.Sparse.Ends, uint32(len(block.Sparse.Values)))
		block.Text[0] = append(block.Text[0], strconv.Itoa(random.IntN(2)))
	}
	data := table.Data{Blocks: mr.FromSlice(testkit.Session(t), []table.Block{block}).Dataset, Width: width, Sparse: true, Text: []string{"label"}}
	m, err := classify.SVM(t.Context(), learn.Examples{Data: data, Label: "label"}, classify.LinearOptions{})
	testkit.Check(t, err)
	if objective, steepness := objectiveOf(t, m, data); !m.Converged || steepness > 1e-4 {
		t.Errorf("after %d passes the objective is %v, with a slope of %v", m.Iterations, objective, steepness)
	}
}

func TestCorrelatedColumnsPastNewtonsLimitConverge(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	s := table.Slices{TextNames: []string{"label"}}
	for range 1500 {
		row, level, slope := make([]float64, 1030), 0.0, 0.0
		for j := range row {
			slope += random.NormFloat64()
			level += slope
			row[j] = level / 10
		}
		s.Numbers, s.Text = append(s.Numbers, row), append(s.Text, []string{strconv.Itoa(random.IntN(2))})
	}
	examples := labelled(t, testkit.Session(t), s)
	m, err := classify.LogisticRegression(t.Context(), examples, classify.LinearOptions{})
	testkit.Check(t, err)
	if objective, steepness := objectiveOf(t, m, examples.Data); !m.Converged || steepness > 1e-3 {
		t.Errorf("after %d passes the objective is %v, with a slope of %v", m.Iterations, objective, steepness)
	}
}
