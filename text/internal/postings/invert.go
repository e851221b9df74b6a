package postings

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/words"
)

// A run of documents ends with the one that takes it to one of these limits.
var (
	runWords = threshold.Size{Normal: 1 << 20, Tiny: 48}
	runTerms = threshold.Size{Normal: 1 << 17, Tiny: 32}
	runRows  = threshold.Size{Normal: 1 << 16, Tiny: 12} // so that a document's number within its run is two bytes
)

// vocabularyBytes is the size at which a task forgets the words of its earlier runs.
var vocabularyBytes = threshold.Size{Normal: 8 << 20, Tiny: 2 << 10}

// wordBatch is how many words are looked up at a time.
var wordBatch = threshold.Size{Normal: 1024, Tiny: 8}

// EveryDocument is the term that each document holds once more than it has words. Its
// postings carry the documents' lengths through the same shuffle, and it sorts first.
const EveryDocument = ""

// Hash decides a term's reducer, and its place in a saved index.
func Hash(term string) uint64 {
	if term == EveryDocument {
		return 0
	}
	return xxh3.HashString(term)
}

// A Run is one reducer's terms from some consecutive documents, inverted.
type Run struct {
	first int64 // the document that the others count from
	terms int
	// termCounts holds, for each term, its number of occurrences, its length and its bytes.
	termCounts []byte
	// occurrences holds, term by term, the document of each occurrence.
	occurrences []uint16
	// lengths holds the count of EveryDocument in each row of the run, for the first reducer only.
	lengths []uint32
}

// Records implements mr.Batch.
func (run *Run) Records() int { return run.terms }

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

	runs        []Run
	occurrences []uint16
	batchWords  int
}

// Invert cuts documents into words, and sends each reducer the occurrences of its terms, a run of documents at a time.
func Invert(blocks mr.Flow[table.Block], options words.Options, reducers int, memory int64) mr.Flow[Run] {
	maxRows := int64(runRows.Get())
	maxWords := runWords.Get()
	maxTerms := runTerms.Get()
	return mr.Shuffle(blocks, reducers, func(t *mr.Task, in mr.In[table.Block], out *mr.Shuffler[Run]) error {
		v := mr.Scratch[inverter](t)
		splitter := words.For(t, options)
		defer splitter.Done(t)
		if v.runs == nil {
			v.runs = make([]Run, reducers)
			v.batchWords = wordBatch.Get()
		}
		for block := range in.Records() {
			for i, document := range block.Text[0] {
				row := block.Row(i)
				if row-v.first >= maxRows || len(v.ids) >= maxWords || len(v.present) >= maxTerms {
					v.flush(out)
				}
				if err := v.add(row, document, splitter, memory); err != nil {
					return err
				}
			}
		}
		v.flush(out)
		return nil
	})
}

func (v *inverter) add(row int64, document string, splitter *words.Splitter, memory int64) error {
	if len(v.lengths) == 0 {
		v.first = row
	}
	before, known := len(v.ids)+len(v.words), len(v.present)
	for part := range words.Pieces(document) {
		v.words = splitter.Append(v.words, part)
		if len(v.words) >= v.batchWords {
			v.lookUpWords()
			if err := words.FitDistinct(len(v.present)-known, memory); err != nil {
				return err
			}
		}
	}
	skippedRows := int(row-v.first) - len(v.lengths)
	v.lengths = append(v.lengths, make([]uint32, skippedRows)...)
	v.lengths = append(v.lengths, uint32(1+len(v.ids)+len(v.words)-before))
	return nil
}

// lookUpWords turns the waiting words into ids, and counts them.
func (v *inverter) lookUpWords() {
	n := len(v.words)
	v.ids = slices.Grow(v.ids, n)[:len(v.ids)+n]
	ids := v.ids[len(v.ids)-n:]
	v.vocabulary.Add(ids, v.words)
	v.words = v.words[:0]
	for id := len(v.counts); id < v.vocabulary.Len(); id++ {
		reducer := hashing.Bucket(Hash(v.vocabulary.Key(uint32(id))), len(v.runs))
		v.counts = append(v.counts, 0)
		v.reducerOf = append(v.reducerOf, uint16(reducer))
	}
	counts := v.counts
	distinct := len(v.present)
	present := slices.Grow(v.present, n)[:distinct+n]
	for _, id := range ids {
		count := counts[id]
		counts[id] = count + 1
		present[distinct] = id
		distinct += int((uint64(count) - 1) >> 63) // 1 for a first occurrence, without a branch
	}
	v.present = present[:distinct]
}

// flush sorts the run, sends it and starts the next.
func (v *inverter) flush(out *mr.Shuffler[Run]) {
	if len(v.lengths) == 0 {
		return
	}
	v.lookUpWords()
	v.assignOffsets()
	v.scatter()
	v.runs[0].lengths = v.lengths
	for reducer, run := range v.runs {
		if run.terms+len(run.lengths) > 0 {
			out.Emit(reducer, run)
		}
	}
	for _, id := range v.present {
		v.counts[id] = 0
	}
	v.lengths, v.ids, v.present = v.lengths[:0], v.ids[:0], v.present[:0]
	if v.vocabulary.Size() > vocabularyBytes.Get() {
		v.vocabulary.Reset()
		v.counts, v.reducerOf = v.counts[:0], v.reducerOf[:0]
	}
}

// assignOffsets lists each reducer's terms, and turns each term's count into where its occurrences start.
func (v *inverter) assignOffsets() {
	next := make([]uint32, len(v.runs))
	for _, id := range v.present {
		next[v.reducerOf[id]] += v.counts[id]
	}
	v.occurrences = codec.Resized(v.occurrences[:0], len(v.ids))
	var start uint32
	for i, size := range next {
		run := &v.runs[i]
		*run = Run{first: v.first, termCounts: run.termCounts[:0], occurrences: v.occurrences[start : start+size]}
		next[i] = start
		start += size
	}
	for _, id := range v.present {
		reducer := v.reducerOf[id]
		count := v.counts[id]
		name := v.vocabulary.Key(id)
		run := &v.runs[reducer]
		run.terms++
		run.termCounts = binary.AppendUvarint(run.termCounts, uint64(count))
		run.termCounts = binary.AppendUvarint(run.termCounts, uint64(len(name)))
		run.termCounts = append(run.termCounts, name...)
		v.counts[id] = next[reducer]
		next[reducer] += count
	}
}

// scatter is the counting sort's last step: it writes each word's document at its term's next offset.
func (v *inverter) scatter() {
	ids, next, occurrences := v.ids, v.counts, v.occurrences
	for row, length := range v.lengths {
		n := max(length, 1) - 1
		for _, id := range ids[:n] {
			occurrences[next[id]] = uint16(row)
			next[id]++
		}
		ids = ids[n:]
	}
}
