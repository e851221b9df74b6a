package topic

import (
	"errors"
	"iter"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/words"
)

// Reading says how a table's text becomes documents.
type Reading struct {
	// Pairs takes two text columns, users and items. Each user is a document whose words are the items.
	// Otherwise each cell of the one text column is a document.
	Pairs bool          `json:"pairs"`
	Words words.Options `json:"words"`
}

func (r Reading) check(data table.Data) error {
	if r.Pairs && len(data.Text) != 2 {
		return errors.New("pairs need two text columns: users and items")
	}
	if !r.Pairs && len(data.Text) != 1 {
		return errors.New("documents need one text column")
	}
	return nil
}

// A document is some words. A long text comes as several, in turn, of which all but the last have more set.
type document struct {
	user  string
	words []string
	more  bool
}

func (r Reading) documents(blocks mr.Flow[table.Block]) mr.Flow[document] {
	if r.Pairs {
		return byUser(blocks)
	}
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []table.Block, out *mr.Out[document]) error {
		splitter := words.For(t, r.Words)
		d := mr.Scratch[document](t)
		defer splitter.Done(t)
		for _, block := range blocks {
			for _, text := range block.Text[0] {
				left := len(text)
				for piece := range splitter.Pieces(text) {
					left -= len(piece)
					d.words, d.more = splitter.Append(d.words[:0], piece), left > 0
					out.Emit(*d)
				}
			}
		}
		return nil
	})
}

func byUser(blocks mr.Flow[table.Block]) mr.Flow[document] {
	pairs := mr.FlatMap(blocks, func(block table.Block, out *mr.Out[mr.Pair[string, string]]) {
		for i, user := range block.Text[0] {
			mr.Emit(out, user, block.Text[1][i])
		}
	})
	return mr.Sort(mr.Reduce(pairs, func(user string, items iter.Seq[string], out *mr.Out[document]) {
		out.Emit(document{user: user, words: slices.Collect(items)})
	}), mr.Order[document]{
		Key:     func(d *document) uint64 { return table.IDKey(d.user) },
		Compare: func(a, b *document) int { return table.CompareIDs(a.user, b.user) },
	})
}

// bags holds documents as bags of words: the counts of known words, one sparse row each.
type bags struct{ table.SparseRows }

// Records implements mr.Batch.
func (b *bags) Records() int { return len(b.Ends) }

func (b *bags) reset() { b.Ends, b.Columns, b.Values = b.Ends[:0], b.Columns[:0], b.Values[:0] }

// A wordCounter counts the words of documents, for one task.
type wordCounter struct {
	bags
	ids []uint32
	// places holds, for each word, 1 + its place in the current document.
	places []uint32
}

func newVocabularyTable(vocabulary []string) *intern.Table {
	known := new(intern.Table)
	known.Add(make([]uint32, len(vocabulary)), vocabulary)
	return known
}

// add puts words in the current document, less those that are unknown.
func (b *wordCounter) add(known *intern.Table, words []string) {
	if b.places == nil {
		b.places = make([]uint32, known.Len())
	}
	b.ids = codec.Resized(b.ids[:0], len(words))
	known.Find(b.ids, words)
	for _, id := range b.ids {
		switch {
		case id == intern.Absent:
		case b.places[id] > 0:
			b.Values[b.places[id]-1]++
		default:
			b.Columns = append(b.Columns, id)
			b.Values = append(b.Values, 1)
			b.places[id] = uint32(len(b.Values))
		}
	}
}

// endDocument ends the current document.
func (b *wordCounter) endDocument() {
	var start uint32
	if len(b.Ends) > 0 {
		start = b.Ends[len(b.Ends)-1]
	}
	for _, id := range b.Columns[start:] {
		b.places[id] = 0
	}
	b.Ends = append(b.Ends, uint32(len(b.Columns)))
}

type bagParams struct {
	reading    Reading
	vocabulary []string
	partitions int
}

// bagEntries is about how many counts make one block.
var bagEntries = threshold.Size{Normal: 8 << 10, Tiny: 64}

var makeBags = mr.Define("topics.bags", func(p bagParams, blocks mr.Flow[table.Block]) mr.Flow[bags] {
	known := newVocabularyTable(p.vocabulary)
	counted := mr.MapPartitions(p.reading.documents(blocks), func(t *mr.Task, in mr.In[document], out *mr.Out[bags]) error {
		b := mr.Scratch[wordCounter](t)
		for d := range in.Borrowed() {
			b.add(known, d.words)
			if d.more {
				continue
			}
			b.endDocument()
			if len(b.Columns)+len(b.Ends) >= bagEntries.Get() {
				out.Emit(b.bags)
				b.reset()
			}
		}
		if len(b.Ends) > 0 {
			out.Emit(b.bags)
			b.reset()
		}
		return nil
	})
	return mr.Spread(counted, min(p.partitions, counted.Partitions()))
})
