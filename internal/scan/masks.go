package scan

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/codec"
)

//go:generate go run -C gen .

// masks hold a bit for each byte of some text. They run at least one byte past its end, to a multiple of eight words.
type masks struct {
	separators, newlines []uint64 // a newline is a separator too
	spaces               []uint64 // spaces, tabs and carriage returns that are not separators
	quotes, returns      []uint64
	starts, ends         []uint64 // of cells
}

const maskCount = 7

// masksIn cuts words into the seven masks, each stride words long, in the order that the kernels use.
func masksIn(words []uint64, stride int) masks {
	mask := func(i int) []uint64 { return words[i*stride:][:stride] }
	return masks{mask(0), mask(1), mask(2), mask(3), mask(4), mask(5), mask(6)}
}

// A bitmap is the masks of some text, with their memory.
type bitmap struct {
	masks
	found  summary
	words  []uint64
	stride int
	tail   [8 * 64]byte
}

// A summary is what classify finds in all the text. Apart from the count, only being 0 or not matters.
type summary = [6]uint64

const (
	lineCount = iota
	anyQuote
	anySpace
	anyIndent // a line starts with a separator, a space, # or %
	atLineStart
	anyNonASCII
)

// kernels are the steps that have vector forms.
type kernels struct {
	// classify takes a positive multiple of 64 bytes. It writes the words of separators, newlines,
	// spaces, quotes and returns, each stride after the other, and adds to found.
	classify      func(text []byte, delimiter byte, masks []uint64, stride int, found *summary)
	resolveQuotes func(masks []uint64, stride int) (irregular, escapes, open bool)
	findCells     func(masks []uint64, stride int) (padded, bareReturn bool)
	// positions lists the set bits of one or more words, counting from first, and returns how many
	// there are. It may write up to positionSlack more.
	positions func(to []uint32, mask []uint64, first uint32) int
}

const positionSlack = 16

func (m *bitmap) classify(k *kernels, text []byte, delimiter byte) {
	whole := len(text) / len(m.tail) * 8
	n := whole + 8
	m.words = codec.Resized(m.words[:0], maskCount*n)
	m.stride = n
	m.masks = masksIn(m.words, n)
	if delimiter == 0 {
		delimiter = '\n'
	}
	m.found = summary{atLineStart: 1}
	if whole > 0 {
		k.classify(text[:64*whole], delimiter, m.words, n, &m.found)
	}
	padding := byte('x')
	if delimiter == padding {
		padding++
	}
	for i := copy(m.tail[:], text[64*whole:]); i < len(m.tail); i++ {
		m.tail[i] = padding
	}
	k.classify(m.tail[:], delimiter, m.words[whole:], n, &m.found)
}

// list appends the offsets of a mask's set bits, counting from first.
func (k *kernels) list(to []uint32, mask []uint64, first uint32) []uint32 {
	const step = 128 // words, to bound the space reserved in case every bit is set
	for part := range slices.Chunk(mask, step) {
		if need := len(to) + 64*len(part) + positionSlack; need > cap(to) {
			to = append(make([]uint32, 0, max(2*need, 12*len(mask))), to...)
		}
		to = to[:len(to)+k.positions(to[len(to):cap(to)], part, first)]
		first += 64 * step
	}
	return to
}

var portable = kernels{classifyPortable, resolveQuotesPortable, findCellsPortable, positionsPortable}

func classifyPortable(text []byte, delimiter byte, masks []uint64, stride int, found *summary) {
	for w := 0; len(text) > 0; w, text = w+1, text[64:] {
		var separators, newlines, spaces, quotes, returns, marks uint64
		for at := 0; at < 64; at += 8 {
			eight := binary.LittleEndian.Uint64(text[at:])
			separators |= gather(equalBytes(eight, delimiter)) << at
			newlines |= gather(equalBytes(eight, '\n')) << at
			spaces |= gather(equalBytes(eight, ' ')|equalBytes(eight|4*ones, '\r')) << at // a tab is \r less 4
			quotes |= gather(equalBytes(eight, '"')) << at
			returns |= gather(equalBytes(eight, '\r')) << at
			marks |= gather(equalBytes(eight, '#')|equalBytes(eight, '%')) << at
			found[anyNonASCII] |= eight & (0x80 * ones)
		}
		separators |= newlines
		spaces &^= separators
		masks[w] = separators
		masks[w+stride] = newlines
		masks[w+2*stride] = spaces
		masks[w+3*stride] = quotes
		masks[w+4*stride] = returns
		found[lineCount] += uint64(bits.OnesCount64(newlines))
		found[anyQuote] |= quotes
		found[anySpace] |= spaces
		found[anyIndent] |= following(newlines, &found[atLineStart]) & (separators | spaces | marks)
	}
}

const ones = 0x0101010101010101

// equalBytes sets the top bit of each of eight bytes that equals c.
func equalBytes(eight uint64, c byte) uint64 {
	x := eight ^ uint64(c)*ones
	return ^(x&(0x7f*ones) + 0x7f*ones | x) & (0x80 * ones)
}

// gather moves the top bits of eight bytes into the lowest one.
func gather(tops uint64) uint64 { return tops >> 7 * 0x0102040810204080 >> 56 }

func positionsPortable(to []uint32, mask []uint64, first uint32) (n int) {
	for _, word := range mask {
		for ; word != 0; word &= word - 1 {
			to[n] = first + uint32(bits.TrailingZeros64(word))
			n++
		}
		first += 64
	}
	return n
}

// following returns the bits that follow those of a word, with a carry from word to word.
func following(word uint64, carry *uint64) uint64 {
	next := word<<1 | *carry
	*carry = word >> 63
	return next
}

func count(mask []uint64) (n int) {
	for _, word := range mask {
		n += bits.OnesCount64(word)
	}
	return n
}
