package table

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/internal/split"
)

// A top is the first row of a file's table, and what was passed over to reach it.
type top struct {
	skipped    []string
	cells      []string
	line       string
	lineNumber int
	strayQuote bool
	start, end int
}

// findTop passes over comments and titles, from an offset in a file's head.
func (d *delimitedTable) findTop(file *split.File, head *split.Head, offset int) (first top, err error) {
	scanner := scan.New(d.syntax)
	for first.end = offset; first.cells == nil; {
		text := head.Lines()[first.end:]
		e, whole := scanner.Measure(text, 1, head.Whole || len(head.Text)-first.end > scan.MaxRecord)
		if isComment(text) {
			e, whole = scan.MeasureLines(text, 1)
		}
		if !whole {
			if head.Whole {
				return first, nil
			}
			if len(head.Text)-first.end > scan.MaxRecord || first.end-offset > scan.MaxRecord {
				return first, split.TooLong(file.Name, 1+int64(bytes.Count(head.Text[:first.end], []byte{'\n'})))
			}
			if err := head.Extend(2 * len(head.Text)); err != nil {
				return first, err
			}
			continue
		}
		first.start, first.end = first.end, first.end+e.Bytes
		if e.Rows == 0 {
			continue
		}
		first.line = strings.TrimRight(string(text[:e.Bytes]), "\r\n")
		cells := scanner.Split(text[:e.Bytes])
		if isComment(text) || d.isTitle(cells, text[e.Bytes:]) {
			first.skipped = append(first.skipped, first.line)
			continue
		}
		first.lineNumber, first.strayQuote = 1+bytes.Count(head.Text[:first.start], []byte{'\n'}), len(cells.Strays) > 0
		if len(cells.Starts) > scan.MaxColumns {
			return first, errTooWide(file)
		}
		for i := range cells.Starts {
			first.cells = append(first.cells, cells.Value(i))
		}
	}
	return first, nil
}

// isTitle reports whether a row has only its first cell filled, and not with numbers.
func (d *delimitedTable) isTitle(row *scan.Cells, below []byte) bool {
	if d.cells == 1 || len(row.Strays) > 0 {
		return false
	}
	for i := 1; i < len(row.Starts); i++ {
		if len(row.Raw(i)) > 0 {
			return false
		}
	}
	if d.cells == 2 {
		// One column with a trailing delimiter, or under R's row names, has a header that looks like a title.
		next, _, _ := bytes.Cut(below, []byte{'\n'})
		if row.Width == 2 && bytes.HasSuffix(bytes.TrimRight(next, "\r"), []byte{d.syntax.Delimiter}) ||
			row.Width == 1 && row.Quoted(0) && bytes.HasPrefix(next, []byte(`"1"`)) {
			return false
		}
	}
	words := strings.FieldsFunc(row.Value(0), func(r rune) bool { return strings.ContainsRune(" \t,;|", r) })
	return slices.ContainsFunc(words, isText)
}

func (d *delimitedTable) noteSkipped(lines []string) {
	if len(lines) == 1 {
		d.in.notes = append(d.in.notes, "skipped a line above the table: "+excerpt(lines[0]))
	} else if len(lines) > 1 {
		d.in.notes = append(d.in.notes, fmt.Sprintf("skipped %d lines above the table: %s", len(lines), listed(lines)))
	}
}

func errTooWide(file *split.File) error {
	return fmt.Errorf("%s has more than the limit of %s", file.Name, counted(scan.MaxColumns, "column"))
}

// checkWidth refuses a header that does not fit the rows below it, since it is not they that are bad.
func (d *delimitedTable) checkWidth(file *split.File, first top) error {
	width := len(d.in.columns)
	if !d.header || d.sample.rows < 2 || d.cells >= width && d.sample.filledWidth() <= width || d.cells == width {
		return nil
	}
	return fmt.Errorf("%s, line %d: the header, %s, has %s but most rows have %d; if it is a title, give --skip-lines %d",
		file.Name, first.lineNumber, excerpt(first.line), counted(int64(width), "cell"), d.cells, first.lineNumber)
}

func (first top) checkNames(file *split.File) error {
	switch {
	case !utf8.ValidString(first.line):
		return fmt.Errorf("%s, line %d: %w", file.Name, first.lineNumber, errNotUTF8)
	case first.strayQuote:
		return fmt.Errorf("%s, line %d: %w", file.Name, first.lineNumber, errStrayQuote)
	}
	return nil
}
