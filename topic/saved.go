package topic

import (
	"context"

	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// Saved is a model as a file holds it: with what a document was, so that new ones are read alike.
type Saved struct {
	Model
	// Table is set if the documents were a table's cells, or its pairs. Otherwise they were plain text.
	Table bool `json:"table"`
	// PerFile is set if each file of plain text was a document, and not each line.
	PerFile bool `json:"per_file"`
}

// ReadRows implements [model.Model].
func (m *Saved) ReadRows(ctx context.Context, source model.Source) (table.Data, error) {
	if !m.Table {
		return m.readPlainText(ctx, source)
	}
	in, err := source.Table(ctx, m.Columns...)
	if err != nil {
		return table.Data{}, err
	}
	columns, err := in.Match(m.Columns)
	if err != nil {
		return table.Data{}, err
	}
	return in.Read(ctx, table.Request{Text: columns, KeepMissing: !m.Pairs, Original: !m.Pairs, Unnumbered: true})
}

func (m *Saved) readPlainText(ctx context.Context, source model.Source) (table.Data, error) {
	in, err := source.Text(ctx)
	if err != nil {
		return table.Data{}, err
	}
	data, err := in.Documents(ctx, table.DocumentOptions{PerFile: m.PerFile})
	if err != nil {
		return table.Data{}, err
	}
	data.Original = []table.Field{{Name: "document", Kind: table.Int}, {Name: "text", Kind: table.Text}}
	if m.PerFile {
		data.Original = data.Original[:1]
	}
	data.Blocks = addOriginalColumns.Apply(data.Blocks, len(data.Original))
	return data, nil
}

// Apply implements [model.Model].
func (m *Saved) Apply(_ context.Context, rows table.Data) (table.Result, error) {
	return m.Predict(rows)
}

// addOriginalColumns gives plain text the columns that a result repeats: the document's number and its text.
var addOriginalColumns = mr.Define("topics.original", func(columns int, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.Map(blocks, func(b table.Block) table.Block {
		numbers := make([]int64, b.Len)
		for i := range numbers {
			numbers[i] = b.Row(i)
		}
		b.Original = []table.Column{{Ints: numbers}, {Text: b.Text[0]}}[:columns]
		return b
	})
})
