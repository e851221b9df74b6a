package classify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/classify/internal/linear"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// DefaultLinearIterations is the default of LinearOptions.Iterations.
const DefaultLinearIterations = 1000

// A Loss names what a linear classifier pays for a row.
type Loss string

// The losses.
const (
	// LogLoss gives logistic regression, and softmax regression past two classes.
	LogLoss Loss = "log"
	// SquaredHinge gives a support vector machine, and one for each class against the rest past two.
	SquaredHinge Loss = "squared hinge"
)

// A linearMethod is all that sets one linear classifier apart from another.
type linearMethod struct {
	twoClasses, manyClasses linear.Trainer
	// bothScores gives each of two classes a score, from the one that was fitted.
	bothScores func(score float64) (first, second float64)
	// decide fills in predictions whose Probabilities hold the classes' scores.
	decide func(*learn.Predictions)
}

var linearMethods = map[Loss]linearMethod{LogLoss: logLossMethod, SquaredHinge: squaredHingeMethod}

// LinearOptions configure [LogisticRegression] and [SVM].
type LinearOptions struct {
	// L2 adds L2/2·‖w‖² to the loss, where w leaves out the intercept. Nil means 1, and new(0.0) no penalty.
	L2 *float64
	// Scale standardises the numeric columns, so that the weights and their penalty are in deviations.
	Scale bool
	// Iterations is the most passes.
	Iterations int
	// Tolerance is the share of the objective that may be left to gain: by default 1e-12, or 1e-8 past
	// 262,144 weights. If it is negative, every pass runs unless nothing changes.
	Tolerance float64
}

// Linear is a classifier with a linear score for each class, or with two classes one score for the second.
// What describes the fit is not saved with it.
type Linear struct {
	Encoder learn.Encoder `json:"features"`
	Loss    Loss          `json:"loss"`
	// Weights holds for each score its value at Centre, and then a weight for each feature. Centre covers the dense ones.
	Centre  model.Floats `json:"centre"`
	Weights model.Floats `json:"weights"`

	// Objectives holds the penalised loss after each pass.
	model.FitStats `json:"-"`
	// Separable is set if, with no penalty, a plane separates some classes, so that no weights are the best.
	Separable bool `json:"-"`
	// Dependent names the features that, with no penalty, were left out as constant or following from earlier ones.
	Dependent []string `json:"-"`
}

// fitLinear minimises Σ weight·loss + L2/2·‖w‖².
func fitLinear(ctx context.Context, examples learn.Examples, loss Loss, options LinearOptions) (*Linear, error) {
	l2 := *cmp.Or(options.L2, new(1.0))
	if !(l2 >= 0 && l2 <= 1e100) || options.Iterations < 0 {
		return nil, fmt.Errorf("the penalty (%v) must be from 0 to 1e100, and the iterations (%d) not negative", l2, options.Iterations)
	}
	if err := examples.Expect(true); err != nil {
		return nil, err
	}
	coding := learn.EveryValue
	if l2 == 0 {
		coding = learn.AgainstFirst
	}
	training, err := learn.Prepare(ctx, examples, learn.Options{Scale: options.Scale, Coding: coding, Cache: true, Measure: true})
	if err != nil {
		return nil, err
	}
	defer training.Release()
	if l2 == 0 {
		// Without a penalty, a weight is as large as its column is narrow.
		if err := moments.Check(training.Deviations, func(j int) string { return training.Encoder.Terms()[j] }); err != nil {
			return nil, err
		}
	}
	// The search works with weights of mean 1, so the whole objective is divided by their true mean.
	meanWeight, err := training.Weigh(ctx, examples)
	if err != nil {
		return nil, err
	}
	trainer := linearMethods[loss].twoClasses
	if len(training.Encoder.Classes) > 2 {
		trainer = linearMethods[loss].manyClasses
	}
	found, err := trainer.Fit(ctx, &training, linear.Options{
		L2: l2 / meanWeight, Iterations: cmp.Or(options.Iterations, DefaultLinearIterations), Tolerance: options.Tolerance,
	})
	if err != nil {
		return nil, err
	}
	floats.Scale(meanWeight, found.Objectives)
	m := &Linear{
		Encoder: training.Encoder, Loss: loss, Centre: found.Centre, Weights: found.Weights,
		FitStats: found.FitStats, Separable: found.Separable,
	}
	if len(found.Dependent) > 0 {
		terms := m.Encoder.Terms()
		for _, j := range found.Dependent {
			m.Dependent = append(m.Dependent, terms[j])
		}
	}
	return m, nil
}

