package text

import (
	"context"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/words"
)

// WordCount counts the words in the text columns of a table.
func WordCount(ctx context.Context, documents table.Data, options words.Options) (*Counts, error) {
	return newCounts(ctx, countWords.Apply(documents.Blocks, options))
}

// wordBatch is how many words are counted at a time: enough to fill the table's batches, few enough to stay in cache.
const wordBatch = 1024

var countWords = mr.Define("wordcount", func(options words.Options, blocks mr.Flow[table.Block]) mr.Flow[Count] {
	return mr.Count(mr.MapBlocks(blocks, func(t *mr.Task, blocks []table.Block, out *mr.Out[string]) error {
		splitter, buffer := words.For(t, options), mr.Scratch[[]string](t)
		defer splitter.Done(t)
		found := (*buffer)[:0]
		for _, block := range blocks {
			for _, column := range block.Text {
				for _, document := range column {
					for piece := range words.Pieces(document) {
						if found = splitter.Append(found, piece); len(found) >= wordBatch {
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
