// Package words cuts text into words, the same way for every command.
//
// A word is a run of Unicode letters, marks and decimal digits, in lower case and NFC.
// A Han character is a word alone. Bytes that are not UTF-8 end a word. Invisible characters,
// such as a soft hyphen, are dropped; ligatures and full-width forms become plain letters, and İ becomes i.
package words

import (
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
)

// InvalidCounter is the session counter of the bytes that were not UTF-8.
const InvalidCounter = "words.invalid"

// Options change what a word is.
type Options struct {
	KeepCase bool `json:"keep_case"`
	// StopWords leaves out the commonest function words of English.
	StopWords bool `json:"stop_words"`
	// Stem cuts English words to their Snowball stems.
	Stem bool `json:"stem"`

	// keepSpelling is set for a saved file whose words were not respelt, so that new text still matches them.
	keepSpelling bool
	// NGrams, if above 1, adds each run of up to so many words, joined by spaces.
	NGrams int `json:"ngrams,omitempty"`
}

// A Splitter cuts documents into words for one goroutine. Its zero value has the default options.
type Splitter struct {
	Options
	// Invalid counts the bytes that were not UTF-8.
	Invalid int64

	free     []byte   // memory for words that differ from their document's bytes
	masks    []uint64 // a bit for each byte of the document that may be in a word
	edges    []uint32 // where each run of such bytes starts and ends
	slowPath []uint32 // the places of characters that cannot be lowered in place
	runs     []string
	unicode  unicodeScratch
	english  englishFilter
}

// For returns the calling step's splitter. Call Done when a block has been split.
func For(t *mr.Task, options Options) *Splitter {
	s := mr.Scratch[Splitter](t)
	s.Options = options
	return s
}

// Done moves the count of invalid bytes to the task's counter.
func (s *Splitter) Done(t *mr.Task) {
	if s.Invalid > 0 {
		t.Count(InvalidCounter, s.Invalid)
		s.Invalid = 0
	}
}

// Append appends a document's words, which may share its memory.
func (s *Splitter) Append(words []string, document string) []string {
	first := len(words)
	capitals, nonASCII := s.classify(document)
	switch {
	case nonASCII:
		words = s.appendMixed(words, document)
	case capitals && !s.KeepCase:
		words = s.appendRuns(words, view.String(lowerASCII(s.padded(document))))
	default:
		words = s.appendRuns(words, document)
	}
	if s.StopWords || s.Stem {
		words = words[:first+len(s.english.apply(words[first:], s.Options))]
	}
	if s.NGrams > 1 {
		words = s.appendNGrams(words, first)
	}
	return words
}

// pieceBytes is the length past which a document is split a part at a time.
var pieceBytes = threshold.Size{Normal: 64 << 10, Tiny: 16}

// Pieces cuts a long document between words, so that its words need not all be held at once.
func Pieces(document string) iter.Seq[string] {
	size := pieceBytes.Get()
	return func(yield func(string) bool) {
		for more := true; more; {
			end := len(document)
			if end > size {
				end = Break(document, size)
			}
			more = yield(document[:end]) && end < len(document)
			document = document[end:]
		}
	}
}

// FitDistinct refuses a document with so many different words that their tables, which are held whole, would pass the budget.
func FitDistinct(distinct int, memory int64) error {
	const (
		fitsAnyWorker = 1 << 17
		bytesEach     = 600 // in all the tasks together, with the growth of the tables and the copies sent on
	)
	if need := bytesEach * float64(distinct); distinct > fitsAnyWorker && need > float64(memory) {
		return &mr.MemoryError{What: fmt.Sprintf("a document has over %d different words; twice as many", distinct-1), Need: 2 * need, Budget: float64(memory)}
	}
	return nil
}

// Break returns the first place from at on that is not inside a word, or the document's length.
func Break(document string, at int) int {
	for skipped := 1; at < len(document) && !utf8.RuneStart(document[at]) && skipped < utf8.UTFMax; skipped++ {
		at++
	}
	for i, r := range document[min(at, len(document)):] {
		if traitOf(r)&(inWord|respelt) == 0 {
			return at + i
		}
	}
	return len(document)
}

// appendRuns appends the runs of bytes that classify marked.
func (s *Splitter) appendRuns(runs []string, document string) []string {
	edges := s.edges[:cap(s.edges)]
	n := 0
	inside := uint64(0)
	for i, mask := range s.masks {
		if len(edges) < n+64 {
			edges = slices.Grow(edges[:n], n+64)
			edges = edges[:cap(edges)]
		}
		changes := mask ^ (mask<<1 | inside)
		inside = mask >> 63
		count := bits.OnesCount64(changes)
		base := uint32(64 * i)
		// Writing past the last edge costs less than a loop whose length cannot be predicted.
		for at := n; at < n+count; at += 8 {
			eight := (*[8]uint32)(edges[at:])
			eight[0] = base + uint32(bits.TrailingZeros64(changes))
			changes &= changes - 1
			eight[1] = base + uint32(bits.TrailingZeros64(changes))
			changes &= changes - 1
			eight[2] = base + uint32(bits.TrailingZeros64(changes))
			changes &= changes - 1
			eight[3] = base + uint32(bits.TrailingZeros64(changes))
			changes &= changes - 1
			eight[4] = base + uint32(bits.TrailingZeros64(changes))
			changes &= changes - 1
			eight[5] = base + uint32(bits.TrailingZeros64(changes))
			changes &= changes - 1
			eight[6] = base + uint32(bits.TrailingZeros64(changes))
			changes &= changes - 1
			eight[7] = base + uint32(bits.TrailingZeros64(changes))
			changes &= changes - 1
		}
		n += count
	}
	s.edges = edges
	first := len(runs)
	runs = slices.Grow(runs, n/2)[:first+n/2]
	for i := range runs[first:] {
		runs[first+i] = document[edges[2*i]:edges[2*i+1]]
	}
	return runs
}

// allocate returns memory for a new string. It is never used again, so the string is safe to hold.
func (s *Splitter) allocate(size int) []byte {
	if size > len(s.free) {
		s.free = make([]byte, max(size, 32<<10))
	}
	buffer := s.free[:size:size]
	s.free = s.free[size:]
	return buffer
}
