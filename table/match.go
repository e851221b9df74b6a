package table

import (
	"fmt"
	"strings"

	"github.com/quarry/quarry/table/internal/message"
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
	exact := map[string]int{}
	folded := map[string]int{}
	for i, column := range in.columns {
		exact[column.Name] = i
		folded[strings.ToLower(column.Name)] = i
	}
	columns := make([]int, len(names))
	for i, name := range names {
		var found bool
		columns[i], found = exact[name]
		if !found {
			columns[i], found = folded[strings.ToLower(name)]
		}
		if !found {
			return nil, fmt.Errorf("%s has no column %q, which is needed; it has %s", in.Report().Description, name, message.Listed(in.input.ColumnNames()))
		}
	}
	return columns, nil
}
