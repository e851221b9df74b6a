package words

import (
	"encoding/binary"
	"math/bits"
	"sync/atomic"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/view"
)

// plain holds the UTF-8 of the lower case of each character that has been met and can be
// folded where it stands: it belongs in a word, is safe from NFC, and keeps its length.
var plain [1 << 16]atomic.Uint32

// appendMixed appends the words of a document that is not all ASCII. Most characters are plain
// or part words. Only a run with some other, such as Han or an accent of its own, is read again.
func (s *Splitter) appendMixed(words []string, document string) []string {
	text := s.padded(document)
	if !s.KeepCase {
		lowerASCII(text)
	}
	s.awkward = s.awkward[:0]
	stray := 0 // bytes that no character accounts for
	for at := 0; at < len(text); at += 64 {
		wide, leads := markWide(text[at:min(at+64, len(text))])
		others, folded := foldPlain(text[at:cap(text)], leads, s.KeepCase)
		for stray += wide - folded; others != 0; others &= others - 1 {
			stray -= s.foldOther(text, at+bits.TrailingZeros64(others))
		}
	}
	if stray == 0 && len(s.awkward) == 0 {
		return s.appendRuns(words, view.String(text))
	}
	s.runs = s.appendRuns(s.runs[:0], view.String(text))
	awkward := s.awkward
	for i, run := range s.runs {
		before := len(awkward)
		for len(awkward) > 0 && awkward[0] < s.edges[2*i+1] {
			awkward = awkward[1:]
		}
		if stray == 0 && len(awkward) == before {
			words = append(words, run)
		} else {
			words = s.appendWide(words, run)
		}
	}
	return words
}

// markWide counts the bytes that are not ASCII among up to 64, and marks those that start a character.
func markWide(text []byte) (wide int, leads uint64) {
	for at := 0; at < len(text); at += 8 {
		eight := binary.LittleEndian.Uint64(text[at : at+8])
		wide += int(eight & topBits >> 7 * eachByte >> 56)
		leads |= shiftIn(0, eight&(eight<<1)&topBits) >> 56 << (at & 63)
	}
	return wide, leads
}

// foldPlain folds the marked characters that are plain. It returns the marks of the rest, and the bytes it took.
func foldPlain(text []byte, leads uint64, keepCase bool) (others uint64, folded int) {
	for ; leads != 0; leads &= leads - 1 {
		c := (*[4]byte)(text[bits.TrailingZeros64(leads):])
		switch four := binary.LittleEndian.Uint32(c[:]); {
		case four&0xc0e0 == 0x80c0:
			if lower := plain[four&0x1f<<6|four>>8&0x3f].Load(); lower != 0 {
				if folded += 2; !keepCase {
					c[0], c[1] = byte(lower), byte(lower>>8)
				}
				continue
			}
		case four&0xc0c0f0 == 0x8080e0 && four&0x200f != 0:
			if lower := plain[four&0x0f<<12|four>>2&0xfc0|four>>16&0x3f].Load(); lower != 0 {
				if folded += 3; !keepCase {
					c[0], c[1], c[2] = byte(lower), byte(lower>>8), byte(lower>>16)
				}
				continue
			}
		}
		others |= leads & -leads
	}
	return others, folded
}

// foldOther deals with a character that is not known to be plain, and returns its length.
func (s *Splitter) foldOther(text []byte, at int) int {
	r, width := utf8.DecodeRune(text[at:])
	t := traitOf(r)
	switch lower := rune(t & lowerCase); {
	case t&(inWord|alone) == 0 && width > 1:
		for i := at; i < at+width; i++ {
			s.masks[i/64] &^= 1 << (i % 64)
		}
	case t&^(lowerCase|capital) == inWord && int(r) < len(plain) && utf8.RuneLen(lower) == width:
		var encoded [4]byte
		utf8.EncodeRune(encoded[:], lower)
		if plain[r].Store(binary.LittleEndian.Uint32(encoded[:])); !s.KeepCase {
			copy(text[at:], encoded[:width])
		}
	default:
		s.awkward = append(s.awkward, uint32(at))
	}
	return width
}
