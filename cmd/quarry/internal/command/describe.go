package command

import (
	"context"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/describe"
)

func init() {
	frame.Register(frame.Command{
		Name:  "describe",
		Group: frame.GroupTools,
		Short: "Show how a table is read, and what each column holds",
		Long: `The result has a row for each column: column, type (number or text), missing, distinct,
min, mean, deviation (over n-1), max and commonest. Empty cells, NA and the like are missing.
Distinct and commonest are exact until the columns hold about a million different values
between them. Past that, the summary names the columns for which they are estimates.`,
		Memory:   "nothing has to fit.",
		Examples: []string{"quarry describe examples/stones.csv"},
		Define: func(r *frame.Run) func(context.Context) error {
			return func(ctx context.Context) error { return describeTable(ctx, r) }
		},
	})
}

func describeTable(ctx context.Context, r *frame.Run) error {
	in, err := r.OpenTable(ctx)
	if err != nil {
		return err
	}
	chosen, err := r.ChosenColumns(in)
	if err != nil {
		return err
	}
	columns, err := describe.Input(ctx, in, chosen)
	if err != nil {
		return err
	}
	read := in.Report()
	frame.Record(r, "format", in.Format())
	frame.Record(r, "layout", read.Description)
	frame.Record(r, "files", in.Files())
	frame.Record(r, "notes", append([]string{}, read.Notes...))
	frame.Record(r, "columns", frame.ColumnNames(in, chosen))
	estimated := []string{}
	var numeric, incomplete int
	for _, c := range columns {
		if c.Numeric {
			numeric++
		}
		if c.Missing > 0 {
			incomplete++
		}
		if c.Estimated {
			estimated = append(estimated, c.Name)
		}
	}
	r.SayFinding("Found %s: %d numeric, and %d with missing values.", frame.Count(len(columns), "column"), numeric, incomplete)
	frame.Record(r, "estimated", estimated)
	if len(estimated) > 0 {
		r.Say("Distinct (to about 1%%) and commonest are estimates for %s.", frame.List(estimated))
	}
	if in.Sparse() && len(columns) == len(chosen) {
		r.Say("Sparse columns are described only if there are from 1 to %d of them.", describe.MaxSparseColumns)
	}
	if err := r.Draw(func(page *report.Page) error { return drawColumns(page, columns) }); err != nil {
		return err
	}
	return r.WriteResult(ctx, describe.Table(r.Session, columns))
}
