package text

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/words"
)

// IndexFacts describe an inverted index.
type IndexFacts struct {
	Options   words.Options `json:"options"`
	Documents int64         `json:"documents"`
	// Terms counts the distinct words, Postings the pairs of a term and a document, and Words all occurrences.
	Terms    int64 `json:"terms"`
	Postings int64 `json:"postings"`
	Words    int64 `json:"words"`
}

// An Index lists the documents that hold each word. The engine holds it until it is released.
type Index struct {
	IndexFacts
	source table.Data
	lists  mr.Cached[postings] // by the hash of the term, then by term, then by document
}

// A Term is a word with the row numbers of the documents that hold it, rising.
type Term struct {
	Word      string
	Documents []int64
}

// BuildIndex inverts the documents in a table's one text column.
func BuildIndex(ctx context.Context, documents table.Data, options words.Options) (*Index, error) {
	if len(documents.Text) != 1 {
		return nil, errors.New("an index needs one text column")
	}
	lists, err := invert.Apply(documents.Blocks, options).Cache(ctx)
	if err != nil {
		return nil, err
	}
	facts, err := describeIndex.Apply(lists.Dataset, mr.None{}).One(ctx)
	if err != nil {
		lists.Release()
		return nil, err
	}
	facts.Options = options
	return &Index{facts, documents, lists}, nil
}

// ByWord returns the first n terms in the order of their bytes, or all if n is negative.
// The documents of one term must fit in memory.
func (x *Index) ByWord(n int) mr.Dataset[Term] { return listTerms.Apply(x.lists.Dataset, n) }

// Release frees the index.
func (x *Index) Release() { x.lists.Release() }

var invert = mr.Define("index", func(options words.Options, blocks mr.Flow[table.Block]) mr.Flow[postings] {
	reducers := mr.Reducers(blocks.Partitions())
	shares := mr.Partition(invertRuns(blocks, options, reducers), reducers, func(s *share) int { return s.reducer }).Named("index.invert")
	order := mr.Order[postings]{
		Key:     func(p *postings) uint64 { return hashTerm(p.term) },
		Compare: func(a, b *postings) int { return strings.Compare(a.term, b.term) },
	}
	return mr.SortPartitions(mr.MapPartitions(shares, mergeRuns), order).Named("index.merge")
})

var describeIndex = mr.Define("index.facts", func(_ mr.None, lists mr.Flow[postings]) mr.Flow[IndexFacts] {
	add := func(sum, later *IndexFacts) {
		sum.Documents += later.Documents
		sum.Terms += later.Terms
		sum.Postings += later.Postings
		sum.Words += later.Words
	}
	return mr.Aggregate(mr.MapPartitions(lists, describePartition), mr.Aggregator[IndexFacts, IndexFacts]{
		Add: func(_ *mr.Task, sum *IndexFacts, block []IndexFacts) {
			for i := range block {
				add(sum, &block[i])
			}
		},
		Merge: add,
		Exact: true,
	})
})

func describePartition(_ *mr.Task, in mr.In[postings], out *mr.Out[IndexFacts]) error {
	var facts IndexFacts
	previous := everyDocument
	for p := range in.Records() {
		if p.term == everyDocument {
			facts.Documents += p.documents
			for r := (postingsReader{rest: p.encoded}); r.next(); {
				facts.Words += int64(r.count - 1)
			}
			continue
		}
		if facts.Postings += p.documents; p.term != previous {
			facts.Terms, previous = facts.Terms+1, p.term
		}
	}
	out.Emit(facts)
	return nil
}

var listTerms = mr.Define("index.sort", func(n int, lists mr.Flow[postings]) mr.Flow[Term] {
	// A term travels with its postings still encoded, which is a quarter of the size.
	type whole struct {
		term    string
		encoded []byte
		ends    []int
	}
	wholes := mr.MapPartitions(lists, func(t *mr.Task, in mr.In[postings], out *mr.Out[whole]) error {
		w := mr.Scratch[whole](t)
		finish := func(next string) {
			if w.term != everyDocument {
				out.Emit(*w)
			}
			*w = whole{next, w.encoded[:0], w.ends[:0]}
		}
		for p := range in.Records() {
			if p.term == everyDocument {
				continue
			}
			if p.term != w.term {
				finish(p.term)
			}
			w.encoded = append(w.encoded, p.encoded...)
			w.ends = append(w.ends, len(w.encoded))
		}
		finish(everyDocument)
		return nil
	})
	sorted := mr.Top(wholes, n, mr.Order[whole]{
		Key:     func(w *whole) uint64 { return mr.StringKey(w.term) },
		Compare: func(a, b *whole) int { return strings.Compare(a.term, b.term) },
	})
	return mr.MapBlocks(sorted, func(t *mr.Task, block []whole, out *mr.Out[Term]) error {
		term := mr.Scratch[Term](t)
		for _, w := range block {
			term.Word, term.Documents = w.term, term.Documents[:0]
			start := 0
			for _, end := range w.ends {
				for r := (postingsReader{rest: w.encoded[start:end]}); r.next(); {
					term.Documents = append(term.Documents, r.document)
				}
				start = end
			}
			out.Emit(*term)
		}
		return nil
	})
})

// DocumentNames turn row numbers into ids. The zero value gives the number itself.
type DocumentNames struct {
	// Files are those of the table, and FirstRows the number of each one's first row.
	// An id is then FILE:NUMBER, with the number counted within the file.
	Files     []string `json:"files"`
	FirstRows []int64  `json:"first_rows"`
	// PerFile says that each file is one document, whose id is then the file's name.
	PerFile bool `json:"per_file"`
}

// AppendIDs appends the ids of the documents in some rows.
func (n DocumentNames) AppendIDs(ids []string, rows ...int64) []string {
	// The ids share one piece of memory, in which no byte is written twice.
	all := make([]byte, 0, 8*len(rows))
	for _, row := range rows {
		if n.PerFile && row >= 1 && row <= int64(len(n.Files)) {
			ids = append(ids, n.Files[row-1])
			continue
		}
		start := len(all)
		if after, _ := slices.BinarySearch(n.FirstRows, row+1); after > 0 && after <= len(n.Files) {
			all, row = append(append(all, n.Files[after-1]...), ':'), row-n.FirstRows[after-1]+1
		}
		all = number.AppendInt(all, row)
		ids = append(ids, view.String(all[start:]))
	}
	return ids
}
