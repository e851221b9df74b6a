package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// A Method is a way to fit a model, with one setting that can be chosen.
type Method[M Model] struct {
	// Fit fits a model with a value of the setting, or with 0 if there are no Values.
	Fit func(examples Examples, value float64) (M, error)
	// Values are those of the setting. If there are several, they are candidates, and the best by cross-validation is kept.
	Values []float64
	// Measure compares a classifier's candidates, and is by default the log loss. Values are always
	// compared by RMSE, and the classes of examples that have Balance by balanced accuracy.
	Measure Measure
	// Sweep, if set, serves in place of Fit where candidates can share their work. It returns what gives a model
	// for each value. Those are asked to predict only the fold's test rows.
	Sweep func(Fold) (func(value float64) Model, error)
}

// A Choice is the result of trying several values of a setting.
type Choice struct {
	// Candidates are in the order given, and Best is the position of the best by Measure.
	Candidates []Candidate
	Best       int
	Measure    Measure
}

// A Candidate is a value of a setting, with its scores by cross-validation.
type Candidate struct {
	Value  float64
	Scores *Scores
}

func (m Method[M]) chooseAndFit(ctx context.Context, examples Examples, seed uint64) (model M, choice *Choice, err error) {
	var value float64
	if len(m.Values) > 1 {
		if choice, err = m.Choose(ctx, examples, seed); err != nil {
			return model, nil, err
		}
		value = m.Values[choice.Best]
	} else if len(m.Values) == 1 {
		value = m.Values[0]
	}
	model, err = m.Fit(examples, value)
	return model, choice, err
}

// Choose scores each of the method's values on the same five [Folds], or fewer if the examples allow no more.
// A tie goes to the lower log loss, and then to the earlier value.
func (m Method[M]) Choose(ctx context.Context, examples Examples, seed uint64) (*Choice, error) {
	if len(m.Values) == 0 {
		return nil, errors.New("there are no values to choose among")
	}
	folds, err := foldsUpTo(ctx, examples, innerFolds, seed)
	if err != nil {
		return nil, err
	}
	if len(folds) < 2 {
		return nil, fmt.Errorf("%w: there are too few rows, groups or times to choose among candidates by", ErrCannotSplit)
	}
	sums := make([]scoreSums, len(m.Values))
	for _, fold := range folds {
		if err := m.scoreFold(ctx, fold, sums); err != nil {
			return nil, fmt.Errorf("choosing among the candidates: %w", err)
		}
	}
	c := &Choice{Measure: cmp.Or(m.Measure, LogLoss)}
	if !examples.classifies() {
		c.Measure = RMSE
	} else if examples.Balance {
		c.Measure = BalancedAccuracy
	}
	for i, value := range m.Values {
		c.Candidates = append(c.Candidates, Candidate{value, sums[i].scores()})
		if c.compare(c.Candidates[i].Scores, c.Candidates[c.Best].Scores) < 0 {
			c.Best = i
		}
	}
	return c, nil
}

// compare is negative if a is the better.
func (c *Choice) compare(a, b *Scores) int {
	order := cmp.Compare(a.Measures()[c.Measure], b.Measures()[c.Measure])
	if !slices.Contains([]Measure{LogLoss, RMSE, MAE}, c.Measure) {
		order = -order
	}
	return cmp.Or(order, cmp.Compare(a.LogLoss, b.LogLoss))
}

// scoreFold adds a fold's scores to those of each value. The fold is parsed once for them all.
func (m Method[M]) scoreFold(ctx context.Context, fold Fold, sums []scoreSums) error {
	for _, side := range []*Examples{&fold.Train, &fold.Test} {
		cached, err := side.Blocks.Cache(ctx)
		if err != nil {
			return err
		}
		defer cached.Release()
		side.Blocks = cached.Dataset
	}
	fit := func(value float64) (Model, error) { return m.Fit(fold.Train, value) }
	if m.Sweep != nil {
		modelFor, err := m.Sweep(fold)
		if err != nil {
			return err
		}
		fit = func(value float64) (Model, error) { return modelFor(value), nil }
	}
	for i, value := range m.Values {
		model, err := fit(value)
		if err != nil {
			return fmt.Errorf("with %v: %w", value, err)
		}
		own, err := measure(ctx, model, fold.Test.Data)
		release(model)
		if err != nil {
			return err
		}
		sums[i].addFold(&own)
	}
	return nil
}
