package command

import (
	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/describe"
)

// drawColumns adds the shares of missing and of distinct values.
func drawColumns(page *report.Page, columns []describe.Column) error {
	missing, distinct := report.Bars{Percent: true}, report.Bars{Percent: true}
	add := func(bars *report.Bars, name string, part, whole int64) {
		if part > 0 {
			bars.Labels = append(bars.Labels, name)
			bars.Values = append(bars.Values, float64(part)/float64(whole))
		}
	}
	for _, c := range columns {
		add(&missing, c.Name, c.Missing, c.Count+c.Missing)
		add(&distinct, c.Name, c.Distinct, c.Count)
	}
	if len(missing.Values) > 0 {
		page.Add("Missing values", "Their share of the rows, in the columns that have any.", missing)
	}
	page.Add("Distinct values", "Their share of each column's values. Categories have few, and identifiers nearly 100%.", distinct)
	return nil
}
