// Package model holds what all models share: the [Model] interface, the statistics of a fit,
// and the file that holds a model, an index or an online state. Package catalog, below this
// one, loads a model whose kind is not known beforehand.
//
// A file has a kind and named sections. It is versioned, and checksummed page by page,
// so a large one can be read in part and a damaged one is refused.
// docs/saved-formats.md gives the layout.
package model

import (
	"context"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A Model is what a method has learnt, in a form that can be saved and applied to new rows.
type Model interface {
	Validator
	// ReadRows reads new rows as the model's own were read. It finds their columns by name, and keeps
	// the original columns and the incomplete rows, so that the result has a row for each of the input's.
	ReadRows(ctx context.Context, source Source) (table.Data, error)
	// Apply returns the rows' original columns, if they have any, followed by the model's answers.
	Apply(ctx context.Context, rows table.Data) (table.Result, error)
}

// Predict reads the rows of a source and applies a model to them.
func Predict(ctx context.Context, m Model, source Source) (table.Result, error) {
	rows, err := m.ReadRows(ctx, source)
	if err != nil {
		return table.Result{}, err
	}
	return m.Apply(ctx, rows)
}

// A Source is an input that has not been opened, since only a model knows whether it needs a table or plain text.
type Source interface {
	// Table opens the input as a table. The names of the expected columns help to recognise a header.
	Table(ctx context.Context, expected ...string) (*table.Input, error)
	// Text opens the input as plain text.
	Text(ctx context.Context) (*table.TextInput, error)
}

// Files is a [Source] of files.
type Files struct {
	Session *mr.Session
	Paths   []string
	Options table.Options
}

// Table implements [Source].
func (f Files) Table(ctx context.Context, expected ...string) (*table.Input, error) {
	f.Options.Named = slices.Concat(f.Options.Named, expected)
	return table.Open(ctx, f.Session, f.Paths, f.Options)
}

// Text implements [Source].
func (f Files) Text(ctx context.Context) (*table.TextInput, error) {
	return table.OpenText(ctx, f.Session, f.Paths, f.Options)
}
