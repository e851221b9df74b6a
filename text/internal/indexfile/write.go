package indexfile

import (
	"context"
	"encoding/binary"
	"io"

	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/internal/postings"
)

// WritePostings writes the documents' lengths and the terms. The lists are in order of hash, term and document.
func WritePostings(ctx context.Context, w *model.Writer, lists mr.Dataset[postings.List]) error {
	if err := writeLengths(ctx, w.Section(lengthsSection), lists); err != nil {
		return err
	}
	return writeBlocks(ctx, w, termsSection, packTerms.Apply(lists, mr.None{}))
}

// WriteText writes a copy of the documents.
func WriteText(ctx context.Context, w *model.Writer, documents mr.Dataset[table.Block]) error {
	return writeBlocks(ctx, w, textSection, packText.Apply(documents, mr.None{}))
}

// writeLengths writes, for each row, 1 more than its number of words, or 0 if it is no document.
func writeLengths(ctx context.Context, section io.Writer, lists mr.Dataset[postings.List]) error {
	var row int64
	var entry [LengthBytes]byte
	return keepLengths.Apply(lists, mr.None{}).Each(ctx, func(block []postings.List) error {
		for _, list := range block {
			r := postings.Reader{Rest: list.Encoded}
			for r.Next() {
				for row < r.Document {
					row++
					clear(entry[:])
					if row == r.Document {
						binary.LittleEndian.PutUint32(entry[:], r.Count)
					}
					if _, err := section.Write(entry[:]); err != nil {
						return err
					}
				}
			}
		}
		return nil
	})
}

// keepLengths gives the lists of EveryDocument, which sort first.
var keepLengths = mr.Define("index.lengths", func(_ mr.None, lists mr.Flow[postings.List]) mr.Flow[postings.List] {
	return mr.MapPartitions(lists, func(_ *mr.Task, in mr.In[postings.List], out *mr.Out[postings.List]) error {
		for p := range in.Borrowed() {
			if p.Term != postings.EveryDocument {
				break
			}
			out.Emit(p)
		}
		return nil
	})
})

var packTerms = mr.Define("index.terms", func(_ mr.None, lists mr.Flow[postings.List]) mr.Flow[indexBlock] {
	return mr.MapPartitions(lists, func(t *mr.Task, in mr.In[postings.List], out *mr.Out[indexBlock]) error {
		s := mr.Scratch[indexBlock](t)
		for p := range in.Borrowed() {
			if p.Term != postings.EveryDocument {
				s.add(out, postings.Hash(p.Term), uint64(p.Documents), p.Term, view.String(p.Encoded))
			}
		}
		s.flush(out)
		return nil
	})
})

var packText = mr.Define("index.text", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[indexBlock] {
	return mr.MapPartitions(blocks, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[indexBlock]) error {
		s := mr.Scratch[indexBlock](t)
		for block := range in.Records() {
			for i, document := range block.Text[0] {
				row := uint64(block.Row(i))
				s.add(out, row, row, document)
			}
		}
		s.flush(out)
		return nil
	})
})
