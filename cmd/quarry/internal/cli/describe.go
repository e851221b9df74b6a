package cli

import (
	"context"
	"math"

	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/describe"
	"github.com/quarry/quarry/table"
)

func init() {
	register(command{
		name:    "describe",
		group:   tools,
		meaning: "Show how a table is read, and what each column holds",
		about: `The result has a row for each column: column, type (number or text), missing, distinct,
min, mean, deviation (over n-1), max and commonest. Empty cells, NA and the like are missing.
Distinct and commonest are exact until the columns hold about a million different values
between them. Past that, the summary names the columns for which they are estimates.`,
		memory:   "nothing has to fit.",
		examples: []string{"quarry describe examples/stones.csv"},
		define:   func(r *run) func(context.Context) error { return r.describe },
	})
}

func (r *run) describe(ctx context.Context) error {
	in, err := r.openTable(ctx)
	if err != nil {
		return err
	}
	chosen, err := r.chosenColumns(in)
	if err != nil {
		return err
	}
	columns, err := describe.Input(ctx, in, chosen)
	if err != nil {
		return err
	}
	read := in.Report()
	record(r, "format", in.Format())
	record(r, "layout", read.Description)
	record(r, "files", in.Files())
	record(r, "notes", append([]string{}, read.Notes...))
	record(r, "columns", columnNames(in, chosen))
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
	r.find("Found %s: %d numeric, and %d with missing values.", count(len(columns), "column"), numeric, incomplete)
	if record(r, "estimated", estimated); len(estimated) > 0 {
		r.say("Distinct (to about 1%%) and commonest are estimates for %s.", listed(estimated))
	}
	if in.Sparse() && len(columns) == len(chosen) {
		r.say("Sparse columns are described only if there are from 1 to %d of them.", describe.MaxSparseColumns)
	}
	if err := r.illustrate(func(page *report.Page) error { return drawColumns(page, columns) }); err != nil {
		return err
	}
	return r.emit(ctx, table.NewResult(r.session, describeFields, len(columns), func(i int, row *table.Row) { describeRow(row, columns[i]) }))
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
