package frame

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/table/column"
)

// FindColumns returns the columns that a flag's value names, or none if it is empty.
func FindColumns(in *table.Input, flag, value string) ([]int, error) {
	if value == "" {
		return nil, nil
	}
	found, err := in.Find(value)
	if err != nil {
		return nil, Usagef("--%s: %w", flag, err)
	}
	return found, nil
}

// FindColumn is FindColumns for a flag that takes one.
func FindColumn(in *table.Input, flag, value string) ([]int, error) {
	found, err := FindColumns(in, flag, value)
	if len(found) > 1 {
		return nil, Usagef("--%s takes one column, and %s names %d", flag, value, len(found))
	}
	return found, err
}

// ChosenColumns returns the columns that --columns and --ignore leave, less those with another role, such as a label.
func (r *Run) ChosenColumns(in *table.Input, taken ...int) ([]int, error) {
	chosen, err := FindColumns(in, "columns", r.Columns)
	if err != nil {
		return nil, err
	}
	ignored, err := FindColumns(in, "ignore", r.Ignore)
	if err != nil {
		return nil, err
	}
	if r.Columns == "" {
		for i, column := range in.Columns() {
			if !column.RowNames {
				chosen = append(chosen, i)
			}
		}
	}
	dropped := make([]bool, len(in.Columns()))
	for _, i := range append(ignored, taken...) {
		dropped[i] = true
	}
	return slices.DeleteFunc(chosen, func(i int) bool { return dropped[i] }), nil
}

// ColumnNames returns the names of the columns at some positions.
func ColumnNames(in *table.Input, columns []int) []string {
	all := in.Columns()
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = all[column].Name
	}
	return names
}

// IDFlag declares --id.
func (r *Run) IDFlag() *string {
	return r.ColumnFlag("id", "the `COLUMN` that names the rows, and is no feature")
}

// ReadNumbers returns the numeric columns for an unsupervised command, and says which it used and left out.
func (r *Run) ReadNumbers(ctx context.Context, in *table.Input, id string) (table.Data, error) {
	if in.Sparse() {
		return in.Read(ctx, table.Request{Sparse: true, Unnumbered: !r.NumberRows})
	}
	taken, err := FindColumn(in, "id", id)
	if err != nil {
		return table.Data{}, err
	}
	for _, i := range taken {
		in.MarkID(i)
	}
	chosen, err := r.ChosenColumns(in, taken...)
	if err != nil {
		return table.Data{}, err
	}
	numeric, other := table.PointColumns(in, chosen, r.Columns != "")
	if len(numeric) == 0 {
		return table.Data{}, errNoNumbers(in)
	}
	r.Say("Used %s: %s.", Count(len(numeric), "column"), List(ColumnNames(in, numeric)))
	if other := r.SayNumericIDs(in, other); len(other) > 0 {
		r.Say("Left out, as not numeric: %s.", List(ColumnNames(in, other)))
	}
	if len(other) > 0 {
		Record(r, "left_out", ColumnNames(in, other))
	}
	Record(r, "columns", ColumnNames(in, numeric))
	return r.readFilled(ctx, in, table.Request{Numbers: numeric, Unnumbered: !r.NumberRows})
}

func errNoNumbers(in *table.Input) error {
	first := in.Columns()[0]
	hint := "quarry describe shows how it was read"
	if i := slices.IndexFunc(in.Columns(), isNumericID); i >= 0 {
		hint = in.Columns()[i].Name + " looks like an id, and is used only if --columns names it"
	} else if len(in.Columns()) == 1 && slices.ContainsFunc(first.Sample, func(cell string) bool { return strings.Contains(cell, " ") }) {
		hint = "if spaces separate its columns, give --delimiter space"
	} else if len(first.Sample) == 1 && first.Name == "c1" {
		hint = "it has only one row, which may be a header with no data below it"
	}
	return fmt.Errorf("%s has no numeric column to use; %s", in.Report().Description, hint)
}

func isNumericID(c table.InputColumn) bool { return c.Numeric && c.Role == column.ID }

// SayNumericIDs names those of some unused columns that are numbers but were taken for ids, and returns the others.
func (r *Run) SayNumericIDs(in *table.Input, unused []int) (others []int) {
	var ids []int
	for _, i := range unused {
		if isNumericID(in.Columns()[i]) {
			ids = append(ids, i)
		} else {
			others = append(others, i)
		}
	}
	if len(ids) > 0 {
		r.Say("Left out, as ids: %s; --columns takes such a column.", List(ColumnNames(in, ids)))
	}
	return others
}
