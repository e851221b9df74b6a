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

// byteOrderMark is left at the start of a line where files were joined end to end.
const byteOrderMark = "\ufeff"

func pastMark(text []byte, at int) int {
	if bytes.HasPrefix(text[at:], []byte(byteOrderMark)) {
		return at + len(byteOrderMark)
	}
	return at
}

func (s *Scanner) skipsRemark(line []byte) bool {
	return IsRemark(line) && (s.Remarks == AllRemarks || s.Remarks == UndividedRemarks && bytes.IndexByte(line, s.Delimiter) < 0)
}

// skip returns the end of the line at a record's start, if it is a comment or has only empty cells.
func (s *Scanner) skip(text []byte, at int) (next int, skipped bool) {
	at = pastMark(text, at)
	if c := text[at]; (c == '#' || c == '%') && s.skipsRemark(text[at:lineEnd(text, at)]) {
		return lineEnd(text, at), true
	}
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
	at = pastMark(text, at)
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
	if c.stray {
		cells.Strays = append(cells.Strays, len(cells.Starts))
	}
	cells.Multiline = cells.Multiline || c.quoted && bytes.IndexByte(cells.Text[c.start:c.end], '\n') >= 0
	cells.Escapes = cells.Escapes || c.escapes
	cells.Starts, cells.Ends = append(cells.Starts, uint32(c.start)), append(cells.Ends, uint32(c.end))
}

// cell reads from at, which is in the line that has its newline at lineEnd.
func (s *Scanner) cell(text []byte, at, lineEnd int, final bool) (c cell, ok bool) {
	keepSpaces := s.KeepSpaces && s.Delimiter != Spaces
	if !keepSpaces {
		at = s.pastSpaces(text, at)
	}
	c.start = at
	if text[at] == '"' && s.Quoting != NoQuoting {
		end, escapes := s.closingQuote(text, at+1)
		if end < 0 && !final {
			return c, false
		}
		if end >= 0 {
			next := s.pastSpaces(text, end+1)
			if s.classes[text[next]] == separator || s.Delimiter == Spaces && next > end+1 {
				return cell{start: at + 1, end: end, next: next, quoted: true, escapes: escapes}, true
			}
		}
		// A quote after a backslash is no accident, even where others are ordinary characters.
		c.stray = s.Quoting == Strict || !s.Backslash && endsAfterEscapedQuote(text[at:lineEnd], s.Delimiter)
	}
	if s.Delimiter == Spaces {
		for s.classes[text[at]] == content || s.Aligned && text[at] == ' ' && s.classes[text[at+1]] == content {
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

// endsAfterEscapedQuote reports whether a line starts with a cell such as "a \"b\" c".
func endsAfterEscapedQuote(line []byte, delimiter byte) bool {
	end, escapes := closingQuoteAfterBackslashes(line, 1)
	return end >= 0 && escapes && bytes.Contains(line[:end], []byte(`\"`)) && (end+1 == len(line) || line[end+1] == delimiter || line[end+1] == '\r')
}

// closingQuoteAfterBackslashes returns the first quote from at that is neither escaped nor doubled, or -1.
func closingQuoteAfterBackslashes(text []byte, at int) (end int, escapes bool) {
	for ; at < len(text); at++ {
		switch {
		case isEscape(text[at:], true):
			at++
			escapes = true
		case text[at] == '"':
			return at, escapes
		}
	}
	return -1, escapes
}

// isEscape reports whether quoted text starts with two bytes that stand for the second.
func isEscape(text []byte, backslash bool) bool {
	return len(text) > 1 && (text[0] == '"' && text[1] == '"' || backslash && text[0] == '\\' && (text[1] == '"' || text[1] == '\\'))
}

// closingQuote returns the first quote from at that is part of no escape, or -1.
func (s *Scanner) closingQuote(text []byte, at int) (end int, escapes bool) {
	if s.Backslash && bytes.IndexByte(text[at:], '"') < 0 {
		return -1, false
	} else if s.Backslash {
		return closingQuoteAfterBackslashes(text, at)
	}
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
