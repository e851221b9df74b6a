package classify_test

import (
	"fmt"
	"testing"

	"github.com/quarry/quarry/classify"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/learn"
)

func TestPredictionsDoNotDependOnTheUnit(t *testing.T) {
	ctx, plain := t.Context(), problem{rows: 150, classes: 3, numbers: 2}.slices()
	for name, fit := range map[string]func(learn.Examples) (learn.Model, error){
		"logreg": func(e learn.Examples) (learn.Model, error) {
			return classify.LogisticRegression(ctx, e, classify.LinearOptions{L2: new(0.0)})
		},
		"svm": func(e learn.Examples) (learn.Model, error) {
			return classify.SVM(ctx, e, classify.LinearOptions{L2: new(0.0)})
		},
		"scaled": func(e learn.Examples) (learn.Model, error) {
			return classify.SVM(ctx, e, classify.LinearOptions{Scale: true})
		},
		"bayes": func(e learn.Examples) (learn.Model, error) {
			return classify.NaiveBayes(ctx, e, classify.BayesOptions{})
		},
		"mlp": func(e learn.Examples) (learn.Model, error) {
			return classify.NeuralNetwork(ctx, e, classify.MLPOptions{Iterations: 3})
		},
		"knn": func(e learn.Examples) (learn.Model, error) {
			return classify.NearestNeighbours(ctx, e, classify.KNNOptions{K: 2})
		},
	} {
		probabilities := func(unit float64) []float64 {
			s := plain
			s.Numbers = testkit.InUnits(s.Numbers, unit, unit)
			examples := labelled(t, testkit.Session(t), s)
			m, err := fit(examples)
			testkit.Check(t, err)
			return probabilitiesOf(t, m, examples.Data)
		}
		want := probabilities(1)
		for _, unit := range []float64{0x1p-664, 0x1p-531, 0x1p664} {
			sameWithin(t, fmt.Sprint(name, " in units of ", unit), probabilities(unit), want, 1e-6)
		}
	}
}

func TestDistancesFollowTheUnit(t *testing.T) {
	for _, unit := range testkit.ExtremeUnits {
		session := testkit.Session(t)
		rows := inParts(t, session, testkit.InUnits([][]float64{{6, 8, 1}, {3, 4, 1}, {9, 9, 1}}, unit, unit), false)
		query := inParts(t, session, [][]float64{{0, 0, 1}}, false)
		found, err := classify.Neighbours(t.Context(), rows, &query, classify.KNNOptions{K: 2})
		testkit.Check(t, err)
		n := found[0].Nearest
		sameWithin(t, "the rows and distances", []float64{float64(n[0].Row), n[0].Distance / unit, float64(n[1].Row), n[1].Distance / unit}, []float64{2, 5, 1, 10}, 1e-12)
	}
}

func TestAVanishingSpreadIsRefusedOnlyIfDividedBy(t *testing.T) {
	ctx, plain := t.Context(), problem{rows: 150, classes: 3, numbers: 2}.slices()
	// The first column is multiplied by a unit, in one class or in all.
	shrunk := func(unit float64, everyClass bool) learn.Examples {
		s := plain
		s.Numbers = testkit.InUnits(s.Numbers, unit)
		for i, text := range s.Text {
			if !everyClass && text[0] != "0" {
				s.Numbers[i] = plain.Numbers[i]
			}
		}
		return labelled(t, testkit.Session(t), s)
	}
	probabilities := func(unit float64) []float64 {
		whole, part := shrunk(unit, true), shrunk(unit, false)
		linear, err := classify.LogisticRegression(ctx, whole, classify.LinearOptions{})
		testkit.Check(t, err)
		bayes, err := classify.NaiveBayes(ctx, part, classify.BayesOptions{})
		testkit.Check(t, err)
		return append(probabilitiesOf(t, linear, whole.Data), probabilitiesOf(t, bayes, part.Data)...)
	}
	sameWithin(t, "the probabilities", probabilities(1e-315), probabilities(0), 1e-6)
	_, scaled := classify.SVM(ctx, shrunk(1e-315, true), classify.LinearOptions{Scale: true})
	_, free := classify.LogisticRegression(ctx, shrunk(1e-315, true), classify.LinearOptions{L2: new(0.0)})
	if _, bayes := classify.NaiveBayes(ctx, shrunk(1e-315, true), classify.BayesOptions{}); scaled == nil || free == nil || bayes == nil {
		t.Errorf("the errors are %v, %v and %v", scaled, free, bayes)
	}
}
