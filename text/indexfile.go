package text

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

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
				s.add(out, hashTerm(p.term), uint64(p.documents), p.term, view(p.encoded))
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

// A SavedIndex is an index in a file, of which a search reads only the parts that it needs.
// Goroutines may search it at the same time.
type SavedIndex struct {
	IndexFacts
	SaveOptions
	file        *model.File
	lengths     *io.SectionReader
	terms, text *guided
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
	x := &SavedIndex{IndexFacts: header.IndexFacts, SaveOptions: header.SaveOptions, file: file}
	if x.lengths, err = file.Section(lengthsSection); err != nil {
		return nil, err
	}
	if x.terms, err = openGuided(file, termsSection); err == nil && !x.NoText {
		x.text, err = openGuided(file, textSection)
	}
	return x, err
}

// A termCursor steps through a term's postings in a saved index, a stretch at a time.
type termCursor struct {
	postingsReader
	terms      *guided
	term       string
	documents  int64
	next, stop int    // the stretches still to read
	records    []byte // what is left of the current one
	buffer     []byte
	ended      bool
}

// find returns a cursor before the term's first posting.
func (x *SavedIndex) find(term string) (*termCursor, error) {
	hash := hashTerm(term)
	c := termCursor{terms: x.terms, term: term, next: max(0, x.terms.upTo(max(hash, 1)-1)-1), stop: x.terms.upTo(hash)}
	// A score needs the number of documents before the first of them.
	for counter := c; ; {
		documents, err := counter.load()
		if err != nil || documents == 0 {
			c.buffer = counter.buffer
			return &c, err
		}
		if c.documents += documents; c.documents > x.Documents {
			return nil, x.file.Damaged("a term has more documents than the index")
		}
	}
}

// load moves to the term's next record and returns how many documents it has, or 0 at the end.
func (c *termCursor) load() (int64, error) {
	for len(c.records) > 0 || c.next < c.stop {
		if len(c.records) == 0 {
			var err error
			if c.buffer, err = c.terms.read(c.next, c.buffer); err != nil {
				return 0, err
			}
			c.records, c.next = c.buffer, c.next+1
		}
		var documents uint64
		var term, encoded []byte
		if !cutRecord(&c.records, &documents, &term, &encoded) || documents == 0 || documents > uint64(len(encoded)) {
			return 0, c.terms.file.Damaged("a term's record makes no sense")
		}
		if string(term) == c.term {
			c.postingsReader = postingsReader{rest: encoded}
			return int64(documents), nil
		}
	}
	return 0, nil
}

// advance moves to the next posting, or sets ended.
func (c *termCursor) advance() error {
	if c.postingsReader.next() {
		return nil
	}
	previous, sound := c.document, len(c.rest) == 0
	documents, err := c.load()
	if c.ended = documents == 0; err == nil && !(sound && (c.ended || c.postingsReader.next() && c.document > previous)) {
		err = c.terms.file.Damaged("a term's documents are out of order")
	}
	return err
}
