package describe

import (
	"cmp"
	"math"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/table/column"
)

// Table returns a row for each column. What is not known of it is missing.
func Table(session *mr.Session, columns []Column) table.Result {
	return table.NewResult(session, tableFields, len(columns), func(i int, row *table.Row) { columns[i].fill(row) })
}

var tableFields = []table.Field{
	{Name: "column", Kind: table.Text}, {Name: "type", Kind: table.Text},
	{Name: "missing", Kind: table.Int}, {Name: "distinct", Kind: table.Int},
	{Name: "min", Kind: table.Float}, {Name: "mean", Kind: table.Float}, {Name: "deviation", Kind: table.Float}, {Name: "max", Kind: table.Float},
	{Name: "commonest", Kind: table.Text},
	{Name: "q1", Kind: table.Float}, {Name: "median", Kind: table.Float}, {Name: "q3", Kind: table.Float},
	{Name: "role", Kind: table.Text}, {Name: "reason", Kind: table.Text},
}

func (c *Column) fill(row *table.Row) {
	kind := "text"
	if c.Verdict.Role == column.Date {
		kind = "date"
	} else if c.Numeric {
		kind = "number"
	}
	row.Text(c.Name).Text(kind).Int(c.Missing).Int(c.Distinct)
	addNumbers(row, c.Min, c.Mean, c.Deviation, c.Max)
	addText(row, c.Commonest)
	addNumbers(row, c.Q1, c.Median, c.Q3)
	addText(row, cmp.Or(string(c.Verdict.Role), kind), c.Verdict.Reason)
}

func addNumbers(row *table.Row, values ...float64) {
	for _, x := range values {
		if math.IsNaN(x) {
			row.Missing(table.Float)
		} else {
			row.Float(x)
		}
	}
}

func addText(row *table.Row, cells ...string) {
	for _, cell := range cells {
		if cell == "" {
			row.Missing(table.Text)
		} else {
			row.Text(cell)
		}
	}
}
