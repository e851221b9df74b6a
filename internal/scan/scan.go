// Package scan finds the records and cells of delimited text.
//
// The grammar is in record.go, a byte at a time. Text whose quotes are all in their
// usual places, which is nearly all text, is read 64 bytes at a time instead, as in
// simdjson: masks.go marks each kind of byte in a bit mask, bounds.go clears the marks inside quotes,
// and fast.go turns those that remain into cells.
package scan

import (
	"bytes"
	"iter"

	"github.com/quarry/quarry/internal/kernel"
)

// The limits of a record.
const (
	MaxRecord  = 64 << 20
	MaxColumns = 1 << 20
)

// Spaces is the delimiter that stands for any run of spaces and tabs.
const Spaces = ' '

// Quoting says what a double quote at the start of a cell means.
type Quoting uint8

// A quote that encloses a whole cell is RFC 4180's under both Lenient and Strict.
const (
	NoQuoting Quoting = iota // every line is a record
	Lenient                  // any other quote is an ordinary character
	Strict                   // any other quote that starts a cell is listed in Cells.Strays
)

// A Syntax says how text divides into records and cells.
type Syntax struct {
	Delimiter  byte // 0 if a record is one cell
	Quoting    Quoting
	KeepSpaces bool
	// Backslash makes \" a quote and \\ a backslash, inside quotes.
	Backslash bool
	// Aligned goes with Spaces, and makes a single space between words part of their cell.
	Aligned bool
	// Remarks says which of the lines that pass IsRemark are no rows.
	Remarks Remarks
	// Comment starts a line that is no row, if it is not 0.
	Comment byte
	// BlankRows makes every line a row. It goes with NoQuoting.
	BlankRows bool
}

// Remarks chooses among the lines that start as comments do.
type Remarks uint8

// The choices for [Syntax.Remarks].
const (
	NoRemarks        Remarks = iota
	UndividedRemarks         // those that do not hold the delimiter
	AllRemarks
)

// IsRemark reports whether a line starts with one or more of # and %, and then a space or its end.
func IsRemark(line []byte) bool {
	rest := bytes.TrimLeft(line, "#%")
	return len(rest) < len(line) && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\r' || rest[0] == '\n')
}

type class uint8

const (
	content class = iota
	space
	separator
)

// A Scanner reads text of one syntax, with buffers that it reuses.
type Scanner struct {
	Syntax
	classes [256]class
	cells   Cells
	kernels kernels
	masks   bitmap
}

// New returns a scanner for one goroutine.
func New(syntax Syntax) *Scanner {
	s := new(Scanner)
	s.Reset(syntax)
	return s
}

// Reset changes the syntax and keeps the buffers.
func (s *Scanner) Reset(syntax Syntax) {
	s.Syntax = syntax
	s.kernels = kernelsAt(kernel.Level())
	s.classes = [256]class{' ': space, '\t': space, '\r': space, '\n': separator}
	if s.Delimiter != 0 && s.Delimiter != Spaces {
		s.classes[s.Delimiter] = separator
	}
}

// An Extent is the size of some whole records. Blank ones are no rows.
type Extent struct{ Bytes, Rows, Lines int }

// Measure returns the extent of the records that start before limit, and whether text holds
// them all. If it does not, the extent is of those that it holds. Final says that nothing
// follows the text, so that a quote which is open at its end never closes.
func (s *Scanner) Measure(text []byte, limit int, final bool) (e Extent, whole bool) {
	if s.BlankRows {
		return MeasureLines(text, limit)
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	e = s.measureWithMasks(text[:bytes.LastIndexByte(text[:min(limit, len(text))], '\n')+1])
	return s.measureFrom(e, text, limit, final)
}

func (s *Scanner) measureFrom(e Extent, text []byte, limit int, final bool) (Extent, bool) {
	for e.Bytes < min(limit, len(text)) {
		next, skipped := s.skip(text, e.Bytes)
		if !skipped {
			next = s.record(text, e.Bytes, final, nil)
			if next < 0 {
				break
			}
			e.Rows++
		}
		e.Lines += bytes.Count(text[e.Bytes:next], newline)
		e.Bytes = next
	}
	return e, e.Bytes >= limit
}

var newline = []byte{'\n'}

// MeasureLines is Measure for text in which every line is a row.
func MeasureLines(text []byte, limit int) (e Extent, whole bool) {
	from := min(limit-1, len(text))
	if i := bytes.IndexByte(text[from:], '\n'); i >= 0 {
		e.Bytes = from + i + 1
	} else {
		e.Bytes = bytes.LastIndexByte(text[:from], '\n') + 1
	}
	e.Lines = bytes.Count(text[:e.Bytes], newline)
	e.Rows = e.Lines
	return e, e.Bytes >= limit
}

// Rows yields where each row starts, and its text without the line end, for text of whole records.
func (s *Scanner) Rows(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for at := 0; at < len(text); {
			next, skipped := s.skip(text, at)
			if !skipped {
				next = s.record(text, at, true, nil)
				line := text[at : next-1]
				if !s.BlankRows {
					line = line[pastMark(line, 0):]
				}
				if !yield(at, bytes.TrimSuffix(line, []byte{'\r'})) {
					return
				}
			}
			at = next
		}
	}
}

// Separators returns the offsets of the delimiters and newlines in some text, whatever the quotes.
// They last until the next call.
func (s *Scanner) Separators(text []byte) []uint32 {
	s.masks.classify(&s.kernels, text, s.Delimiter)
	s.cells.Ends = s.kernels.list(s.cells.Ends[:0], s.masks.separators, 0)
	return s.cells.Ends
}

// Split returns the cells of whole records, the last of which ends in a newline.
// They last until the next call.
func (s *Scanner) Split(text []byte) *Cells {
	s.cells.reset(text, s.Backslash)
	if s.splitWithMasks(text) {
		return &s.cells
	}
	return s.splitByBytes(text)
}

func (s *Scanner) splitByBytes(text []byte) *Cells {
	c := &s.cells
	c.reset(text, s.Backslash)
	for at := 0; at < len(text); {
		next, skipped := s.skip(text, at)
		if !skipped {
			next = s.record(text, at, true, c)
		} else if IsRemark(text[pastMark(text, at):next]) {
			c.Remarks++
		}
		at = next
	}
	return c
}
