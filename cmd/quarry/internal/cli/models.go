package cli

import (
	"context"

	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/table"
)

// A modelKind is a kind of model that predict can apply. M is saved as JSON.
type modelKind[M any] struct {
	name string
	// predict gives the rows of the run's inputs with the model's columns added.
	predict func(ctx context.Context, r *run, m *M) (table.Result, error)
}

var predictors = map[string]func(context.Context, *run, *model.File) (table.Result, error){}

// registerModel teaches predict a kind of model.
func registerModel[M any](name string, predict func(context.Context, *run, *M) (table.Result, error)) modelKind[M] {
	predictors[name] = func(ctx context.Context, r *run, file *model.File) (table.Result, error) {
		m, err := model.ReadValue[M](file)
		if err != nil {
			return table.Result{}, err
		}
		return predict(ctx, r, &m)
	}
	return modelKind[M]{name, predict}
}

// modelFlags are --model and --assign.
type modelFlags struct{ model, assign *output }

func (r *run) modelFlags() modelFlags {
	return modelFlags{
		model:  r.outputFlag("model", "save the model, for quarry predict, to `FILE`"),
		assign: r.tableFlag("assign", "write the input's rows, with what predict would add, to `FILE`"),
	}
}

// keep writes the model, and its predictions on the table that it learnt from, where the flags ask for them.
func (k modelKind[M]) keep(ctx context.Context, r *run, flags modelFlags, m *M) error {
	if flags.model.wanted() {
		if err := model.Write(flags.model, k.name, func(w *model.Writer) error { return model.WriteValue(w, m) }); err != nil {
			return err
		}
		r.say("Saved the model to %s.", flags.model.path)
	}
	if !flags.assign.wanted() {
		return nil
	}
	r.settleReports()
	// What predict would say of these rows is no part of this command's summary.
	aside := *r
	aside.summary, aside.reporting = summary{}, reporting{reportFile: new(output)}
	result, err := k.predict(ctx, &aside, m)
	if err != nil {
		return err
	}
	return r.writeTable(ctx, flags.assign, result)
}

// savedFlag declares --model for a command that reads one, and returns what opens it.
func (r *run) savedFlag(usage string) func() (*model.File, error) {
	path := r.inputFlag("model", usage)
	return func() (*model.File, error) {
		if err := r.require("model"); err != nil {
			return nil, err
		}
		return model.Open(*path)
	}
}
