package text

import (
	"encoding/binary"
	"math"
)

// postingsBytes is about where a term's postings are cut, so that no record grows with the input.
const postingsBytes = 32 << 10

// postings are some of the documents that hold a term, in order.
//
// Each is a varint: twice its distance from the one before, or from 0, plus 1 if the term
// occurs more than once. In that case another varint follows, with how often.
type postings struct {
	term      string
	documents int64
	encoded   []byte
}

type postingsWriter struct {
	postings
	last int64
	emit func(postings)
}

func (w *postingsWriter) start(term string) {
	w.postings, w.last = postings{term: term, encoded: w.encoded[:0]}, 0
}

func (w *postingsWriter) end() {
	if w.documents > 0 {
		w.emit(w.postings)
	}
}

// addCounts takes the term's count, which may be 0, in each document from first on.
func (w *postingsWriter) addCounts(first int64, counts []uint32) {
	for i, count := range counts {
		if count > 0 {
			w.encoded = appendPosting(w.encoded, first+int64(i)-w.last, uint64(count))
			w.last, w.documents = first+int64(i), w.documents+1
		}
	}
}

// addPlaces takes the document of each occurrence, in order and counted from first.
func (w *postingsWriter) addPlaces(first int64, places []uint16) {
	if len(w.encoded) >= postingsBytes {
		w.end()
		w.start(w.term)
	}
	encoded, last, documents := w.encoded, w.last-first, w.documents
	for i := 0; i < len(places); documents++ {
		place, start := places[i], i
		for i++; i < len(places) && places[i] == place; {
			i++
		}
		encoded = appendPosting(encoded, int64(place)-last, uint64(i-start))
		last = int64(place)
	}
	w.encoded, w.last, w.documents = encoded, last+first, documents
}

func appendPosting(encoded []byte, gap int64, count uint64) []byte {
	if count == 1 {
		return binary.AppendUvarint(encoded, uint64(gap)<<1)
	}
	return binary.AppendUvarint(binary.AppendUvarint(encoded, uint64(gap)<<1|1), count)
}

// A postingsReader steps through encoded postings, which may come from a damaged file.
type postingsReader struct {
	rest     []byte
	document int64
	count    uint32
}

// next reports whether there was another posting. If not, rest is empty unless the bytes make no sense.
func (r *postingsReader) next() bool {
	code, size := binary.Uvarint(r.rest)
	document, count := r.document+int64(code>>1), uint64(1)
	if size <= 0 || document <= r.document {
		return false
	}
	if code&1 != 0 {
		var more int
		if count, more = binary.Uvarint(r.rest[size:]); count < 2 || count > math.MaxUint32 {
			return false
		}
		size += more
	}
	r.rest, r.document, r.count = r.rest[size:], document, uint32(count)
	return true
}
