package table

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/table/internal/split"
)

// A topRow is one of the first rows of a file, or a comment among them.
type topRow struct {
	cells                   []string // nil past the end of the file
	line                    string
	strayQuote              bool
	isComment, couldBeTitle bool
	start, end              int
}

// A top is the first row of a file's table, and what was passed over to reach it.
type top struct {
	topRow
	lineNumber int
	skipped    []string
	// titles counts the skipped lines that are not comments, and firstTitle is the first.
	titles     int
	firstTitle topRow
}

// nextRow returns the first row that is not blank, from an offset in a file's head.
func (d *delimitedTable) nextRow(scanner *scan.Scanner, file *split.File, head *split.Head, offset int) (row topRow, err error) {
	for row.end = offset; ; {
		text := head.Lines()[row.end:]
		e, whole := scanner.Measure(text, 1, head.Whole || len(head.Text)-row.end > scan.MaxRecord)
		if row.isComment = isComment(text); row.isComment {
			e, whole = scan.MeasureLines(text, 1)
		}
		switch {
		case whole:
		case head.Whole:
			return row, nil
		case len(head.Text)-row.end > scan.MaxRecord || row.end > 2*scan.MaxRecord:
			return row, split.TooLong(file.Name, int64(lineAt(head, row.end)))
		default:
			if err := head.Extend(2 * len(head.Text)); err != nil {
				return row, err
			}
			continue
		}
		if row.start, row.end = row.end, row.end+e.Bytes; e.Rows == 0 {
			continue
		}
		cells := scanner.Split(text[:e.Bytes])
		if len(cells.Starts) > scan.MaxColumns {
			return row, errTooWide(file)
		}
		row.line, row.strayQuote = strings.TrimRight(string(text[:e.Bytes]), "\r\n"), len(cells.Strays) > 0
		row.cells = make([]string, len(cells.Starts))
		for i := range row.cells {
			row.cells[i] = cells.Value(i)
		}
		row.couldBeTitle = !row.isComment && d.isTitle(cells, text[e.Bytes:])
		return row, nil
	}
}

func lineAt(head *split.Head, offset int) int {
	return 1 + bytes.Count(head.Lines()[:offset], []byte{'\n'})
}

// findTop passes over comments and titles, from an offset in a file's head.
func (d *delimitedTable) findTop(file *split.File, head *split.Head, offset int) (first top, err error) {
	scanner := scan.New(d.syntax)
	var above topRow
	for first.end = offset; ; above = first.topRow {
		if first.topRow, err = d.nextRow(scanner, file, head, first.end); err != nil || first.cells == nil {
			return first, err
		}
		if !first.isComment && !first.couldBeTitle {
			break
		}
		if first.skipped = append(first.skipped, first.line); first.couldBeTitle {
			if first.titles++; first.titles == 1 {
				first.firstTitle = first.topRow
			}
		}
	}
	// A header such as "% fat,weight" looks like a comment, until a flag names one of its cells.
	if above.isComment && len(above.cells) == len(first.cells) && d.namesOnly(above, first.topRow) {
		first.topRow, first.skipped = above, first.skipped[:len(first.skipped)-1]
	}
	first.lineNumber = lineAt(head, first.start)
	return first, nil
}

// namesOnly reports whether a column flag names a cell of one row, and none of the row below it.
func (d *delimitedTable) namesOnly(row, below topRow) bool {
	options := &d.in.options
	return options.Header != NoHeader && firstRow{cells: row.cells}.isNamed(options.Named) && !firstRow{cells: below.cells}.isNamed(options.Named)
}

