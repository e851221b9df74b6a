// Package points has the flags and input of commands that learn from rows of numbers without a label.
package points

import (
	"context"
	"errors"
	"strings"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/models"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/table"
)

// Flags are those of the commands that learn a model from rows of numbers alone.
type Flags struct {
	id    *string
	Model models.Flags
	// maxNamedWidth is the most columns of a sparse table that are named by their indices from 1.
	maxNamedWidth int
}

// NewFlags declares --scale, --id, --seed, --model and --assign.
func NewFlags(r *frame.Run, scale *bool, seed *uint64, maxNamedWidth int) Flags {
	r.ScaleFlag(scale)
	id := r.IDFlag()
	r.MissingFlag()
	r.SeedFlag(seed)
	return Flags{id, models.NewFlags(r), maxNamedWidth}
}

// Read is ReadNumbers, but refuses flags that would do nothing to a sparse table.
func Read(ctx context.Context, r *frame.Run, in *table.Input, id string) (table.Data, error) {
	if in.Sparse() && (r.Columns != "" || r.Ignore != "" && !strings.EqualFold(r.Ignore, "label")) {
		return table.Data{}, frame.Usagef("--columns and --ignore cannot choose among the columns of a sparse table")
	}
	return r.ReadNumbers(ctx, in, id)
}

// Read returns the input's points.
func (f Flags) Read(ctx context.Context, r *frame.Run) (table.Data, error) {
	in, err := r.OpenTable(ctx)
	if err != nil {
		return table.Data{}, err
	}
	data, err := Read(ctx, r, in, *f.id)
	if err != nil {
		return table.Data{}, err
	}
	return table.DropUnusedColumnZero(ctx, data, f.maxNamedWidth)
}

// NameScaleFlag makes an error that advises the library's Scale option advise the flag.
func NameScaleFlag(err error) error {
	if before, after, found := strings.Cut(err.Error(), moments.ScaleOption); found {
		return errors.New(before + "with --scale" + after)
	}
	return err
}

// Predict applies a model of numeric columns to the input's rows.
func Predict[M model.Model](ctx context.Context, r *frame.Run, m M) (table.Result, error) {
	return model.Predict(ctx, m, source{r})
}

// Source returns a run's inputs, for a model to read.
func Source(r *frame.Run) model.Source { return source{r} }

// source is a run's inputs as a [model.Source].
type source struct{ run *frame.Run }

func (s source) Table(ctx context.Context, expected ...string) (*table.Input, error) {
	return s.run.OpenTable(ctx, expected...)
}

func (s source) Text(ctx context.Context) (*table.TextInput, error) { return s.run.OpenText(ctx) }
