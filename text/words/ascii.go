package words

import "encoding/binary"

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
func (s *Splitter) classify(document string) (capitals, wide bool) {
	var upper, all uint64
	var tail [64]byte
	rest := asBytes(document)
	s.masks = s.masks[:0]
	for more := true; more; {
		chunk := &tail
		if more = len(rest) >= 64; more {
			chunk, rest = (*[64]byte)(rest), rest[64:]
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
			mask = mask>>8 | marks*0x0002040810204081&(0xff<<56)
		}
		s.masks = append(s.masks, mask)
	}
	return upper != 0, all&topBits != 0
}

// lowerASCII returns a copy of the document with A to Z in lower case.
func (s *Splitter) lowerASCII(document string) string {
	lowered := s.keep((len(document) + 7) &^ 7)
	copy(lowered, document)
	for rest := lowered; len(rest) >= 8; rest = rest[8:] {
		eight := binary.LittleEndian.Uint64(rest)
		binary.LittleEndian.PutUint64(rest, eight|between(eight&^topBits, 'A', 'Z')&^eight>>2)
	}
	return asString(lowered[:len(document)])
}