// isTitle reports whether a row has only one cell filled, and not with numbers.
func (d *delimitedTable) isTitle(row *scan.Cells, below []byte) bool {
	filled := -1
	for i := range row.Starts {
		if len(row.Raw(i)) > 0 {
			if filled >= 0 {
				return false
			}
			filled = i
		}
	}
	if filled < 0 || d.cells == 1 || len(row.Strays) > 0 {
		return false
	}
	// The header of a single column looks like a title if it has row names before it or a delimiter after it.
	next, _, _ := bytes.Cut(below, []byte{'\n'})
	trailing := bytes.HasSuffix(bytes.TrimRight(next, "\r"), []byte{d.syntax.Delimiter})
	switch {
	case filled == 1 && (d.cells == 2 || d.cells == 3 && trailing),
		d.cells == 2 && row.Width == 2 && trailing,
		d.cells == 2 && row.Width == 1 && row.Quoted(0) && bytes.HasPrefix(next, []byte(`"1"`)):
		return false
	}
	words := strings.FieldsFunc(row.Value(filled), func(r rune) bool { return strings.ContainsRune(" \t,;|", r) })
	return slices.ContainsFunc(words, isText)
}

// mostTitles is more than is usual above a table.
const mostTitles = 10

// doubtTitles warns of so many titles that they may be rows.
func (d *delimitedTable) doubtTitles(file string, first top) {
	if first.titles > mostTitles {
		d.in.warnings = append(d.in.warnings, fmt.Sprintf(
			"%s: skipped %s as titles, from %s; if they are rows, they are not %s like the rest; give --skip-lines %d to be sure",
			file, counted(int64(first.titles), "line"), excerpt(first.firstTitle.line), describeDelimiter(d.syntax.Delimiter), first.lineNumber-1))
	}
}

// seekLowerHeader looks for a header just below the first row, which is then a title of several cells.
// It returns the header's line, or 0.
func (d *delimitedTable) seekLowerHeader(file *split.File, head *split.Head, first top) int {
	const depth = 3
	options, scanner := &d.in.options, scan.New(d.syntax)
	if options.Header == NoHeader || options.SkipLines > 0 || (firstRow{cells: first.cells}).isNamed(options.Named) || d.isUsualHeader(first.cells) {
		return 0
	}
	row, hasNumbers := first.topRow, slices.ContainsFunc(d.sample.tallies, func(t tally) bool { return t.numeric() })
	for range depth {
		var err error
		if row, err = d.nextRow(scanner, file, head, row.end); err != nil || row.cells == nil {
			return 0 // Reading reports any error in its turn.
		}
		if d.isUsualHeader(row.cells) {
			line := lineAt(head, row.start)
			d.in.warnings = append(d.in.warnings, fmt.Sprintf("%s, line %d: %s was read as data; %s", file.Name, line, excerpt(row.line), lowerHeaderHint(line)))
			return line
		}
		if names := withoutEmptyEnd(row.cells); hasNumbers && len(names) >= d.sample.filledWidth() && !slices.ContainsFunc(names, isNotText) {
			return lineAt(head, row.start)
		}
	}
	return 0
}

func lowerHeaderHint(line int) string {
	return fmt.Sprintf("if line %d is the header, give --skip-lines %d", line, line-1)
}

// isUsualHeader reports whether a row is two or more usual names, one above each column.
func (d *delimitedTable) isUsualHeader(cells []string) bool {
	names := withoutEmptyEnd(cells)
	return len(names) > 1 && len(names) == d.sample.filledWidth() && d.sample.firstRow(names).allUsual()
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
	return fmt.Errorf("%s, line %d: the header, %s, has %s but most rows have %d; %s",
		file.Name, first.lineNumber, excerpt(first.line), counted(int64(width), "cell"), d.cells, titleHint(first.lineNumber))
}

func titleHint(line int) string { return fmt.Sprintf("if it is a title, give --skip-lines %d", line) }

func (first top) checkNames(file *split.File) error {
	switch {
	case !utf8.ValidString(first.line):
		return fmt.Errorf("%s, line %d: %w", file.Name, first.lineNumber, errNotUTF8)
	case first.strayQuote:
		return fmt.Errorf("%s, line %d: %w", file.Name, first.lineNumber, errStrayQuote)
	}
	return nil
}
