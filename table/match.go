package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quarry/quarry/table/column"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
)

// NumericColumns returns the indices in Columns of those that hold numbers, ids and row names aside.
func (in *Input) NumericColumns() (numeric []int) {
	for i, c := range in.columns {
		if c.Role == column.Number {
			numeric = append(numeric, i)
		}
	}
	return numeric
}

// Match returns the indices in Columns of the columns that a model or another table used.
// Letter case is ignored where no name matches exactly. Unlike [Input.Find], it takes only names.
func (in *Input) Match(names []string) ([]int, error) {
	columns := in.positionsOf(names)
	if k := slices.Index(columns, -1); k >= 0 {
		return nil, fmt.Errorf("%s has no column %q, which is needed; it has %s", in.Report().Description, names[k], message.Listed(in.input.ColumnNames()))
	}
	return columns, nil
}

// positionsOf gives -1 for a name that no column has. Repeated names match in their order, with or without a suffix.
func (in *Input) positionsOf(names []string) []int {
	positions := format.MatchNames(names, in.input.ColumnNames())
	for k, name := range names {
		if positions[k] < 0 {
			positions[k] = slices.IndexFunc(in.columns, func(c InputColumn) bool { return strings.EqualFold(c.Name, name) })
		}
	}
	return positions
}
