package postings

import (
	"github.com/quarry/quarry/mr"
)

// A FullList is all of a term's lists. They stay encoded, which is a quarter of the size.
type FullList struct {
	Term    string
	encoded []byte
	ends    []int // of each list in encoded
}

// Concatenate joins the lists of each term, which must be next to each other. It leaves out [EveryDocument].
func Concatenate(t *mr.Task, in mr.In[List], out *mr.Out[FullList]) error {
	full := mr.Scratch[FullList](t)
	finish := func(next string) {
		if full.Term != EveryDocument {
			out.Emit(*full)
		}
		*full = FullList{next, full.encoded[:0], full.ends[:0]}
	}
	for list := range in.Borrowed() {
		if list.Term == EveryDocument {
			continue
		}
		if list.Term != full.Term {
			finish(list.Term)
		}
		full.encoded = append(full.encoded, list.Encoded...)
		full.ends = append(full.ends, len(full.encoded))
	}
	finish(EveryDocument)
	return nil
}

// AppendDocuments appends the documents that hold the term.
func (l *FullList) AppendDocuments(documents []int64) []int64 {
	start := 0
	for _, end := range l.ends {
		reader := Reader{Rest: l.encoded[start:end]}
		for reader.Next() {
			documents = append(documents, reader.Document)
		}
		start = end
	}
	return documents
}
