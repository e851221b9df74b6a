package text

import (
	"context"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/words"
)

// WordCount counts the words in the text columns of a table.
func WordCount(ctx context.Context, documents table.Data, options words.Options) (*Counts, error) {
	return newCounts(ctx, "word", countWords.Apply(documents.Blocks, options))
}

// wordBatch is how many words are counted at a time: enough to fill the table's batches, few enough to stay in cache.
var wordBatch = threshold.Size{Normal: 1024, Tiny: 8}

// countWords maps each document to its words, which mr.Count combines in each task and adds up by word.
var countWords = mr.Define("wordcount", func(options words.Options, blocks mr.Flow[table.Block]) mr.Flow[Count] {
	batchWords := wordBatch.Get()
	return mr.Count(mr.MapBlocks(blocks, func(t *mr.Task, blocks []table.Block, out *mr.Out[string]) error {
		splitter := words.For(t, options)
		buffer := mr.Scratch[[]string](t)
		defer splitter.Done(t)
		found := (*buffer)[:0]
		for _, block := range blocks {
			for _, column := range block.Text {
				for _, document := range column {
					for part := range words.Pieces(document) {
						found = splitter.Append(found, part)
						if len(found) >= batchWords {
							out.EmitBlock(found)
							found = found[:0]
						}
					}
				}
			}
		}
		out.EmitBlock(found)
		*buffer = found
		return nil
	}))
})
