package text

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// The kind and the sections of a saved index, which docs/methods/text.md describes.
const (
	indexKind      = "index"
	lengthsSection = "lengths"
	termsSection   = "terms"
	textSection    = "text"
	lengthBytes    = 4
)

// SaveOptions say what a saved index holds beside its postings.
type SaveOptions struct {
	Names DocumentNames `json:"names"`
	// NoText leaves out the copy of the documents. The file is then far smaller, and searches give no snippets.
	NoText bool `json:"no_text"`
}

type indexHeader struct {
	IndexFacts
	SaveOptions
}

// Validate implements model.Validator.
func (h *indexHeader) Validate() error {
	if min(h.Documents, h.Terms, h.Postings) < 0 || h.Words < h.Postings {
		return errors.New("its counts do not agree")
	}
	return nil
}

// Save writes the index for [OpenIndex]. The file stands alone: it does not refer to the
// documents, but holds a copy of them, for which they are read again.
func (x *Index) Save(ctx context.Context, out io.Writer, options SaveOptions) error {
	return model.Write(out, indexKind, func(w *model.Writer) error {
		if err := model.WriteValue(w, indexHeader{x.IndexFacts, options}); err != nil {
			return err
		}
		if err := x.writeLengths(ctx, w.Section(lengthsSection)); err != nil {
			return err
		}
		if err := writeStretches(ctx, w, termsSection, packTerms.Apply(x.lists.Dataset, mr.None{})); err != nil || options.NoText {
			return err
		}
		return writeStretches(ctx, w, textSection, packText.Apply(x.source.Blocks, mr.None{}))
	})
}

// writeLengths writes, for each row, 1 more than its number of words, or 0 if it is no document.
func (x *Index) writeLengths(ctx context.Context, section io.Writer) error {
	var row int64
	var cell [lengthBytes]byte
	return keepLengths.Apply(x.lists.Dataset, mr.None{}).Each(ctx, func(block []postings) error {
		for _, p := range block {
			for r := (postingsReader{rest: p.encoded}); r.next(); {
				for row < r.document {
					if row, cell = row+1, [lengthBytes]byte{}; row == r.document {
						binary.LittleEndian.PutUint32(cell[:], r.count)
					}
					if _, err := section.Write(cell[:]); err != nil {
						return err
					}
				}
			}
		}
		return nil
	})
}

var keepLengths = mr.Define("index.lengths", func(_ mr.None, lists mr.Flow[postings]) mr.Flow[postings] {
	return mr.MapPartitions(lists, func(_ *mr.Task, in mr.In[postings], out *mr.Out[postings]) error {
		for p := range in.Records() {
			if p.term != everyDocument {
				break
			}
			out.Emit(p)
		}
		return nil
	})
})

var packTerms = mr.Define("index.terms", func(_ mr.None, lists mr.Flow[postings]) mr.Flow[stretch] {
	return mr.MapPartitions(lists, func(t *mr.Task, in mr.In[postings], out *mr.Out[stretch]) error {
		s := mr.Scratch[stretch](t)
		for p := range in.Records() {
			if p.term != everyDocument {
				s.add(out, hashTerm(p.term), uint64(p.documents), p.term, view.String(p.encoded))
			}
		}
		s.flush(out)
		return nil
	})
})

var packText = mr.Define("index.text", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[stretch] {
	return mr.MapPartitions(blocks, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[stretch]) error {
		s := mr.Scratch[stretch](t)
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
