package text

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/words"
)

// A run ends with the document that takes it to one of these limits.
const (
	runWords = 1 << 20
	runTerms = 1 << 17
	runRows  = 1 << 16 // so that a document is two bytes
)

// vocabularyBytes is where a task forgets the words of its earlier runs.
const vocabularyBytes = 8 << 20

// everyDocument is the term that each document holds once more than it has words. Its
// postings carry the documents' lengths through the same shuffle, and it sorts first.
const everyDocument = ""

func hashTerm(term string) uint64 {
	if term == everyDocument {
		return 0
	}
	return xxh3.HashString(term)
}

// A share is one reducer's part of a run of neighbouring documents, inverted.
type share struct {
	reducer int
	first   int64 // the document that the others count from
	terms   int
	// listing holds each term as a record: how many places it has, then its bytes.
	listing []byte
	// places holds, term by term, the document of each occurrence.
	places []uint16
	// lengths holds the count of everyDocument in each row of the run, for the first reducer only.
	lengths []uint32
}

// Records implements mr.Batch.
func (s *share) Records() int { return s.terms }

// An inverter is the map side: it gathers a run's words, and counting-sorts them by reducer and term.
type inverter struct {
	vocabulary intern.Table
	reducerOf  []uint16 // by term
	counts     []uint32 // by term; zero between runs

	first   int64
	lengths []uint32
	words   []string // yet to be numbered
	ids     []uint32 // of the run's words, in order
	present []uint32 // the run's distinct ids

	shares []share
	places []uint16
}

func invertRuns(blocks mr.Flow[table.Block], options words.Options, reducers int) mr.Flow[share] {
	return mr.MapPartitions(blocks, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[share]) error {
		v, splitter := mr.Scratch[inverter](t), words.For(t, options)
		defer splitter.Done(t)
		if v.shares == nil {
			v.shares = make([]share, reducers)
		}
		for block := range in.Records() {
			for i, document := range block.Text[0] {
				row := block.Row(i)
				if row-v.first >= runRows || len(v.ids) >= runWords || len(v.present) >= runTerms {
					v.flush(out)
				}
				v.add(row, document, splitter)
			}
		}
		v.flush(out)
		return nil
	})
}

func (v *inverter) add(row int64, document string, splitter *words.Splitter) {
	if len(v.lengths) == 0 {
		v.first = row
	}
	before := len(v.ids) + len(v.words)
	for piece := range words.Pieces(document) {
		if v.words = splitter.Append(v.words, piece); len(v.words) >= wordBatch {
			v.number()
		}
	}
	v.lengths = append(v.lengths, make([]uint32, int(row-v.first)-len(v.lengths))...)
	v.lengths = append(v.lengths, uint32(1+len(v.ids)+len(v.words)-before))
}

// number turns the waiting words into ids, and counts them.
func (v *inverter) number() {
	n := len(v.words)
	v.ids = slices.Grow(v.ids, n)[:len(v.ids)+n]
	ids := v.ids[len(v.ids)-n:]
	v.vocabulary.Add(ids, v.words)
	v.words = v.words[:0]
	for id := len(v.counts); id < v.vocabulary.Len(); id++ {
		reducer := hashing.Bucket(hashTerm(v.vocabulary.Key(uint32(id))), len(v.shares))
		v.counts, v.reducerOf = append(v.counts, 0), append(v.reducerOf, uint16(reducer))
	}
	counts, distinct := v.counts, len(v.present)
	present := slices.Grow(v.present, n)[:distinct+n]
	for _, id := range ids {
		count := counts[id]
		counts[id], present[distinct] = count+1, id
		distinct += int((uint64(count) - 1) >> 63) // 1 for a first occurrence, without a branch
	}
	v.present = present[:distinct]
}

func (v *inverter) flush(out *mr.Out[share]) {
	if len(v.lengths) == 0 {
		return
	}
	v.number()
	v.layOut()
	v.scatter()
	v.shares[0].lengths = v.lengths
	for _, s := range v.shares {
		if s.terms+len(s.lengths) > 0 {
			out.Emit(s)
		}
	}
	for _, id := range v.present {
		v.counts[id] = 0
	}
	v.lengths, v.ids, v.present = v.lengths[:0], v.ids[:0], v.present[:0]
	if v.vocabulary.Size() > vocabularyBytes {
		v.vocabulary.Reset()
		v.counts, v.reducerOf = v.counts[:0], v.reducerOf[:0]
	}
}

// layOut lists each reducer's terms, and turns each term's count into where its places start.
func (v *inverter) layOut() {
	next := make([]uint32, len(v.shares))
	for _, id := range v.present {
		next[v.reducerOf[id]] += v.counts[id]
	}
	v.places = codec.Resized(v.places[:0], len(v.ids))
	var start uint32
	for i, size := range next {
		s := &v.shares[i]
		*s = share{reducer: i, first: v.first, listing: s.listing[:0], places: v.places[start : start+size]}
		next[i], start = start, start+size
	}
	for _, id := range v.present {
		reducer, count, name := v.reducerOf[id], v.counts[id], v.vocabulary.Key(id)
		s := &v.shares[reducer]
		s.terms, s.listing = s.terms+1, appendField(binary.AppendUvarint(s.listing, uint64(count)), name)
		v.counts[id] = next[reducer]
		next[reducer] += count
	}
}

func (v *inverter) scatter() {
	ids, next, places := v.ids, v.counts, v.places
	for row, length := range v.lengths {
		n := max(length, 1) - 1
		for _, id := range ids[:n] {
			places[next[id]] = uint16(row)
			next[id]++
		}
		ids = ids[n:]
	}
}
