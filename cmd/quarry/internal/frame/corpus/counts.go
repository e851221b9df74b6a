package corpus

import (
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text"
)

func CountTable(key string, counts mr.Dataset[text.Count]) table.Result {
	return table.Result{
		Fields:  []table.Field{{Name: key, Kind: table.Text}, {Name: "count", Kind: table.Int}},
		Batches: countRows.Apply(counts, mr.None{}),
	}
}

var countRows = mr.Define("counts.rows", func(_ mr.None, counts mr.Flow[text.Count]) mr.Flow[table.Batch] {
	return table.Tabulate(counts, func(_ *mr.Task, c text.Count, row *table.Row) { row.Text(c.Key).Int(c.Value) })
})
