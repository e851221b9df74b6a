package dictionary

import (
	"sort"
	"strings"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// route sends each word to its range.
func route(p ranges, in mr.Flow[localBlock]) mr.Flow[request] {
	finders := make([]rangeFinder, len(p.bounds))
	for domain, bounds := range p.bounds {
		finders[domain] = newRangeFinder(bounds)
	}
	return mr.Shuffle(in, p.n, func(t *mr.Task, in mr.In[localBlock], out *mr.Shuffler[request]) error {
		r := mr.Scratch[rangeSorter](t)
		for d := range in.Records() {
			if d.words.Len() == 0 {
				continue
			}
			r.keys = codec.Resized(r.keys[:0], d.words.Len())
			r.ranges = codec.Resized(r.ranges[:0], d.words.Len())
			finders[d.domain].locate(r.ranges, r.keys, &d.words)
			for to, s := range r.arrange(&d.words, p.n) {
				if s.words > s.firstWord {
					words := Words{ends: r.ends[s.firstWord:s.words], text: r.text[s.firstByte:s.bytes]}
					out.Emit(to, request{t.Partition(), d.domain, r.codes[s.firstWord:s.words], words})
				}
			}
		}
		return nil
	})
}

// A rangeFinder finds the ranges of words, mostly by a key of eight bytes.
type rangeFinder struct {
	bounds []string
	// prefix starts every bound and makes it text. Keys come from what follows, where there is one.
	prefix string
	keys   []uint64
}

func newRangeFinder(bounds []string) rangeFinder {
	l := rangeFinder{bounds: bounds}
	if len(bounds) > 0 {
		l.prefix = bounds[0]
	}
	for _, bound := range bounds {
		for !strings.HasPrefix(bound, l.prefix) {
			l.prefix = l.prefix[:len(l.prefix)-1]
		}
	}
	if !isText(table.IDKey(l.prefix + "0")) {
		l.prefix = ""
	}
	for _, bound := range bounds {
		l.keys = append(l.keys, l.key(bound))
	}
	return l
}

// isText tells the [table.IDKey] of text from that of a whole number.
func isText(key uint64) bool { return key >= 1<<63 }

// key returns a number that keeps the order of words, though different words may share one.
func (l *rangeFinder) key(word string) uint64 {
	switch {
	case l.prefix == "":
		return table.IDKey(word)
	case strings.HasPrefix(word, l.prefix):
		return radix.StringKey(word[len(l.prefix):])
	case table.CompareIDs(word, l.prefix) < 0:
		return 0
	}
	return 1<<64 - 1
}

// locate sets the range of each word. The binary searches run as one batch, so that their cache misses overlap.
func (l *rangeFinder) locate(ranges []uint32, keys []uint64, words *Words) {
	for i := range keys {
		keys[i] = l.key(words.view(i))
	}
	radix.CountBelow(ranges, l.keys, keys)
	for i, key := range keys {
		if to := int(ranges[i]); to < len(l.keys) && l.keys[to] == key {
			ranges[i] += uint32(l.countTied(to, words.view(i)))
		}
	}
}

// countTied returns how many bounds come before a word, of those from the first that has its key.
func (l *rangeFinder) countTied(first int, word string) int {
	return sort.Search(len(l.keys)-first, func(i int) bool {
		return l.keys[first+i] > l.keys[first] || table.CompareIDs(word, l.bounds[first+i]) <= 0
	})
}

// A rangeSorter groups a batch of words by range with a counting sort, so that each range gets one record.
type rangeSorter struct {
	keys                []uint64
	ranges, codes, ends []uint32
	text                []byte
	spans               []span
}

// A span is where one range's words start and end in a rangeSorter.
type span struct{ firstWord, words, firstByte, bytes uint32 }

// shortWord is how many bytes are copied for any word of at most that many, which is quicker than copying exactly.
const shortWord = 16

// arrange copies the words, each to the span of its range.
func (r *rangeSorter) arrange(words *Words, n int) []span {
	spans := codec.Resized(r.spans[:0], n)
	clear(spans)
	start := uint32(0)
	for i, end := range words.ends {
		s := &spans[r.ranges[i]]
		s.words++
		s.bytes += end - start
		start = end
	}
	var word, bytes uint32
	for i, s := range spans {
		spans[i] = span{word, word, bytes, bytes}
		word += s.words
		bytes += s.bytes + shortWord
	}
	codes := codec.Resized(r.codes[:0], int(word))
	ends := codec.Resized(r.ends[:0], int(word))
	text := codec.Resized(r.text[:0], int(bytes))
	start = 0
	for i, end := range words.ends {
		s := &spans[r.ranges[i]]
		if from := words.text[start:]; end-start <= shortWord && len(from) >= shortWord {
			short := [shortWord]byte(from)
			*(*[shortWord]byte)(text[s.bytes:]) = short
		} else {
			copy(text[s.bytes:], from[:end-start])
		}
		s.bytes += end - start
		codes[s.words] = words.First + uint32(i)
		ends[s.words] = s.bytes - s.firstByte
		s.words++
		start = end
	}
	r.spans, r.codes, r.ends, r.text = spans, codes, ends, text
	return spans
}
