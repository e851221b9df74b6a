package delimited

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/split"
)

// A leadingRow is one of the first rows of a file, or a comment among them.
type leadingRow struct {
	cells                   []string // nil past the end of the file
	line                    string
	strayQuote              bool
	isComment, couldBeTitle bool
	start, end              int
}

// A tableStart is the first row of a file's table, and what was passed over to reach it.
type tableStart struct {
	leadingRow
	lineNumber int
	skipped    []string
	// titles counts the skipped lines that are not comments, and firstTitle is the first.
	titles     int
	firstTitle leadingRow
}

// nextRow returns the first row that is not blank, from an offset in a file's head.
func (o *opener) nextRow(scanner *scan.Scanner, file *split.File, head *split.Head, offset int) (row leadingRow, err error) {
	for row.end = offset; ; {
		text := head.Lines()[row.end:]
		e, whole := scanner.Measure(text, 1, head.Whole || len(head.Text)-row.end > scan.MaxRecord)
		row.isComment = isComment(text)
		if row.isComment {
			e, whole = scan.MeasureLines(text, 1)
		}
		switch {
		case whole:
		case head.Whole:
			return row, nil
		case len(head.Text)-row.end > scan.MaxRecord || row.end > 2*scan.MaxRecord:
			return row, split.TooLong(file.Name, int64(format.LineAt(head, row.end)))
		default:
			if err := head.Extend(2 * len(head.Text)); err != nil {
				return row, err
			}
			continue
		}
		row.start, row.end = row.end, row.end+e.Bytes
		if e.Rows == 0 {
			continue
		}
		cells := scanner.Split(text[:e.Bytes])
		if len(cells.Starts) > scan.MaxColumns {
			return row, errTooWide(file)
		}
		row.line = strings.TrimRight(string(text[:e.Bytes]), "\r\n")
		row.strayQuote = len(cells.Strays) > 0
		row.cells = make([]string, len(cells.Starts))
		for i := range row.cells {
			row.cells[i] = cells.Value(i)
		}
		row.couldBeTitle = !row.isComment && o.isTitle(cells, text[e.Bytes:])
		return row, nil
	}
}

// findTableStart passes over comments and titles, from an offset in a file's head.
func (o *opener) findTableStart(file *split.File, head *split.Head, offset int) (first tableStart, err error) {
	scanner := scan.New(o.syntax)
	var above leadingRow
	for first.end = offset; ; above = first.leadingRow {
		if first.leadingRow, err = o.nextRow(scanner, file, head, first.end); err != nil || first.cells == nil {
			return first, err
		}
		if !first.isComment && !first.couldBeTitle {
			break
		}
		first.skipped = append(first.skipped, first.line)
		if first.couldBeTitle {
			first.titles++
			if first.titles == 1 {
				first.firstTitle = first.leadingRow
			}
		}
	}
	// A header such as "% fat,weight" looks like a comment, until a flag names one of its cells.
	if above.isComment && len(above.cells) == len(first.cells) && o.namesOnly(above, first.leadingRow) {
		first.leadingRow = above
		first.skipped = first.skipped[:len(first.skipped)-1]
	}
	first.lineNumber = format.LineAt(head, first.start)
	return first, nil
}

// namesOnly reports whether a column flag names a cell of one row, and none of the row below it.
func (o *opener) namesOnly(row, below leadingRow) bool {
	options := &o.in.Options
	return options.Header != format.NoHeader && firstRow{cells: row.cells}.isNamed(options.Named) && !firstRow{cells: below.cells}.isNamed(options.Named)
}

// isTitle reports whether a row has only one cell filled, and not with numbers.
func (o *opener) isTitle(row *scan.Cells, below []byte) bool {
	filled := -1
	for i := range row.Starts {
		if len(row.Raw(i)) > 0 {
			if filled >= 0 {
				return false
			}
			filled = i
		}
	}
	if filled < 0 || o.cells == 1 || len(row.Strays) > 0 {
		return false
	}
	// The header of a single column looks like a title if it has row names before it or a delimiter after it.
	next, _, _ := bytes.Cut(below, []byte{'\n'})
	trailing := bytes.HasSuffix(bytes.TrimRight(next, "\r"), []byte{o.syntax.Delimiter})
	switch {
	case filled == 1 && (o.cells == 2 || o.cells == 3 && trailing),
		o.cells == 2 && row.Width == 2 && trailing,
		o.cells == 2 && row.Width == 1 && row.Quoted(0) && bytes.HasPrefix(next, []byte(`"1"`)):
		return false
	}
	words := strings.FieldsFunc(row.Value(filled), func(r rune) bool { return strings.ContainsRune(" \t,;|", r) })
	return slices.ContainsFunc(words, isText)
}

