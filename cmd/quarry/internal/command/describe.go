package command

import (
	"context"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/describe"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/table/column"
)

func init() {
	frame.Register(frame.Command{
		Name:  "describe",
		Group: frame.GroupTools,
		Short: "Show how a table is read, and what each column holds",
		Long: `The result has a row for each column: column, type (number, date or text), missing, distinct,
min, mean, deviation (over n-1), max, commonest, q1, median and q3, and then the role that other
commands give it (number, category, date, text, id or nothing) with the reason. Empty cells, NA and
the like are missing. A cell that is no number among numbers is counted and quoted in a warning.
Distinct, commonest and the quartiles are exact until the columns hold about a million different
values between them. Past that, the summary names the columns for which they are estimates.`,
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
	r.SayFinding("Found %s: %s numeric, and %s with missing values.", frame.Count(len(columns), "column"), humanize.Comma(int64(numeric)), humanize.Comma(int64(incomplete)))
	frame.Record(r, "estimated", estimated)
	if len(estimated) > 0 {
		r.Say("Distinct (to about 1%%) and commonest are estimates for %s.", frame.List(estimated))
	}
	sayDoubts(r, columns)
	if in.Sparse() && len(columns) == len(chosen) {
		r.Say("Sparse columns are described only if there are from 1 to %d of them.", describe.MaxSparseColumns)
	}
	drawColumns(r, columns)
	return r.WriteResult(ctx, describe.Table(r.Session, columns))
}

// sayDoubts tells of sampled quartiles, dates, and cells that other commands would stop at.
func sayDoubts(r *frame.Run, columns []describe.Column) {
	sampled, unreadable := []string{}, []table.ColumnCount{}
	fewest := math.MaxInt
	for _, c := range columns {
		if c.Sampled > 0 {
			sampled, fewest = append(sampled, c.Name), min(fewest, c.Sampled)
		}
		order := c.Verdict.Notation.Dates
		if c.Verdict.Doubt != nil {
			r.Warn(fmt.Sprintf("column %s: %v", c.Name, c.Verdict.Doubt))
		} else if order != "" && c.Count > 0 {
			r.Say("Column %s runs from %s to %s.", c.Name, column.FormatDate(c.Min, order), column.FormatDate(c.Max, order))
		}
		if c.Unreadable > 0 {
			unreadable = append(unreadable, table.ColumnCount{Column: c.Name, Cells: c.Unreadable})
			r.Warn(fmt.Sprintf("column %s has %s that cannot be read as a %s, such as %.40q; other commands stop there, unless --na names it or --skip-bad-rows is given",
				c.Name, frame.Count(c.Unreadable, "cell"), c.Verdict.Role, c.Examples))
		}
	}
	frame.Record(r, "unreadable", unreadable)
	frame.Record(r, "approximate_quartiles", sampled)
	if len(sampled) > 0 {
		// The rank of a sample's median has a standard error of 1/(2√n).
		r.Say("Quartiles are approximate, to about %.1f%% of the rows, for %s.", 100/math.Sqrt(float64(fewest)), frame.List(sampled))
	}
}
