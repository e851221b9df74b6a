package table

import (
	"fmt"
	"strings"
)

// NumericColumns returns the indices in Columns of those that hold numbers, row names aside.
func (in *Input) NumericColumns() (numeric []int) {
	for i, column := range in.columns {
		if column.Numeric && !column.RowNames {
			numeric = append(numeric, i)
		}
	}
	return numeric
}

// Match returns the indices in Columns of the columns that a model or another table used.
// Letter case is ignored where no name matches exactly. Unlike [Input.Find], it takes only names.
func (in *Input) Match(names []string) ([]int, error) {
	exact, folded := map[string]int{}, map[string]int{}
	for i, column := range in.columns {
		exact[column.Name], folded[strings.ToLower(column.Name)] = i, i
	}
	columns := make([]int, len(names))
	for i, name := range names {
		var found bool
		if columns[i], found = exact[name]; !found {
			columns[i], found = folded[strings.ToLower(name)]
		}
		if !found {
			return nil, fmt.Errorf("%s has no column %q, which is needed; it has %s", in.Report().Description, name, listed(in.columnNames()))
		}
	}
	return columns, nil
}