// maxTitles is more than is usual above a table.
const maxTitles = 10

// warnOfManyTitles warns of so many titles that they may be rows.
func (o *opener) warnOfManyTitles(file string, first tableStart) {
	if first.titles > maxTitles {
		o.in.Warnf(
			"%s: skipped %s as titles, from %s; if they are rows, they are not %s like the rest; give --skip-lines %d to be sure",
			file, message.Counted(int64(first.titles), "line"), message.Excerpt(first.firstTitle.line), describeDelimiter(o.syntax.Delimiter), first.lineNumber-1)
	}
}

// findLowerHeader looks for a header just below the first row, which is then a title of several cells.
// It returns the header's line, or 0.
func (o *opener) findLowerHeader(file *split.File, head *split.Head, first tableStart) int {
	const depth = 3
	options := &o.in.Options
	scanner := scan.New(o.syntax)
	if options.Header == format.NoHeader || options.SkipLines > 0 || (firstRow{cells: first.cells}).isNamed(options.Named) || o.isUsualHeader(first.cells) {
		return 0
	}
	row := first.leadingRow
	hasNumbers := slices.ContainsFunc(o.sample.stats, func(t format.ColumnStats) bool { return t.Numeric() })
	for range depth {
		var err error
		if row, err = o.nextRow(scanner, file, head, row.end); err != nil || row.cells == nil {
			return 0 // Reading reports any error in its turn.
		}
		if o.isUsualHeader(row.cells) {
			line := format.LineAt(head, row.start)
			o.in.Warnf("%s, line %d: %s was read as data; %s", file.Name, line, message.Excerpt(row.line), lowerHeaderHint(line))
			return line
		}
		if names := withoutEmptyEnd(row.cells); hasNumbers && len(names) >= o.sample.filledWidth() && !slices.ContainsFunc(names, isNotText) {
			return format.LineAt(head, row.start)
		}
	}
	return 0
}

func lowerHeaderHint(line int) string {
	return fmt.Sprintf("if line %d is the header, give --skip-lines %d", line, line-1)
}

// isUsualHeader reports whether a row is two or more usual names, one above each column.
func (o *opener) isUsualHeader(cells []string) bool {
	names := withoutEmptyEnd(cells)
	return len(names) > 1 && len(names) == o.sample.filledWidth() && o.sample.firstRow(names).allUsual()
}

// noteSkipped quotes the lines above the table in the report.
func (o *opener) noteSkipped(lines []string) {
	if len(lines) == 1 {
		o.in.Notes = append(o.in.Notes, "skipped a line above the table: "+message.Excerpt(lines[0]))
	} else if len(lines) > 1 {
		o.in.Notes = append(o.in.Notes, fmt.Sprintf("skipped %d lines above the table: %s", len(lines), message.Listed(lines)))
	}
}

func errTooWide(file *split.File) error {
	return fmt.Errorf("%s has more than the limit of %s", file.Name, message.Counted(scan.MaxColumns, "column"))
}

// checkWidth refuses a header that does not fit the rows below it, since it is not they that are bad.
func (o *opener) checkWidth(file *split.File, first tableStart) error {
	width := len(o.in.Columns)
	if !o.header || o.sample.rows < 2 || o.cells >= width && o.sample.filledWidth() <= width || o.cells == width {
		return nil
	}
	return fmt.Errorf("%s, line %d: the header, %s, has %s but most rows have %d; %s",
		file.Name, first.lineNumber, message.Excerpt(first.line), message.Counted(int64(width), "cell"), o.cells, titleHint(first.lineNumber))
}

func titleHint(line int) string { return fmt.Sprintf("if it is a title, give --skip-lines %d", line) }

func (first tableStart) checkNames(file *split.File) error {
	switch {
	case !utf8.ValidString(first.line):
		return fmt.Errorf("%s, line %d: %w", file.Name, first.lineNumber, format.ErrNotUTF8)
	case first.strayQuote:
		return fmt.Errorf("%s, line %d: %w", file.Name, first.lineNumber, errStrayQuote)
	}
	return nil
}
