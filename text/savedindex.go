package text

import (
	"io"

	"github.com/quarry/quarry/model"
)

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
	terms     *guided
	term      string
	documents int64
	at, stop  int    // the stretches still to read
	records   []byte // what is left of the current one
	buffer    []byte
	ended     bool
}

// find returns a cursor before the term's first posting.
func (x *SavedIndex) find(term string) (*termCursor, error) {
	hash := hashTerm(term)
	c := termCursor{terms: x.terms, term: term, at: max(0, x.terms.upTo(max(hash, 1)-1)-1), stop: x.terms.upTo(hash)}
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
	for len(c.records) > 0 || c.at < c.stop {
		if len(c.records) == 0 {
			var err error
			if c.buffer, err = c.terms.read(c.at, c.buffer); err != nil {
				return 0, err
			}
			c.records, c.at = c.buffer, c.at+1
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
	if c.next() {
		return nil
	}
	previous, sound := c.document, len(c.rest) == 0
	documents, err := c.load()
	if c.ended = documents == 0; !c.ended {
		sound = sound && c.next() && c.document > previous
	}
	if err == nil && !sound {
		err = c.terms.file.Damaged("a term's documents are out of order")
	}
	return err
}
