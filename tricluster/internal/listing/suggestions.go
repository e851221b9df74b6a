package listing

import (
	"context"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster/internal/relation"
	"github.com/quarry/quarry/tricluster/internal/setstore"
	"github.com/quarry/quarry/tricluster/internal/suggest"
)

// Suggestions returns a table of cells, each with its score and the sets of its box. Columns names the axes.
func Suggestions(ctx context.Context, r *relation.Relation, sets *setstore.Primes, found []suggest.Suggestion, columns []string) (result table.Result, _ error) {
	var p suggestionsParams
	rows := make([]Row, len(found))
	for i, s := range found {
		rows[i] = Row{Box: s.Box, rank: uint64(i)}
		p.cells, p.scores = append(p.cells, s.Cell...), append(p.scores, s.Score)
	}
	cached := mr.FromSlice(r.Session, rows)
	r.OnRelease(cached.Release)
	l, err := New(ctx, r, sets, cached.Dataset, len(rows))
	if err != nil {
		return result, err
	}
	p.Legend = l.Legend
	added := []table.Field{{Name: "score", Kind: table.Float}}
	for axis := range columns {
		added = append(added, table.Field{Name: SetName(axis, len(columns)), Kind: table.TextList})
	}
	for _, name := range columns {
		if slices.ContainsFunc(added, func(f table.Field) bool { return f.Name == name }) {
			name = "input_" + name
		}
		result.Fields = append(result.Fields, table.Field{Name: name})
	}
	result.Fields = append(result.Fields, added...)
	result.Batches = suggestionsJob.Apply(l.Rows, p)
	return result, nil
}

type suggestionsParams struct {
	Legend
	cells  []uint32
	scores []float64
}

// suggestionsJob names suggestions.
//
//	in:  the box of each, whose rank is its place in the parameters
//	out: the table's rows
var suggestionsJob = mr.Define("tricluster.suggestions", func(p suggestionsParams, in mr.Flow[Row]) mr.Flow[table.Batch] {
	return table.Tabulate(in, func(t *mr.Task, r Row, cells *table.Row) {
		decoder, arity := p.Decoder(t), r.Box.Arity()
		for _, name := range decoder.Tuple(p.cells[int(r.rank)*arity:][:arity]) {
			cells.Text(name)
		}
		cells.Float(p.scores[r.rank])
		for axis, id := range r.Box.Sets() {
			cells.List(decoder.Set(axis, id))
		}
	})
})
