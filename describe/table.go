package describe

import (
	"math"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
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
}

func (c *Column) fill(row *table.Row) {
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
