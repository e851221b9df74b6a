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
func route(p ranges, in mr.Flow[draft]) mr.Flow[request] {
	locators := make([]locator, len(p.bounds))
	for domain, bounds := range p.bounds {
		locators[domain] = newLocator(bounds)
	}
	return mr.MapBlocks(in, func(t *mr.Task, drafts []draft, out *mr.Out[request]) error {
		r := mr.Scratch[router](t)
		for _, d := range drafts {
			if d.words.Len() == 0 {
				continue
			}
			r.keys, r.ranges = codec.Resized(r.keys[:0], d.words.Len()), codec.Resized(r.ranges[:0], d.words.Len())
			locators[d.domain].locate(r.ranges, r.keys, &d.words)
			for to, s := range r.arrange(&d.words, p.n) {
				if s.words > s.firstWord {
					words := Words{ends: r.ends[s.firstWord:s.words], text: r.text[s.firstByte:s.bytes]}
					out.Emit(request{t.Partition(), to, d.domain, r.codes[s.firstWord:s.words], words})
				}
			}
		}
		return nil
	})
}

// A locator finds the ranges of words, mostly by a key of eight bytes.
type locator struct {
	bounds []string
	// prefix starts every bound and makes it text. Keys come from what follows, where there is one.
	prefix string
	keys   []uint64
}

func newLocator(bounds []string) locator {
	l := locator{bounds: bounds}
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

// key never falls as words rise.
func (l *locator) key(word string) uint64 {
	switch {
	case l.prefix == "":
		return table.IDKey(word)
	case strings.HasPrefix(word, l.prefix):
		return mr.StringKey(word[len(l.prefix):])
	case table.CompareIDs(word, l.prefix) < 0:
		return 0
	}
	return 1<<64 - 1
}

// locate sets the range of each word. The searches have a loop of their own, in which they overlap.
func (l *locator) locate(ranges []uint32, keys []uint64, words *Words) {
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
func (l *locator) countTied(first int, word string) int {
	return sort.Search(len(l.keys)-first, func(i int) bool {
		return l.keys[first+i] > l.keys[first] || table.CompareIDs(word, l.bounds[first+i]) <= 0
	})
}

// A router lays words out by range.
type router struct {
	keys                []uint64
	ranges, codes, ends []uint32
	text                []byte
	shares              []share
}

// A share is where one range's words start and end in a router.
type share struct{ firstWord, words, firstByte, bytes uint32 }

// shortWord is how many bytes are copied for any word of at most that many, which is quicker than copying exactly.
const shortWord = 16

// arrange copies the words, each to the share of its range.
func (r *router) arrange(words *Words, n int) []share {
	shares := codec.Resized(r.shares[:0], n)
	clear(shares)
	start := uint32(0)
	for i, end := range words.ends {
		s := &shares[r.ranges[i]]
		s.words, s.bytes, start = s.words+1, s.bytes+end-start, end
	}
	var word, bytes uint32
	for i, s := range shares {
		shares[i], word, bytes = share{word, word, bytes, bytes}, word+s.words, bytes+s.bytes+shortWord
	}
	codes, ends, text := codec.Resized(r.codes[:0], int(word)), codec.Resized(r.ends[:0], int(word)), codec.Resized(r.text[:0], int(bytes))
	start = 0
	for i, end := range words.ends {
		s := &shares[r.ranges[i]]
		if from := words.text[start:]; end-start <= shortWord && len(from) >= shortWord {
			short := [shortWord]byte(from)
			*(*[shortWord]byte)(text[s.bytes:]) = short
		} else {
			copy(text[s.bytes:], from[:end-start])
		}
		s.bytes += end - start
		codes[s.words], ends[s.words] = words.First+uint32(i), s.bytes-s.firstByte
		s.words, start = s.words+1, end
	}
	r.shares, r.codes, r.ends, r.text = shares, codes, ends, text
	return shares
}
