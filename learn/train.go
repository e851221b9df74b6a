package learn

import (
	"context"
	"errors"
	"fmt"

	"github.com/quarry/quarry/table"
)

// A Plan says how [Train] tests a model. It can have one of Holdout, Folds and Test.
type Plan struct {
	// Holdout is the share of the rows that the model does not learn from, and is tested on; see [Holdout].
	Holdout float64
	// Folds is the number of folds of a cross-validation; see [Folds]. The model itself learns from all rows.
	Folds int
	// Test reads the rows to test on, given the model's encoder; see [Encoder.Read].
	Test func(*Encoder) (table.Data, error)
	// KeepPredictions keeps those of the held-out rows or the folds, for [Outcome.Table]. The examples must be numbered.
	KeepPredictions bool
	// Seed decides the splits.
	Seed uint64
}

// An Outcome is a model, and what testing it has shown.
type Outcome[M Model] struct {
	Model M
	// Learnt are the examples that the model learnt from.
	Learnt Examples
	// Test is nil unless the plan had a test.
	Test *Scores
	// Choice is nil unless the method had candidates.
	Choice *Choice

	kept *keptPredictions
}

// Train fits a model and tests it as the plan says. If the method has candidates, the model and each
// fold's model choose among them by their own training rows, so that no tested row has a say.
func Train[M Model](ctx context.Context, examples Examples, method Method[M], plan Plan) (_ *Outcome[M], err error) {
	if plan.Holdout != 0 && plan.Folds != 0 || plan.Test != nil && (plan.Holdout != 0 || plan.Folds != 0) {
		return nil, errors.New("a plan can have only one of Holdout, Folds and Test")
	}
	o := &Outcome[M]{Learnt: examples}
	var held Examples
	var folds []Fold
	if plan.Holdout != 0 {
		o.Learnt, held, err = Holdout(ctx, examples, plan.Holdout, plan.Seed)
	} else if plan.Folds != 0 {
		folds, err = Folds(ctx, examples, plan.Folds, plan.Seed)
	}
	if err != nil {
		return nil, err
	}
	if o.Model, o.Choice, err = method.chooseAndFit(ctx, o.Learnt, plan.Seed); err != nil {
		return nil, err
	}
	if plan.KeepPredictions && (plan.Holdout != 0 || plan.Folds != 0) {
		o.kept = &keptPredictions{classes: o.Model.Features().Classes, byFold: plan.Folds != 0, byTime: examples.Time != ""}
	}
	switch {
	case plan.Holdout != 0:
		var sums scoreSums
		sums, err = o.kept.measure(ctx, o.Model, held.Data)
		o.Test = sums.scores()
	case plan.Folds != 0:
		o.Test, err = crossValidate(ctx, folds, o.kept, func(train Examples) (Model, error) {
			m, _, err := method.chooseAndFit(ctx, train, plan.Seed)
			return m, err
		})
	case plan.Test != nil:
		var data table.Data
		if data, err = plan.Test(o.Model.Features()); err == nil {
			o.Test, err = Evaluate(ctx, o.Model, data)
		}
	}
	if err != nil {
		o.Release()
		release(o.Model)
		return nil, err
	}
	return o, nil
}

// Table is [Table] for the rows, numbered and as they stand, from which the examples were read. If the plan kept its predictions, a holdout adds
// the column held_out. Folds add fold, from 1, and give each row the prediction of the model that did not see it.
func (o *Outcome[M]) Table(ctx context.Context, data table.Data) (table.Result, error) {
	if o.kept == nil {
		return Table(ctx, o.Model, data)
	}
	return o.kept.table(ctx, o.Model, data)
}

// Release frees the predictions that were kept.
func (o *Outcome[M]) Release() { o.kept.release() }

// A Releaser is a model that holds rows in its session until it is released.
type Releaser interface{ Release() }

func release(m Model) {
	if holder, ok := m.(Releaser); ok {
		holder.Release()
	}
}

// CrossValidate divides the rows into [Folds], tests on each a model that was fitted without it, and returns
// the scores of all the tested rows together. It releases each model that is a [Releaser].
func CrossValidate[M Model](ctx context.Context, examples Examples, folds int, seed uint64, fit func(Examples) (M, error)) (*Scores, error) {
	all, err := Folds(ctx, examples, folds, seed)
	if err != nil {
		return nil, err
	}
	return crossValidate(ctx, all, nil, func(train Examples) (Model, error) { return fit(train) })
}

func crossValidate(ctx context.Context, folds []Fold, kept *keptPredictions, fit func(Examples) (Model, error)) (*Scores, error) {
	var all scoreSums
	for i, fold := range folds {
		m, err := fit(fold.Train)
		if err != nil {
			return nil, fmt.Errorf("fold %d: %w", i+1, err)
		}
		sums, err := kept.measure(ctx, m, fold.Test.Data)
		release(m)
		if err != nil {
			return nil, err
		}
		all.addFold(&sums)
	}
	return all.scores(), nil
}
