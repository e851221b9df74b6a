package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
)

// A Report says how an input was read.
type Report struct {
	// Description names the files and their format.
	Description string
	// Notes say what was assumed or left out, and Warnings what is in doubt.
	Notes, Warnings []string
	// Rows were used, and Skipped were left out as missing or bad.
	Rows, Skipped int64
	// Incomplete counts those of the skipped rows that lack a value, and Lost counts such cells by column.
	Incomplete int64
	Lost       []ColumnCount
	// Filled and Blank count the missing numbers and text cells of [Request.Optional] in the rows that were used.
	Filled, Blank []ColumnCount
}

func (o *opened) report() Report {
	r := Report{Description: o.describe(), Notes: slices.Clone(o.input.Notes), Warnings: slices.Clone(o.input.Warnings)}
	for _, reading := range o.readings {
		count := func(c format.Counter) int64 { return o.input.Session.Counter(c.Name(reading)) }
		incomplete := o.input.Session.StageCounter(format.IncompleteRows.Name(reading))
		missing := count(format.MissingRows) + incomplete
		bad := count(format.BadRows)
		r.Rows = count(format.UsedRows) - incomplete
		r.Skipped = missing + bad
		if r.Rows+r.Skipped == 0 {
			continue
		}
		if missing > 0 {
			r.Notes = append(r.Notes, "left out "+message.Counted(missing, "row")+" with a missing value")
		}
		if bad > 0 {
			r.Notes = append(r.Notes, "left out "+message.Counted(bad, "bad row"))
		}
		if n := count(format.CommentLines); n > 0 {
			r.Notes = append(r.Notes, "skipped "+message.Counted(n, "comment")+" among the rows")
		}
		if n := count(format.HeaderRows); n > 0 {
			r.Notes = append(r.Notes, "skipped "+message.Counted(n, "row")+" in which the header recurs")
		}
		if n := count(format.OmittedTotals); n > 0 {
			r.Notes = append(r.Notes, "left out the last row of "+message.Counted(n, "file")+", which is labelled as a total; --last-row data keeps it")
		}
		if count(format.TotalRows) > 0 {
			r.Warnings = append(r.Warnings, o.input.Name()+": the last row says Total but is not the sum of the others, so it was read as data; --last-row total leaves it out")
		}
		if n := count(format.WeightedRows); n > 0 {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s: the weights in braces after %s are not used", o.input.Name(), message.Counted(n, "row")))
		}
		if n := count(format.NewKeyRows); n > 0 {
			r.Warnings = append(r.Warnings, fmt.Sprintf(
				"%s: left out the keys of %s that the first rows do not have; to read them, put such a row first", o.input.Name(), message.Counted(n, "row")))
		}
		break
	}
	return r
}

func (o *opened) describe() string {
	parts := []string{o.input.Layout}
	for _, f := range o.input.Source.Files {
		for _, part := range []string{f.Compression, f.Encoding} {
			if part != "" && !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
		}
	}
	return fmt.Sprintf("%s (%s)", o.input.Name(), strings.Join(parts, ", "))
}

// Report says how the table was read. Its counts are of the first Read whose rows a job has used.
func (in *Input) Report() Report {
	r := in.report()
	in.reportMissing(&r)
	numbers := slices.ContainsFunc(in.requests, func(r Request) bool { return len(r.Numbers) > 0 })
	onlyIDs := len(in.requests) > 0 && !numbers && !in.requests[0].KeepMissing
	if onlyIDs && slices.ContainsFunc(in.requests[0].Text, func(column int) bool { return slices.Contains(in.input.IDColumns, column) }) {
		r.Warnings = append(r.Warnings, in.input.IDWarning)
	}
	var commas []string
	for _, c := range in.columns {
		if c.MixedUnits != "" && !onlyIDs {
			r.Warnings = append(r.Warnings, fmt.Sprintf(
				"column %q is text, but would be numeric if it kept to one unit, which %s does not", c.Name, message.Excerpt(c.MixedUnits)))
		}
		if c.Numeric && c.Notation.Comma && !c.Notation.Guessed && !onlyIDs {
			commas = append(commas, c.Name)
		}
	}
	if len(commas) > 0 && in.options.Decimal == "" {
		r.Notes = append(r.Notes, "read decimal commas in "+message.Listed(commas))
	}
	return r
}
