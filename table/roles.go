package table

import (
	"context"
	"errors"
	"slices"

	"github.com/quarry/quarry/table/column"
	"github.com/quarry/quarry/table/internal/format"
)

// decideRoles has package column judge what the format has found.
func (in *Input) decideRoles(ctx context.Context) error {
	found := in.input.Columns
	candidates := make([]column.Candidate, len(found))
	for i, c := range found {
		if c.Evidence.Len() == 0 { // The format declares its types.
			c.Evidence, c.Numbers = column.EvidenceOf(c.Sample), c.Numeric
		}
		candidates[i] = column.Candidate{
			Name: c.Name, Cells: c.Sample, Evidence: c.Evidence, Typed: c.Typed, RowNames: c.RowNames,
			Numbers: c.Numbers, NotNumbers: !c.Numeric && c.Evidence.Numeric(),
		}
	}
	options := column.Options{Decimal: in.options.Decimal, Dates: in.options.Dates, Markers: in.options.Markers, Semicolons: in.input.Semicolons}
	verdicts := column.Decide(candidates, options)
	if changed, err := in.sampleLateColumns(ctx, candidates, verdicts); err != nil {
		return err
	} else if changed {
		verdicts = column.Decide(candidates, options)
	}
	names := distinctNames(in.input.ColumnNames())
	in.columns = make([]InputColumn, len(found))
	for i, v := range verdicts {
		sample := candidates[i].Cells
		if v.Numeric {
			sample = sample[:min(len(sample), format.NumericSample)]
		}
		if found[i].Kind == format.Numeral && (v.Doubt != nil || !v.Numeric) {
			found[i].Kind = format.Text
		}
		in.columns[i] = InputColumn{Name: names[i], Verdict: v, RowNames: found[i].RowNames, Sample: sample, Incomplete: candidates[i].Evidence.Missing > 0}
	}
	return nil
}

// sampleLateColumns looks through the whole table for the columns that have no value in the first rows.
func (in *Input) sampleLateColumns(ctx context.Context, candidates []column.Candidate, verdicts []column.Verdict) (changed bool, err error) {
	var late []int
	in.columns = make([]InputColumn, len(verdicts))
	for i, v := range verdicts {
		in.columns[i] = InputColumn{Name: candidates[i].Name, Verdict: v}
		if v.Role == column.Nothing && !in.input.Columns[i].Empty {
			late = append(late, i)
		}
	}
	if late == nil {
		return false, nil
	}
	cells, err := in.firstCells(ctx, late, cellSearch{Limit: format.SampleRows})
	if err != nil { // Reading will report the fault, if it is in a column that matters.
		return false, context.Cause(ctx)
	}
	for k, i := range late {
		if len(cells[k]) > 0 {
			candidates[i].Cells, candidates[i].Evidence = cells[k], column.EvidenceOf(append(cells[k], ""))
			changed = true
		}
	}
	return changed, nil
}

// distinctNames gives a repeated name the suffix that it has in a result, as in x and x_2.
func distinctNames(names []string) []string {
	fields := make([]Field, len(names))
	for i, name := range names {
		fields[i].Name = name
	}
	seen := make(map[string]bool, len(names))
	for i, field := range distinctFields(fields) {
		if seen[names[i]] {
			names[i] = field.Name
		}
		seen[names[i]] = true
	}
	return names
}

// MarkID makes a column an id, whatever it looks like. A result that repeats it has its cells as they were written.
func (in *Input) MarkID(i int) {
	in.columns[i].Role, in.columns[i].Reason = column.ID, "it was given as the id"
	if c := &in.input.Columns[i]; c.Kind == format.Numeral {
		c.Kind = format.Text
	}
	if !slices.Contains(in.markedIDs, i) {
		in.markedIDs = append(in.markedIDs, i)
	}
}

// schemaOf records how a request's columns are read, and which are ids.
func (in *Input) schemaOf(request Request) (schema column.Schema) {
	add := func(columns []int, role func(*InputColumn) column.Role) {
		for _, i := range columns {
			c := &in.columns[i]
			schema = append(schema, column.Spec{Name: c.Name, Role: role(c), Notation: c.Notation})
		}
	}
	add(request.Numbers, func(c *InputColumn) column.Role {
		if c.Role == column.Date {
			return column.Date
		}
		return column.Number
	})
	add(slices.Concat(request.Text, request.Labels), func(*InputColumn) column.Role { return column.Category })
	add(in.markedIDs, func(*InputColumn) column.Role { return column.ID })
	return schema
}

var (
	errNotDates  = errors.New("it holds numbers, and the model learnt from dates")
	errFractions = errors.New("the model learnt from percentages, and here a number such as 0.4 could be 40% or 0.4%; write the % sign")
)

// Adopt makes the input read its columns as those of the same names in a schema were read: with their decimal
// marks, units, dates and markers. What its own cells or options settle stays. Columns that it lacks are passed over.
func (in *Input) Adopt(schema column.Schema) {
	names := make([]string, len(schema))
	for k, spec := range schema {
		names[k] = spec.Name
	}
	positions := in.positionsOf(names)
	otherMark := false
	for k, i := range positions {
		otherMark = otherMark || i >= 0 && in.columns[i].Contradicts(schema[k])
	}
	for k, i := range positions {
		switch {
		case i < 0:
		case schema[k].Role == column.ID:
			in.MarkID(i)
		case schema[k].Role == column.Date && in.columns[i].Numeric:
			in.columns[i].Doubt = errNotDates
		case schema[k].Unit == "%" && in.columns[i].MayBeFractions(in.columns[i].Sample):
			in.columns[i].Doubt = errFractions
		default:
			in.columns[i].Adopt(schema[k], otherMark)
		}
	}
}

// shareSpelling makes a pair of id columns spell whole numbers alike. A program writes 1.0 in the one that has blanks.
func shareSpelling(styles []column.Notation, text []int) {
	if len(text) != 2 {
		return
	}
	a, b := &styles[text[0]].Spelling, &styles[text[1]].Spelling
	if a.Whole && b.PointZero || a.PointZero && b.Whole {
		*a, *b = column.Spelling{Whole: true}, column.Spelling{Whole: true}
	}
}
