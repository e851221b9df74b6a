package kernel

// A Prefilter finds the places in a text where one of eight short patterns may start. Each
// pattern has one bit, and is tested on four bytes, by the two halves of each.
type Prefilter struct {
	// Offsets are the distances of the tested bytes from the place, the greatest last.
	Offsets [4]int
	// Halves holds, for each offset, the patterns that allow each value of the
	// byte's low half, and then those that allow each value of its high half.
	Halves [4][32]byte
}

// Find returns the first place that passes, or -1. A byte beyond the text passes every test.
func (s *Prefilter) Find(text []byte) int {
	at := 0
	if places := len(text) - s.Offsets[3]; places > 0 {
		at = skipFailing.get()(text[:places], &s.Offsets, &s.Halves)
	}
	for ; at < len(text); at++ {
		patterns := byte(0xff)
		for i, offset := range s.Offsets {
			if at+offset < len(text) {
				patterns &= allowing(&s.Halves[i], text[at+offset])
			}
		}
		if patterns != 0 {
			return at
		}
	}
	return -1
}

func allowing(halves *[32]byte, b byte) byte { return halves[b&15] & halves[16+b>>4] }

// skipFailing returns how many of the first places certainly fail. It reads up to the last offset beyond them.
var skipFailing = portable(func(places []byte, offsets *[4]int, halves *[4][32]byte) int {
	a, b, c, d := shifted(places, offsets[0]), shifted(places, offsets[1]), shifted(places, offsets[2]), shifted(places, offsets[3])
	for at := range places {
		patterns := allowing(&halves[0], a[at]) & allowing(&halves[1], b[at])
		if patterns != 0 && patterns&allowing(&halves[2], c[at])&allowing(&halves[3], d[at]) != 0 {
			return at
		}
	}
	return len(places)
})

func shifted(places []byte, offset int) []byte { return places[offset : offset+len(places)] }
