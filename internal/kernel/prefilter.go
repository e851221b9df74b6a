package kernel

// A Prefilter finds the positions in a text where one of eight short patterns may start. Each
// pattern has one bit, and is tested on four bytes, by the two nibbles of each, as in Hyperscan's Teddy.
type Prefilter struct {
	// Offsets are the distances of the tested bytes from the position, the greatest last.
	Offsets [4]int
	// Nibbles holds, for each offset, the patterns that allow each value of the
	// byte's low nibble, and then those that allow each value of its high nibble.
	Nibbles [4][32]byte
}

// Find returns the first position that passes, or -1. A byte beyond the text passes every test.
func (s *Prefilter) Find(text []byte) int {
	at := 0
	if positions := len(text) - s.Offsets[3]; positions > 0 {
		at = skipFailing.get()(text[:positions], &s.Offsets, &s.Nibbles)
	}
	for ; at < len(text); at++ {
		patterns := byte(0xff)
		for i, offset := range s.Offsets {
			if at+offset < len(text) {
				patterns &= patternsAllowing(&s.Nibbles[i], text[at+offset])
			}
		}
		if patterns != 0 {
			return at
		}
	}
	return -1
}

func patternsAllowing(nibbles *[32]byte, b byte) byte { return nibbles[b&15] & nibbles[16+b>>4] }

// skipFailing returns how many of the first positions certainly fail. It reads up to the last offset beyond them.
var skipFailing = portable(func(positions []byte, offsets *[4]int, nibbles *[4][32]byte) int {
	a, b, c, d := shifted(positions, offsets[0]), shifted(positions, offsets[1]), shifted(positions, offsets[2]), shifted(positions, offsets[3])
	for at := range positions {
		patterns := patternsAllowing(&nibbles[0], a[at]) & patternsAllowing(&nibbles[1], b[at])
		if patterns != 0 && patterns&patternsAllowing(&nibbles[2], c[at])&patternsAllowing(&nibbles[3], d[at]) != 0 {
			return at
		}
	}
	return len(positions)
})

func shifted(positions []byte, offset int) []byte { return positions[offset : offset+len(positions)] }
