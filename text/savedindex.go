package text

import (
	"context"
	"errors"
	"io"

	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/text/internal/indexfile"
)

const indexKind = "index"

// A SavedIndex is an index in a file, of which a search reads only the parts that it needs.
// Goroutines may search it at the same time.
type SavedIndex struct {
	IndexFacts
	SaveOptions
	sections *indexfile.Index
}

// OpenIndex opens what [Index.Save] wrote. The file must stay open while it is used.
func OpenIndex(file *model.File) (*SavedIndex, error) {
	if err := file.Expect(indexKind); err != nil {
		return nil, err
	}
	header, err := model.ReadValue[indexHeader](file)
	if err != nil {
		return nil, err
	}
	sections, err := indexfile.Open(file, header.Documents, !header.NoText)
	if err != nil {
		return nil, err
	}
	return &SavedIndex{header.IndexFacts, header.SaveOptions, sections}, nil
}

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
		if err := indexfile.WritePostings(ctx, w, x.lists.Dataset); err != nil {
			return err
		}
		if options.NoText {
			return nil
		}
		return indexfile.WriteText(ctx, w, x.source.Blocks)
	})
}
