package text

import (
	"bytes"
	"context"
	"slices"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// Table gives the first n of [Counts.Top] as the key and count. The key's column is named "word", or after the log's field.
func (c *Counts) Table(n int) table.Result {
	return table.Result{
		Fields:  []table.Field{{Name: c.keyName, Kind: table.Text}, {Name: "count", Kind: table.Int}},
		Batches: countRows.Apply(c.Top(n), mr.None{}),
	}
}

var countRows = mr.Define("counts.rows", func(_ mr.None, counts mr.Flow[Count]) mr.Flow[table.Batch] {
	return table.Tabulate(counts, func(_ *mr.Task, c Count, row *table.Row) { row.Text(c.Key).Int(c.Value) })
})

// Table gives the first n of [Index.ByWord] as word and documents.
func (x *Index) Table(n int, names DocumentNames) table.Result {
	return table.Result{
		Fields:  []table.Field{{Name: "word", Kind: table.Text}, {Name: "documents", Kind: table.TextList}},
		Batches: termRows.Apply(x.ByWord(n), names),
	}
}

var termRows = mr.Define("index.rows", func(names DocumentNames, terms mr.Flow[Term]) mr.Flow[table.Batch] {
	return table.Tabulate(terms, func(t *mr.Task, term Term, row *table.Row) {
		ids := mr.Scratch[[]string](t)
		*ids = names.AppendIDs((*ids)[:0], term.Documents...)
		row.Text(term.Word).List(*ids)
	})
})

// snippetBatch is how many snippets are made in one pass over the index's text.
var snippetBatch = threshold.Size{Normal: 1 << 15, Tiny: 2}

// Table gives the hits as document, score and snippet. The session holds the rows until it closes.
func (r *Ranking) Table(ctx context.Context, session *mr.Session) (table.Result, error) {
	rows, err := mr.FromPartitions(ctx, session, func(yield func([]table.Batch, error) bool) {
		for hits := range slices.Chunk(r.Hits, snippetBatch.Get()) {
			batch, err := r.batchOf(hits)
			if !yield([]table.Batch{batch}, err) {
				return
			}
		}
	})
	fields := []table.Field{{Name: "document", Kind: table.Text}, {Name: "score", Kind: table.Float}, {Name: "snippet", Kind: table.Text}}
	return table.Result{Fields: fields, Batches: rows.Dataset}, err
}

func (r *Ranking) batchOf(hits []Hit) (table.Batch, error) {
	rows := make([]int64, len(hits))
	scores := make([]float64, len(hits))
	for i, hit := range hits {
		rows[i], scores[i] = hit.Row, hit.Score
	}
	snippets, err := r.Snippets(hits)
	columns := []table.Column{{Text: r.index.Names.AppendIDs(nil, rows...)}, {Floats: scores}, {Text: snippets}}
	return table.Batch{Len: len(hits), Columns: columns}, err
}

// MatchTable gives a result of [Grep] as file, line and text, without the CR of a CRLF.
// The chunks must have been numbered, and files names their files.
func MatchTable(matches mr.Dataset[Matches], files []string) table.Result {
	return table.Result{
		Fields:  []table.Field{{Name: "file", Kind: table.Text}, {Name: "line", Kind: table.Int}, {Name: "text", Kind: table.Text}},
		Batches: matchRows.Apply(matches, files),
	}
}

var matchRows = mr.Define("grep.rows", func(files []string, matches mr.Flow[Matches]) mr.Flow[table.Batch] {
	type match struct {
		file   int
		number int64
		line   string
	}
	each := mr.FlatMap(matches, func(m Matches, out *mr.Out[match]) {
		for number, line := range m.Lines() {
			out.Emit(match{m.File, number, string(bytes.TrimSuffix(line, []byte{'\r'}))})
		}
	})
	return table.Tabulate(each, func(_ *mr.Task, m match, row *table.Row) { row.Text(files[m.file]).Int(m.number).Text(m.line) })
})
