package scan

import "bytes"

// Every function here takes text that ends in a newline, which stops each of their loops.

func lineEnd(text []byte, at int) int { return at + bytes.IndexByte(text[at:], '\n') + 1 }

func (s *Scanner) pastSpaces(text []byte, at int) int {
	for s.classes[text[at]] == space {
		at++
	}
	return at
}

// skip returns the end of the line at a record's start, if it is a comment or has only empty cells.
func (s *Scanner) skip(text []byte, at int) (next int, skipped bool) {
	for ; !s.BlankRows; at++ {
		switch c := text[at]; {
		case c == '\n':
			return at + 1, true
		case s.classes[c] != content:
		case c == s.Comment && c != 0:
			return lineEnd(text, at), true
		case c == '"' && s.Quoting != NoQuoting && text[at+1] == '"' && text[at+2] != '"':
			at++
		default:
			return 0, false
		}
	}
	return 0, false
}

// record returns where a record ends, or -1 if that depends on what follows the text.
// It adds the record to cells, unless that is nil.
func (s *Scanner) record(text []byte, at int, final bool, cells *Cells) int {
	end := lineEnd(text, at)
	if cells == nil && (s.Quoting == NoQuoting || bytes.IndexByte(text[at:end], '"') < 0) {
		return end
	}
	for width := 1; ; width++ {
		if at >= end {
			end = lineEnd(text, at)
		}
		c, ok := s.cell(text, at, end-1, final)
		if !ok {
			return -1
		}
		if cells != nil && width <= MaxColumns+1 {
			s.add(cells, c)
		}
		at = c.next
		if text[at] == '\n' {
			if cells != nil {
				cells.endRow(min(width, MaxColumns+1))
			}
			return at + 1
		}
		if s.Delimiter != Spaces {
			at++
		}
	}
}

type cell struct {
	start, end             int
	next                   int // the separator that follows, or the next cell after a run of spaces
	quoted, escapes, stray bool
}

func (s *Scanner) add(cells *Cells, c cell) {
	if c.stray && s.Quoting == Strict {
		cells.Strays = append(cells.Strays, len(cells.Starts))
	}
	if c.quoted && s.couldBeSeveralRows(cells.Text[c.start:c.end]) {
		cells.Multiline++
	}
	cells.Escapes = cells.Escapes || c.escapes
	cells.Starts, cells.Ends = append(cells.Starts, uint32(c.start)), append(cells.Ends, uint32(c.end))
}

func (s *Scanner) couldBeSeveralRows(quoted []byte) bool {
	return s.Quoting == Lenient && bytes.IndexByte(quoted, '\n') >= 0 &&
		(s.Delimiter == 0 || bytes.IndexByte(quoted, s.Delimiter) >= 0)
}

// cell reads from at, which is in the line that has its newline at lineEnd.
func (s *Scanner) cell(text []byte, at, lineEnd int, final bool) (c cell, ok bool) {
	keepSpaces := s.KeepSpaces && s.Delimiter != Spaces
	if !keepSpaces {
		at = s.pastSpaces(text, at)
	}
	c.start = at
	if text[at] == '"' && s.Quoting != NoQuoting {
		end, escapes := closingQuote(text, at+1)
		if end < 0 && !final {
			return c, false
		}
		if end >= 0 {
			next := s.pastSpaces(text, end+1)
			if s.classes[text[next]] == separator || s.Delimiter == Spaces && next > end+1 {
				return cell{start: at + 1, end: end, next: next, quoted: true, escapes: escapes}, true
			}
		}
		c.stray = true
	}
	if s.Delimiter == Spaces {
		for s.classes[text[at]] == content {
			at++
		}
		c.end, c.next = at, s.pastSpaces(text, at)
		return c, true
	}
	if i := bytes.IndexByte(text[at:lineEnd], s.Delimiter); i >= 0 && s.Delimiter != 0 {
		at += i
	} else {
		at = lineEnd
	}
	c.end, c.next = at, at
	if !keepSpaces {
		for c.end > c.start && s.classes[text[c.end-1]] == space {
			c.end--
		}
	} else if c.end > c.start && text[at] == '\n' && text[at-1] == '\r' {
		c.end--
	}
	return c, true
}

// closingQuote returns the first quote from at that is not doubled, or -1.
func closingQuote(text []byte, at int) (end int, escapes bool) {
	for ; ; escapes = true {
		i := bytes.IndexByte(text[at:], '"')
		if i < 0 {
			return -1, escapes
		}
		at += i
		if text[at+1] != '"' {
			return at, escapes
		}
		at += 2
	}
}
