package classify_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/quarry/quarry/classify"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/table"
)

// weighedAndRepeated gives rows weights from 0 to 3, and also repeats each row so many times.
func weighedAndRepeated(t *testing.T, s table.Slices) (weighed, repeated learn.Examples) {
	t.Helper()
	random, session := rand.New(rand.NewPCG(1, 1)), testkit.Session(t)
	for j := range s.Numbers[0] {
		s.NumberNames = append(s.NumberNames, "x"+strconv.Itoa(j))
	}
	many := table.Slices{NumberNames: s.NumberNames, TextNames: s.TextNames}
	for i, row := range s.Numbers {
		times := random.IntN(4)
		many.Numbers, many.Text = append(many.Numbers, slices.Repeat([][]float64{row}, times)...), append(many.Text, slices.Repeat(s.Text[i:i+1], times)...)
		s.Numbers[i] = append(slices.Clone(row), float64(times))
	}
	s.NumberNames = append(slices.Clone(s.NumberNames), "weight")
	weighed = labelled(t, session, s)
	weighed.Weight = "weight"
	return weighed, labelled(t, session, many)
}

func TestAWeightCountsAsRepeatedRows(t *testing.T) {
	for _, shrunk := range []bool{false, true} {
		if shrunk {
			threshold.Shrink(t)
		}
		for _, p := range []problem{{400, 2, 3, 4, 0}, {400, 3, 3, 4, 0}, {300, 3, 40, 0, 0}} {
			weighed, repeated := weighedAndRepeated(t, p.slices())
			for name, fit := range linearMethods {
				got, err := fit(t.Context(), weighed, classify.LinearOptions{})
				testkit.Check(t, err)
				want, err := fit(t.Context(), repeated, classify.LinearOptions{})
				testkit.Check(t, err)
				sameWithin(t, name+"'s probabilities", probabilitiesOf(t, got, repeated.Data), probabilitiesOf(t, want, repeated.Data), 1e-4)
				sameWithin(t, name+"'s objectives", got.Objectives[got.Iterations-1:], want.Objectives[want.Iterations-1:], 1e-6)
			}
		}
	}
	weighed, repeated := weighedAndRepeated(t, problem{900, 3, 3, 4, 5}.slices())
	got, err := classify.NaiveBayes(t.Context(), weighed, classify.BayesOptions{})
	testkit.Check(t, err)
	want, err := classify.NaiveBayes(t.Context(), repeated, classify.BayesOptions{})
	testkit.Check(t, err)
	sameWithin(t, "the probabilities of bayes", probabilitiesOf(t, got, repeated.Data), probabilitiesOf(t, want, repeated.Data), 1e-10)
}

// With a feature that says nothing, a model can only answer with the classes' shares of the weight.
func TestBalanceMakesTheClassesCountAlike(t *testing.T) {
	const rows = 400
	var s table.Slices
	for i := range rows {
		s.Numbers, s.Text = append(s.Numbers, []float64{float64(i % 2)}), append(s.Text, []string{strconv.FormatBool(i < rows/10)})
	}
	ctx, examples := t.Context(), labelled(t, testkit.Session(t), s)
	examples.Balance = true
	for name, fit := range map[string]func() (learn.Model, error){
		"logreg": func() (learn.Model, error) {
			return classify.LogisticRegression(ctx, examples, classify.LinearOptions{})
		},
		"svm":   func() (learn.Model, error) { return classify.SVM(ctx, examples, classify.LinearOptions{}) },
		"bayes": func() (learn.Model, error) { return classify.NaiveBayes(ctx, examples, classify.BayesOptions{}) },
		"knn": func() (learn.Model, error) {
			return classify.NearestNeighbours(ctx, examples, classify.KNNOptions{K: rows / 2})
		},
		"mlp": func() (learn.Model, error) { return classify.NeuralNetwork(ctx, examples, classify.MLPOptions{}) },
	} {
		m, err := fit()
		testkit.Check(t, err)
		sameWithin(t, name+"'s probabilities", probabilitiesOf(t, m, examples.Data), slices.Repeat([]float64{0.5}, 2*rows), 0.06)
	}
}

func TestOneSearchScoresEveryK(t *testing.T) {
	examples := labelled(t, testkit.Session(t), problem{300, 3, 4, 0, 0}.slices())
	method := classify.NeighboursMethod(t.Context(), classify.KNNOptions{}, 1, 4, 15)
	got, err := method.Choose(t.Context(), examples, 1)
	testkit.Check(t, err)
	for _, candidate := range got.Candidates {
		want, err := learn.CrossValidate(t.Context(), examples, 5, 1, func(e learn.Examples) (*classify.KNN, error) { return method.Fit(e, candidate.Value) })
		testkit.Check(t, err)
		sameWithin(t, "the scores", []float64{candidate.Scores.Accuracy, candidate.Scores.LogLoss}, []float64{want.Accuracy, want.LogLoss}, 1e-12)
		if want.Accuracy > got.Candidates[got.Best].Scores.Accuracy {
			t.Errorf("k = %v is better than the choice", candidate.Value)
		}
	}
}

func TestANetworkDoesNotLearnNoise(t *testing.T) {
	random, session := rand.New(rand.NewPCG(1, 1)), testkit.Session(t)
	noise := func() table.Data {
		rows := make([][]float64, 300)
		for i := range rows {
			for range 11 {
				rows[i] = append(rows[i], random.NormFloat64())
			}
		}
		data, err := table.FromRows(session, rows)
		testkit.Check(t, err)
		return data
	}
	for _, shrunk := range []bool{false, true} { // Several folds, and then one.
		if shrunk {
			threshold.Shrink(t)
		}
		m, err := classify.NeuralNetwork(t.Context(), learn.Examples{Data: noise(), Label: "c11"}, classify.MLPOptions{})
		testkit.Check(t, err)
		scores, err := learn.Evaluate(t.Context(), m, noise())
		testkit.Check(t, err)
		if scores.RSquared < -0.25 || len(m.ValidationLosses) <= m.Iterations {
			t.Errorf("R² is %v after %d of %d epochs", scores.RSquared, m.Iterations, len(m.ValidationLosses))
		}
	}
}
