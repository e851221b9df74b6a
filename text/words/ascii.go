package words

import (
	"encoding/binary"

	"github.com/quarry/quarry/internal/view"
)

const (
	eachByte = 0x0101010101010101
	topBits  = 0x80 * eachByte
	caseBits = 0x20 * eachByte
)

// between sets the top bit of each byte that is from low to high. The bytes must be below 0x80.
func between(eight uint64, low, high byte) uint64 {
	return (eight + uint64(0x80-low)*eachByte) &^ (eight + uint64(0x7f-high)*eachByte) & topBits
}

// classify sets a bit in s.masks for each byte that is an ASCII letter or digit or is not ASCII.
// The last mask ends in a clear bit, so that every run ends.
func (s *Splitter) classify(document string) (capitals, nonASCII bool) {
	var upper, all uint64
	var tail [64]byte
	rest := view.Bytes(document)
	s.masks = s.masks[:0]
	for more := true; more; {
		chunk := &tail
		more = len(rest) >= 64
		if more {
			chunk = (*[64]byte)(rest)
			rest = rest[64:]
		} else {
			copy(tail[:], rest)
		}
		var mask uint64
		for i := 0; i <= 56; i += 8 {
			eight := binary.LittleEndian.Uint64(chunk[i : i+8])
			low := eight &^ topBits
			letters := between(low|caseBits, 'a', 'z')
			upper |= letters &^ (eight << 2) &^ eight
			all |= eight
			marks := letters | between(low, '0', '9') | eight&topBits
			mask = shiftIn(mask, marks)
		}
		s.masks = append(s.masks, mask)
	}
	return upper != 0, all&topBits != 0
}

// shiftIn moves a mask down by eight bits, and puts the top bits of eight bytes above it.
func shiftIn(mask, tops uint64) uint64 { return mask>>8 | tops*0x0002040810204081&(0xff<<56) }

// padded returns a copy of the document, with 8 spare bytes after it, so that 8 can be loaded at any place.
func (s *Splitter) padded(document string) []byte {
	text := s.allocate(len(document) + 8)[:len(document)]
	copy(text, document)
	return text
}

// lowerASCII puts A to Z in lower case, in padded text.
func lowerASCII(text []byte) []byte {
	for at := 0; at < len(text); at += 8 {
		eight := binary.LittleEndian.Uint64(text[at : at+8])
		binary.LittleEndian.PutUint64(text[at:at+8], eight|between(eight&^topBits, 'A', 'Z')&^eight>>2)
	}
	return text
}
