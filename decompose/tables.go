package decompose

import (
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// MaxNamedWidth is the most sparse columns that are worth naming, since a projection keeps their names.
const MaxNamedWidth = 1 << 20

// Table returns each component's number from 1, its variance, its ratio and its loadings.
func (p *PCAResult) Table(session *mr.Session) table.Result {
	fields := []table.Field{{Name: "component", Kind: table.Int}, {Name: "variance", Kind: table.Float}, {Name: "ratio", Kind: table.Float}}
	fields = append(fields, table.NumberFields(p.Columns, len(p.Mean))...)
	return table.NewResult(session, fields, len(p.Loadings), func(i int, row *table.Row) {
		row.Int(int64(i+1)).Float(p.Variances[i], p.Ratios[i]).Float(p.Loadings[i]...)
	})
}

// Table returns each component's number from 1, and its weights.
func (r *ICAResult) Table(session *mr.Session) table.Result {
	fields := []table.Field{{Name: "component", Kind: table.Int}}
	fields = append(fields, table.NumberFields(r.Columns, len(r.Mean))...)
	return table.NewResult(session, fields, r.K(), func(i int, row *table.Row) {
		row.Int(int64(i + 1)).Float(r.Row(i)...)
	})
}