// Scored returns the classes that have a score.
func (m *Linear) Scored() []string {
	if classes := m.Encoder.Classes; len(classes) == 2 {
		return classes[1:]
	}
	return m.Encoder.Classes
}

// Coefficients returns the intercept of score k, and its weight for each feature.
func (m *Linear) Coefficients(k int) (intercept float64, weights []float64) {
	perScore := len(m.Weights) / len(m.Scored())
	weights = m.Weights[k*perScore+1 : (k+1)*perScore]
	return m.Weights[k*perScore] - floats.Dot(m.Centre, weights[:len(m.Centre)]), weights
}

// Table returns the first rows, or all if that is negative, of a table of class, term and coefficient. Each class starts with its
// intercept. A model of text then lists its strongest terms first, and any other lists them as the input does.
func (m *Linear) Table(session *mr.Session, wanted int) table.Result {
	terms, classes := m.Encoder.Terms(), m.Scored()
	perClass := 1 + len(terms)
	rows := len(classes) * perClass
	if wanted >= 0 {
		rows = min(rows, wanted)
	}
	var weights []float64
	order := make([]int, len(terms))
	fields := []table.Field{{Name: "class", Kind: table.Text}, {Name: "term", Kind: table.Text}, {Name: "coefficient", Kind: table.Float}}
	return table.NewResult(session, fields, rows, func(i int, row *table.Row) {
		k, j := i/perClass, i%perClass
		row.Text(classes[k])
		if j > 0 {
			row.Text(terms[order[j-1]]).Float(weights[order[j-1]])
			return
		}
		var intercept float64
		intercept, weights = m.Coefficients(k)
		row.Text("intercept").Float(intercept)
		m.orderTerms(order, weights)
	})
}

func (m *Linear) orderTerms(order []int, weights []float64) {
	for j := range order {
		order[j] = j
	}
	if m.Encoder.Document == "" {
		return
	}
	items := make([]radix.Item[int], len(order))
	for j, weight := range weights {
		items[j] = radix.Item[int]{Key: ^mr.FloatKey(math.Abs(weight)), Value: j}
	}
	radix.Sort(items, make([]radix.Item[int], len(items)))
	for j, item := range items {
		order[j] = item.Value
	}
}

// Features implements [learn.Model].
func (m *Linear) Features() *learn.Encoder { return &m.Encoder }

// ReadRows implements [model.Model].
func (m *Linear) ReadRows(ctx context.Context, source model.Source) (table.Data, error) {
	return m.Encoder.ReadRows(ctx, source)
}

// Apply implements [model.Model].
func (m *Linear) Apply(ctx context.Context, rows table.Data) (table.Result, error) {
	return learn.Table(ctx, m, rows)
}

// Validate implements [model.Validator].
func (m *Linear) Validate() error {
	e := &m.Encoder
	_, known := linearMethods[m.Loss]
	if !known || len(e.Classes) < 2 ||
		len(m.Centre) != e.DenseWidth() || len(m.Weights) != len(m.Scored())*(1+e.Width()) {
		return errors.New("its weights do not fit its loss, classes and features")
	}
	return e.Validate()
}

// Predict implements [learn.Model].
func (m *Linear) Predict(_ context.Context, data table.Data) (mr.Dataset[learn.Predictions], error) {
	scorer := linear.NewScorer(m.Centre, m.Weights, m.Encoder.Width())
	return linearJob.Apply(m.Encoder.Encode(data), linearPlan{scorer, m.Loss, len(m.Encoder.Classes)}), nil
}

type linearPlan struct {
	linear.Scorer
	Loss    Loss
	Classes int
}

var linearJob = mr.Define("linear.predict", func(plan linearPlan, rows mr.Flow[learn.Rows]) mr.Flow[learn.Predictions] {
	method := linearMethods[plan.Loss]
	return learn.PredictBlocks(rows, plan.Classes, func(t *mr.Task, rows *learn.Rows, p *learn.Predictions) {
		plan.Score(t, rows, func(start int, scores kernel.Matrix[float64]) {
			for i := range scores.Rows {
				row := p.Probabilities[(start+i)*plan.Classes:][:plan.Classes]
				if plan.Classes == 2 {
					row[0], row[1] = method.bothScores(scores.Data[i])
				} else {
					copy(row, scores.Row(i))
				}
			}
		})
		method.decide(p)
	})
})
