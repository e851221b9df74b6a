package cli

import (
	"context"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text"
)

func init() {
	register(command{
		name:    "index",
		group:   texts,
		meaning: "List the documents that hold each word, or save an index to search",
		about: `The result has word and documents, by word. A document's id is its line or row
number, FILE:NUMBER when there are several files, or the file's name with --per-file.

--model saves an index for quarry search, and then no rows print unless -o or --top
asks for them. The index holds a copy of the text, for snippets, so the inputs may
move or change; --no-snippets leaves the copy out.`,
		memory: "the longest document; to print rows, the ids of one word.",
		examples: []string{
			"quarry index examples/quarry.txt --top 5",
			"quarry index examples/quarry.txt --stem --model quarry.index",
		},
		define: defineIndex,
	})
}

func defineIndex(r *run) func(context.Context) error {
	flags := r.documentFlags()
	saved := r.outputFlag("model", "save the index, for quarry search, to `FILE`")
	noSnippets := r.flags.Bool("no-snippets", false, "save no copy of the text: a far smaller index, without snippets")
	return func(ctx context.Context) error {
		documents, err := r.readDocuments(ctx, flags)
		if err != nil {
			return err
		}
		index, err := text.BuildIndex(ctx, documents, *flags.words)
		if err != nil {
			return err
		}
		record(r, "documents", index.Documents)
		record(r, "terms", index.Terms)
		record(r, "postings", index.Postings)
		r.find("Indexed %s: %s and %s.", count(index.Documents, "document"), count(index.Terms, "term"), count(index.Postings, "posting"))
		var names text.DocumentNames
		if files := flags.input.Files(); flags.perFile {
			names = text.DocumentNames{Files: files, PerFile: true}
		} else if len(files) > 1 {
			names = text.DocumentNames{Files: files, FirstRows: flags.input.FirstRows()}
		}
		if saved.wanted() {
			if err := index.Save(ctx, saved, text.SaveOptions{Names: names, NoText: *noSnippets}); err != nil {
				return err
			}
			r.say("Saved the index to %s.", saved.path)
			if !r.given("output") && !r.given("top") && !r.given("output-format") {
				return nil
			}
		}
		fields := []table.Field{{Name: "word", Kind: table.Text}, {Name: "documents", Kind: table.TextList}}
		return r.emitFirst(ctx, func(rows int) table.Result {
			return table.Result{Fields: fields, Batches: termRows.Apply(index.ByWord(rows), names)}
		})
	}
}

var termRows = mr.Define("index.rows", func(names text.DocumentNames, terms mr.Flow[text.Term]) mr.Flow[table.Batch] {
	return table.Tabulate(terms, func(t *mr.Task, term text.Term, row *table.Row) {
		ids := mr.Scratch[[]string](t)
		*ids = names.AppendIDs((*ids)[:0], term.Documents...)
		row.Text(term.Word).List(*ids)
	})
})
