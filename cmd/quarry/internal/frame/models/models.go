// Package models gives a command --model and --assign, and teaches predict its kind of model.
package models

import (
	"context"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/model/catalog"
	"github.com/quarry/quarry/table"
)

// A Kind is a kind of model that predict can apply. M is saved as JSON.
type Kind[M any] struct {
	name string
	// predict gives the rows of the run's inputs with the model's columns added.
	predict func(ctx context.Context, r *frame.Run, m *M) (table.Result, error)
}

// predictors holds, for each kind of model, what the command line says and does around applying it.
var predictors = map[string]func(context.Context, *frame.Run, model.Model) (table.Result, error){}

// Predict applies the model in a file to the run's inputs.
func Predict(ctx context.Context, r *frame.Run, file *model.File) (table.Result, error) {
	m, err := catalog.Read(file)
	if err != nil {
		return table.Result{}, err
	}
	return predictors[file.Kind()](ctx, r, m)
}

// Register teaches predict a kind of model, for which M is the type that package catalog reads.
func Register[M any](name string, predict func(context.Context, *frame.Run, *M) (table.Result, error)) Kind[M] {
	predictors[name] = func(ctx context.Context, r *frame.Run, m model.Model) (table.Result, error) {
		return predict(ctx, r, any(m).(*M))
	}
	return Kind[M]{name, predict}
}

// Flags are --model and --assign.
type Flags struct{ Model, Assign *frame.Output }

// NewFlags declares --model and --assign.
func NewFlags(r *frame.Run) Flags {
	return Flags{
		Model:  r.OutputFlag("model", "save the model, for quarry predict, to `FILE`"),
		Assign: r.TableFlag("assign", "write the input's rows, with what predict would add, to `FILE`"),
	}
}

// Save writes the model, if the flags ask for it.
func (k Kind[M]) Save(r *frame.Run, flags Flags, m *M) error {
	if flags.Model.Wanted() {
		if err := model.Write(flags.Model, k.name, func(w *model.Writer) error { return model.WriteValue(w, m) }); err != nil {
			return err
		}
		r.Say("Saved the model to %s.", flags.Model.Path)
	}
	return nil
}

// SaveAndAssign writes the model, and its predictions on the table that it learnt from, where the flags ask for them.
func (k Kind[M]) SaveAndAssign(ctx context.Context, r *frame.Run, flags Flags, m *M) error {
	if err := k.Save(r, flags, m); err != nil || !flags.Assign.Wanted() {
		return err
	}
	r.FreezeInputReports()
	// What predict would say of these rows is no part of this command's summary.
	result, err := k.predict(ctx, r.Silent(), m)
	if err != nil {
		return err
	}
	return r.WriteTable(ctx, flags.Assign, result)
}

// SavedFlag declares --model for a command that reads one, and returns what opens it.
func SavedFlag(r *frame.Run, usage string) func() (*model.File, error) {
	path := r.InputFlag("model", usage)
	return func() (*model.File, error) {
		if err := r.Require("model"); err != nil {
			return nil, err
		}
		return r.OpenSaved(*path)
	}
}
