package text

import (
	"bytes"
	"context"
	"iter"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/internal/linematch"
)

// GrepOptions are those of the grep command.
type GrepOptions struct {
	IgnoreCase bool
	// Fixed takes the pattern as plain text.
	Fixed bool
	// Words asks for a match that no letter, mark, digit or underscore adjoins.
	Words bool
	// Lines asks for a match of the whole line.
	Lines bool
	// Invert selects the lines that do not match.
	Invert bool
	// CountOnly leaves out the lines themselves, and their numbers.
	CountOnly bool
}

// Matches are the selected lines of one chunk of a file.
type Matches struct {
	File  int
	Count int
	// FirstLine is the number of the chunk's first line, or 0 if the chunks were not numbered.
	FirstLine int64

	lines   int64    // in the chunk
	offsets []uint32 // of each selected line from the first
	text    []byte   // the selected lines, each with a newline
}

// Records implements mr.Batch.
func (m *Matches) Records() int { return m.Count }

// Lines yields the number and the bytes of each selected line, without its newline.
func (m *Matches) Lines() iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		rest := m.text
		for _, offset := range m.offsets {
			end := bytes.IndexByte(rest, '\n')
			if !yield(m.FirstLine+int64(offset), rest[:end]) {
				return
			}
			rest = rest[end+1:]
		}
	}
}

// Grep selects the lines that match a pattern in RE2 syntax, or any of several on lines
// of their own. It only maps. The error is that of a bad pattern; nothing runs yet.
func Grep(chunks mr.Dataset[table.Chunk], pattern string, options GrepOptions) (mr.Dataset[Matches], error) {
	query := grepQuery{pattern, options, chunks.Session().Memory()}
	if _, err := query.compile(); err != nil {
		return mr.Dataset[Matches]{}, err
	}
	return selectLines.Apply(chunks, query), nil
}

// EachMatch streams a result of [Grep] in file order, and numbers its lines on the way.
// The chunks then need not be numbered, which spares a reading of the input.
func EachMatch(ctx context.Context, matches mr.Dataset[Matches], f func(*Matches) error) error {
	file, next := -1, int64(1)
	return matches.Each(ctx, func(block []Matches) error {
		for _, m := range block {
			if m.File != file {
				file, next = m.File, 1
			}
			if m.FirstLine == 0 {
				m.FirstLine = next
			}
			next += m.lines
			if m.Count == 0 {
				continue
			}
			if err := f(&m); err != nil {
				return err
			}
		}
		return nil
	})
}

type grepQuery struct {
	pattern string
	GrepOptions
	memory int64
}

func (q grepQuery) compile() (*linematch.Pattern, error) {
	return linematch.Compile(q.pattern, linematch.Options{IgnoreCase: q.IgnoreCase, Fixed: q.Fixed, Words: q.Words, Lines: q.Lines})
}

var selectLines = mr.Define("grep", func(query grepQuery, chunks mr.Flow[table.Chunk]) mr.Flow[Matches] {
	pattern, err := query.compile()
	if err != nil {
		return mr.Fail[Matches](err)
	}
	return mr.MapBlocks(chunks, func(t *mr.Task, chunks []table.Chunk, out *mr.Out[Matches]) error {
		s := mr.Scratch[selector](t)
		if s.matcher == nil {
			s.matcher = pattern.NewMatcher()
			s.GrepOptions = query.GrepOptions
			s.memory = query.memory
		}
		for _, chunk := range chunks {
			s.read(chunk)
			if s.err != nil {
				return s.err
			}
			out.Emit(s.found)
		}
		return nil
	})
})

// A selector finds the selected lines of one chunk after another.
type selector struct {
	GrepOptions
	matcher *linematch.Matcher
	found   Matches
	memory  int64
	err     error
}

// A selected line is copied on its way out. These say how often, in all the tasks together, and below what length that does not matter.
const (
	selectedCopies = 16
	shortLine      = 4 << 20
)

func (s *selector) read(chunk table.Chunk) {
	s.found = Matches{File: chunk.File, FirstLine: chunk.FirstLine, offsets: s.found.offsets[:0], text: s.found.text[:0]}
	for rest := chunk.Bytes; len(rest) > 0; {
		start, end := s.matcher.Next(rest)
		if start < 0 {
			if s.Invert {
				s.addLines(rest, true)
			}
			break
		}
		s.addLines(rest[:start], s.Invert)
		s.addLine(rest[start:end+1], !s.Invert)
		rest = rest[end+1:]
	}
	s.found.lines = int64(chunk.Lines)
}

// addLines counts some whole lines, and keeps them if they are selected.
func (s *selector) addLines(lines []byte, selected bool) {
	if selected {
		for line := range bytes.Lines(lines) {
			s.addLine(line, true)
		}
	} else if !s.CountOnly {
		s.found.lines += int64(bytes.Count(lines, []byte{'\n'}))
	}
}

func (s *selector) addLine(line []byte, selected bool) {
	m := &s.found
	if selected {
		m.Count++
		switch need := selectedCopies * int64(len(line)); {
		case s.CountOnly:
		case len(line) > shortLine && need > s.memory:
			s.err = &mr.MemoryError{What: "passing on the longest selected line", Need: float64(need), Budget: float64(s.memory)}
		default:
			m.offsets = append(m.offsets, uint32(m.lines))
			m.text = append(m.text, line...)
		}
	}
	m.lines++
}
