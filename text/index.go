package text

import (
	"context"
	"errors"
	"strings"

	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/internal/postings"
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
	lists  mr.Cached[postings.List] // by the hash of the term, then by term, then by document
}

// A Term is a word with the row numbers of the documents that hold it, rising.
type Term struct {
	Word      string
	Documents []int64
}

// BuildIndex inverts the documents in a table's one text column.
func BuildIndex(ctx context.Context, documents table.Data, options words.Options) (*Index, error) {
	documents = documents.Complete()
	if len(documents.Text) != 1 {
		return nil, errors.New("an index needs one text column")
	}
	lists, err := invert.Apply(documents.Blocks, invertParams{options, documents.Session().Memory()}).Cache(ctx)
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

type invertParams struct {
	options words.Options
	memory  int64
}

// invert builds the index:
//
//	map:    (document, text)  → (term, document) for each word, batched by runs of documents
//	reduce: (term, documents) → the term's postings: each document, and how often it holds the term
var invert = mr.Define("index", func(p invertParams, blocks mr.Flow[table.Block]) mr.Flow[postings.List] {
	runs := postings.Invert(blocks, p.options, mr.Reducers(blocks.Partitions()), p.memory).Named("index.invert")
	lists := mr.MapPartitions(runs, postings.Merge)
	order := mr.Order[postings.List]{
		Key:     func(p *postings.List) uint64 { return postings.Hash(p.Term) },
		Compare: func(a, b *postings.List) int { return strings.Compare(a.Term, b.Term) },
	}
	return mr.SortPartitions(lists, order).Named("index.merge")
})

var describeIndex = mr.Define("index.facts", func(_ mr.None, lists mr.Flow[postings.List]) mr.Flow[IndexFacts] {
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

func describePartition(_ *mr.Task, in mr.In[postings.List], out *mr.Out[IndexFacts]) error {
	var facts IndexFacts
	previous := postings.EveryDocument
	for p := range in.Borrowed() {
		if p.Term == postings.EveryDocument {
			facts.Documents += p.Documents
			r := postings.Reader{Rest: p.Encoded}
			for r.Next() {
				facts.Words += int64(r.Count - 1)
			}
			continue
		}
		facts.Postings += p.Documents
		if p.Term != previous {
			facts.Terms++
			previous = p.Term
		}
	}
	out.Emit(facts)
	return nil
}

var listTerms = mr.Define("index.sort", func(n int, lists mr.Flow[postings.List]) mr.Flow[Term] {
	sorted := mr.Top(mr.MapPartitions(lists, postings.Concatenate), n, mr.Order[postings.FullList]{
		Key:     func(l *postings.FullList) uint64 { return radix.StringKey(l.Term) },
		Compare: func(a, b *postings.FullList) int { return strings.Compare(a.Term, b.Term) },
	})
	return mr.MapBlocks(sorted, func(t *mr.Task, block []postings.FullList, out *mr.Out[Term]) error {
		term := mr.Scratch[Term](t)
		for _, list := range block {
			term.Word = list.Term
			term.Documents = list.AppendDocuments(term.Documents[:0])
			out.Emit(*term)
		}
		return nil
	})
})
