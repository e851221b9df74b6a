package indexfile

import (
	"context"

	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/text/internal/postings"
)

// FindAll returns a cursor over the postings of all the terms that match, added up as if they
// were one term. Terms lie in order of hash, so it reads them all, and holds a count for each row.
func (x *Index) FindAll(ctx context.Context, matches func(term string) bool) (*Cursor, error) {
	counts := make([]uint32, x.Rows()+1)
	var buffer []byte
	for i := range len(x.terms.guide) / guideEntry {
		err := context.Cause(ctx)
		if err == nil {
			buffer, err = x.terms.read(i, buffer)
		}
		if err != nil {
			return nil, err
		}
		if !addCounts(counts, buffer, matches) {
			return nil, x.file.Damaged("a term's record makes no sense")
		}
	}
	c := &Cursor{terms: x.terms}
	previous := 0
	for row, count := range counts {
		if count == 0 {
			continue
		}
		c.Rest = postings.Append(c.Rest, int64(row-previous), uint64(count))
		c.Documents++
		previous = row
	}
	return c, c.Advance()
}

// addCounts adds the postings of a block's matching terms. It reports whether the records were valid.
func addCounts(counts []uint32, records []byte, matches func(term string) bool) bool {
	for len(records) > 0 {
		var documents uint64
		var term, encoded []byte
		if !cutRecord(&records, &documents, &term, &encoded) {
			return false
		}
		if !matches(view.String(term)) {
			continue
		}
		r := postings.Reader{Rest: encoded}
		for r.Next() {
			if r.Document < 1 || r.Document >= int64(len(counts)) {
				return false
			}
			counts[r.Document] += r.Count
		}
		if len(r.Rest) > 0 {
			return false
		}
	}
	return true
}
