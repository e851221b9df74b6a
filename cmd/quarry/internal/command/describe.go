package command

import (
	"context"
	"math"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/describe"
	"github.com/quarry/quarry/table"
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
	estimated, numeric, incomplete := []string{}, 0, 0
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
	if frame.Record(r, "estimated", estimated); len(estimated) > 0 {
		r.Say("Distinct (to about 1%%) and commonest are estimates for %s.", frame.List(estimated))
	}
	if in.Sparse() && len(columns) == len(chosen) {
		r.Say("Sparse columns are described only if there are from 1 to %d of them.", describe.MaxSparseColumns)
	}
	if err := r.Draw(func(page *report.Page) error { return drawColumns(page, columns) }); err != nil {
		return err
	}
	return r.WriteResult(ctx, table.NewResult(r.Session, describeFields, len(columns), func(i int, row *table.Row) { describeRow(row, columns[i]) }))
}

var describeFields = []table.Field{
	{Name: "column", Kind: table.Text}, {Name: "type", Kind: table.Text},
	{Name: "missing", Kind: table.Int}, {Name: "distinct", Kind: table.Int},
	{Name: "min", Kind: table.Float}, {Name: "mean", Kind: table.Float}, {Name: "deviation", Kind: table.Float}, {Name: "max", Kind: table.Float},
	{Name: "commonest", Kind: table.Text},
}

func describeRow(row *table.Row, c describe.Column) {
	kind := "text"
	if c.Numeric {
		kind = "number"
	}
	row.Text(c.Name).Text(kind).Int(c.Missing).Int(c.Distinct)
	for _, x := range []float64{c.Min, c.Mean, c.Deviation, c.Max} {
		if math.IsNaN(x) {
			row.Missing(table.Float)
		} else {
			row.Float(x)
		}
	}
	if c.Commonest == "" {
		row.Missing(table.Text)
	} else {
		row.Text(c.Commonest)
	}
}
