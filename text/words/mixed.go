package words

import (
	"encoding/binary"
	"math/bits"
	"sync/atomic"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/view"
)

// simple holds the UTF-8 of the lower case of each character that has been met and is
// simple, so can be lowered in place: it belongs in a word, is safe from NFC, and keeps its length.
var simple [1 << 16]atomic.Uint32

// appendMixed appends the words of a document that is not all ASCII. Most characters are simple
// or separate words. Only a run with some other, such as Han or an accent of its own, is read again.
func (s *Splitter) appendMixed(words []string, document string) []string {
	text := s.padded(document)
	if !s.KeepCase {
		lowerASCII(text)
	}
	s.slowPath = s.slowPath[:0]
	unaccounted := 0 // bytes that no character accounts for
	for at := 0; at < len(text); at += 64 {
		nonASCII, leads := markNonASCII(text[at:min(at+64, len(text))])
		others, folded := foldSimple(text[at:cap(text)], leads, s.KeepCase)
		unaccounted += nonASCII - folded
		for ; others != 0; others &= others - 1 {
			unaccounted -= s.foldOther(text, at+bits.TrailingZeros64(others))
		}
	}
	if unaccounted == 0 && len(s.slowPath) == 0 {
		return s.appendRuns(words, view.String(text))
	}
	s.runs = s.appendRuns(s.runs[:0], view.String(text))
	slowPath := s.slowPath
	for i, run := range s.runs {
		before := len(slowPath)
		for len(slowPath) > 0 && slowPath[0] < s.edges[2*i+1] {
			slowPath = slowPath[1:]
		}
		if unaccounted == 0 && len(slowPath) == before {
			words = append(words, run)
		} else {
			words = s.appendUnicode(words, run)
		}
	}
	return words
}

// markNonASCII counts the bytes that are not ASCII among up to 64, and marks those that start a character.
func markNonASCII(text []byte) (nonASCII int, leads uint64) {
	for at := 0; at < len(text); at += 8 {
		eight := binary.LittleEndian.Uint64(text[at : at+8])
		nonASCII += int(eight & topBits >> 7 * eachByte >> 56)
		leads |= shiftIn(0, eight&(eight<<1)&topBits) >> 56 << (at & 63)
	}
	return nonASCII, leads
}

// foldSimple folds the marked characters that are simple. It returns the marks of the rest, and the bytes it took.
func foldSimple(text []byte, leads uint64, keepCase bool) (others uint64, folded int) {
	for ; leads != 0; leads &= leads - 1 {
		c := (*[4]byte)(text[bits.TrailingZeros64(leads):])
		switch four := binary.LittleEndian.Uint32(c[:]); {
		case four&0xc0e0 == 0x80c0: // two bytes of UTF-8
			if lower := simple[four&0x1f<<6|four>>8&0x3f].Load(); lower != 0 {
				folded += 2
				if !keepCase {
					c[0], c[1] = byte(lower), byte(lower>>8)
				}
				continue
			}
		case four&0xc0c0f0 == 0x8080e0 && four&0x200f != 0: // three bytes, and not an overlong form
			if lower := simple[four&0x0f<<12|four>>2&0xfc0|four>>16&0x3f].Load(); lower != 0 {
				folded += 3
				if !keepCase {
					c[0], c[1], c[2] = byte(lower), byte(lower>>8), byte(lower>>16)
				}
				continue
			}
		}
		others |= leads & -leads
	}
	return others, folded
}

// foldOther deals with a character that is not known to be simple, and returns its length.
func (s *Splitter) foldOther(text []byte, at int) int {
	r, width := utf8.DecodeRune(text[at:])
	t := traitOf(r)
	switch lower := rune(t & lowerCase); {
	case t&(inWord|alone|respelt) == 0 && width > 1:
		for i := at; i < at+width; i++ {
			s.masks[i/64] &^= 1 << (i % 64)
		}
	case t&^(lowerCase|capital) == inWord && int(r) < len(simple) && utf8.RuneLen(lower) == width:
		var encoded [4]byte
		utf8.EncodeRune(encoded[:], lower)
		simple[r].Store(binary.LittleEndian.Uint32(encoded[:]))
		if !s.KeepCase {
			copy(text[at:], encoded[:width])
		}
	default:
		s.slowPath = append(s.slowPath, uint32(at))
	}
	return width
}
