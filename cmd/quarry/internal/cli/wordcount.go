package cli

import (
	"context"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text"
)

func init() {
	register(command{
		name:    "wordcount",
		group:   texts,
		meaning: "Count the words of a text",
		about: `A word is a run of letters, marks and digits in any script, in lower case; a Han
character is a word alone. The result has word and count, commonest first.`,
		memory:   "nothing has to fit.",
		examples: []string{"quarry wordcount examples/quarry.txt --stop-words --top 5"},
		define:   defineWordCount,
	})
}

func defineWordCount(r *run) func(context.Context) error {
	flags := r.documentFlags()
	flags.unnumbered = true
	return func(ctx context.Context) error {
		documents, err := r.readDocuments(ctx, flags)
		if err != nil {
			return err
		}
		counts, err := text.WordCount(ctx, documents, *flags.words)
		if err != nil {
			return err
		}
		record(r, "words", counts.Total)
		record(r, "distinct", counts.Distinct)
		r.find("Counted %s, of which %s distinct.", count(counts.Total, "word"), countAre(counts.Distinct))
		r.barsOf("The commonest words", "word", "count")
		return r.emitFirst(ctx, func(rows int) table.Result { return countTable("word", counts.Top(rows)) })
	}
}

func countTable(key string, counts mr.Dataset[text.Count]) table.Result {
	return table.Result{
		Fields:  []table.Field{{Name: key, Kind: table.Text}, {Name: "count", Kind: table.Int}},
		Batches: countRows.Apply(counts, mr.None{}),
	}
}

var countRows = mr.Define("counts.rows", func(_ mr.None, counts mr.Flow[text.Count]) mr.Flow[table.Batch] {
	return table.Tabulate(counts, func(_ *mr.Task, c text.Count, row *table.Row) { row.Text(c.Key).Int(c.Value) })
})
