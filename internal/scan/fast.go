package scan

import (
	"bytes"
	"math/bits"
	"slices"
)

// maxMaskedBytes bounds the text that is read through masks, and so their memory.
const maxMaskedBytes = 2 * MaxColumns

// measureWithMasks measures the whole records of some lines, or none if their quotes are unusual.
func (s *Scanner) measureWithMasks(text []byte) (e Extent) {
	if len(text) == 0 || len(text) > maxMaskedBytes {
		return e
	}
	m, marked := &s.masks, s.Delimiter
	if s.Comment != 0 {
		if s.Delimiter != 0 {
			return e
		}
		marked = s.Comment // A line that starts with it then counts as indented.
	}
	m.classify(&s.kernels, text, marked)
	if s.needsGrammar(text) {
		return e
	}
	e = Extent{len(text), int(m.found[lineCount]), int(m.found[lineCount])}
	if s.hasQuotes() {
		irregular, _, open := s.kernels.resolveQuotes(m.words, m.stride)
		if irregular {
			return Extent{}
		}
		e.Rows = count(m.newlines)
		if open {
			e.Bytes = pastLastBit(m.newlines)
			e.Lines -= bytes.Count(text[e.Bytes:], newline)
		}
	}
	e.Rows -= s.countSkipped(text)
	return e
}

func (s *Scanner) hasQuotes() bool { return s.masks.found[anyQuote] != 0 && s.Quoting != NoQuoting }

// needsGrammar reports whether text that has been classified may hold what the masks do not mark.
func (s *Scanner) needsGrammar(text []byte) bool {
	found := &s.masks.found
	return s.hasQuotes() && (s.Aligned || s.Backslash && bytes.IndexByte(text, '\\') >= 0) ||
		found[anyNonASCII] != 0 && startsLine(text, byteOrderMark) ||
		found[anyIndent] != 0 && s.Remarks != NoRemarks && (startsLine(text, "# ", "##", "#%", "#\r", "#\n") || startsLine(text, "% ", "%%", "%#", "%\r", "%\n"))
}

// startsLine reports whether some line starts with one of the prefixes, which share their first byte.
func startsLine(text []byte, prefixes ...string) bool {
	for at := 0; ; at++ {
		i := bytes.IndexByte(text[at:], prefixes[0][0])
		if i < 0 {
			return false
		}
		at += i
		if (at == 0 || text[at-1] == '\n') && slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(text[at:], []byte(prefix)) }) {
			return true
		}
	}
}

func pastLastBit(mask []uint64) int {
	for w := len(mask) - 1; w >= 0; w-- {
		if mask[w] != 0 {
			return 64*w + bits.Len64(mask[w])
		}
	}
	return 0
}

// countSkipped counts the blank rows and comments, among the lines that start as one might.
func (s *Scanner) countSkipped(text []byte) (n int) {
	m := &s.masks
	if m.found[anyIndent] == 0 && !s.hasQuotes() {
		return 0
	}
	if !s.hasQuotes() {
		clear(m.quotes)
	}
	carry := uint64(1)
	for w, newlines := range m.newlines {
		// A quote matters only if the cell ends with the next byte, or may.
		emptyQuotes := m.quotes[w] & (m.ends[w]>>2 | 3<<62)
		for starts := following(newlines, &carry) & (m.separators[w] | m.spaces[w] | emptyQuotes); starts != 0; starts &= starts - 1 {
			if _, skipped := s.skip(text, 64*w+bits.TrailingZeros64(starts)); skipped {
				n++
			}
		}
	}
	return n
}

// splitWithMasks fills s.cells if the rows are of one width, with usual quotes and none blank.
func (s *Scanner) splitWithMasks(text []byte) bool {
	if len(text) == 0 || len(text) > maxMaskedBytes || s.Comment != 0 || s.BlankRows {
		return false
	}
	m, c, k := &s.masks, &s.cells, &s.kernels
	m.classify(k, text, s.Delimiter)
	if s.Aligned || s.needsGrammar(text) {
		return false
	}
	c.Rows = int(m.found[lineCount])
	c.ASCII = m.found[anyNonASCII] == 0
	if s.hasQuotes() {
		irregular, escapes, open := k.resolveQuotes(m.words, m.stride)
		records := count(m.newlines)
		if irregular || open || s.Delimiter == Spaces {
			return false
		}
		c.Multiline = records != c.Rows
		c.Rows, c.Escapes = records, escapes
	}
	if s.countSkipped(text) > 0 {
		return false
	}
	padded := false
	switch {
	case s.Delimiter == Spaces:
		m.findWords()
		c.Starts, c.Ends = k.list(c.Starts, m.starts, 0), k.list(c.Ends, m.ends, 0)
	case !s.hasQuotes() && m.found[anySpace] == 0:
		c.Starts, c.Ends = k.list(append(c.Starts, 0), m.separators, 1), k.list(c.Ends, m.separators, 0)
	default:
		if !s.hasQuotes() {
			clear(m.quotes)
			clear(m.ends)
		}
		var bareReturn bool
		padded, bareReturn = k.findCells(m.words, m.stride)
		if bareReturn {
			return false
		}
		c.Starts, c.Ends = k.list(c.Starts, m.starts, 0), k.list(c.Ends, m.ends, ^uint32(0))
	}
	c.Starts = c.Starts[:len(c.Ends)] // Another cell would start after the last newline.
	c.Width = len(c.Ends) / c.Rows
	if c.Width*c.Rows != len(c.Ends) || !s.rowsStartLines() {
		return false
	}
	if padded && !s.KeepSpaces {
		s.trim()
	}
	return true
}

// rowsStartLines checks that every row, taken to be of the same width, follows a newline.
func (s *Scanner) rowsStartLines() bool {
	text := s.cells.Text
	starts := s.cells.Starts
	width := s.cells.Width
	for cell := width; cell < len(starts); cell += width {
		at := int(starts[cell]) - 1
		if text[at] == '\n' {
			continue
		}
		if text[at] == '"' {
			at--
		}
		for at > 0 && s.classes[text[at]] == space {
			at--
		}
		if text[at] != '\n' {
			return false
		}
	}
	return true
}

func (s *Scanner) trim() {
	c := &s.cells
	for cell, start := range c.Starts {
		if c.Quoted(cell) {
			continue
		}
		end := c.Ends[cell]
		for start < end && s.classes[c.Text[start]] == space {
			start++
		}
		for start < end && s.classes[c.Text[end-1]] == space {
			end--
		}
		c.Starts[cell], c.Ends[cell] = start, end
	}
}
