package scan

// resolveQuotesPortable clears the masks inside quotes, and leaves in quotes only those that open
// a cell. It marks in ends the byte after each quote that closes one. The masks are of no use if it
// finds an irregular quote: one that neither opens a cell, closes one nor is doubled inside one.
func resolveQuotesPortable(words []uint64, stride int) (anyIrregular, anyEscapes, open bool) {
	var inside, afterClosing, afterReturn, irregular, escapes uint64
	afterSeparator := uint64(1)
	m := masksIn(words, stride)
	n := len(m.quotes)
	separators := m.separators[:n]
	newlines := m.newlines[:n]
	spaces := m.spaces[:n]
	returns := m.returns[:n]
	ends := m.ends[:n]
	for w, quotes := range m.quotes {
		// A prefix XOR sets the bits that have an odd number of quotes up to them.
		odd := quotes ^ quotes<<1
		odd ^= odd << 2
		odd ^= odd << 4
		odd ^= odd << 8
		odd ^= odd << 16
		odd ^= odd << 32
		inside = odd ^ uint64(int64(inside)>>63)
		separators[w] &^= inside
		newlines[w] &^= inside
		spaces[w] &^= inside
		returns[w] &^= inside
		opening := quotes & inside
		closed := following(quotes&^inside, &afterClosing)
		irregular |= opening &^ (following(separators[w], &afterSeparator) | closed)
		irregular |= closed&^(separators[w]|returns[w]|opening) | following(closed&returns[w], &afterReturn)&^newlines[w]
		escapes |= opening & closed
		m.quotes[w] = opening &^ closed
		ends[w] = closed &^ opening
	}
	return irregular != 0, escapes != 0, inside>>63 != 0
}

// findCellsPortable marks in starts the first byte of each cell, and in ends the second byte after
// it, so that no bit depends on a later one. It reports whether some cell has spaces around it,
// and whether some carriage return is not at a line's end, which makes the marks wrong.
func findCellsPortable(words []uint64, stride int) (padded, bareReturn bool) {
	var afterOpening, afterReturn, afterSpace, afterEnd, padding, bare uint64
	afterSeparator := uint64(1)
	m := masksIn(words, stride)
	n := len(m.separators)
	newlines := m.newlines[:n]
	spaces := m.spaces[:n]
	quotes := m.quotes[:n]
	returns := m.returns[:n]
	starts := m.starts[:n]
	ends := m.ends[:n]
	for w, separators := range m.separators {
		start := following(separators, &afterSeparator)
		lineFeed := following(returns[w], &afterReturn)
		blanks := spaces[w] &^ returns[w]
		end := (separators | returns[w]) &^ lineFeed &^ ends[w]
		starts[w] = start&^quotes[w] | following(quotes[w], &afterOpening)
		ends[w] |= following(end, &afterEnd)
		padding |= start&blanks | following(blanks, &afterSpace)&end
		bare |= lineFeed &^ newlines[w]
	}
	return padding != 0, bare != 0
}

// findWords marks in starts and ends the first byte of each run between spaces, and the byte after it.
func (m *masks) findWords() {
	afterGap := uint64(1)
	for w, separators := range m.separators {
		gap := separators | m.spaces[w]
		after := following(gap, &afterGap)
		m.starts[w], m.ends[w] = after&^gap, gap&^after
	}
}
