package table

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/internal/split"
)

func init() {
	registerFormat(&inputFormat{names: []string{"delimited", "csv", "tsv"}, open: openDelimited})
}

// A delimitedTable is what is decided about delimited text when it is opened.
type delimitedTable struct {
	in     *Input
	syntax scan.Syntax
	// cells is the usual number in a row, with any that trailing delimiters make.
	cells  int
	header bool
	// rowNames is set if the first column has no name, and shortHeader if it has no cell in the header.
	rowNames, shortHeader bool
	spare                 int
	lead                  int // the file that decided all this
	sample                *cellSample
	files                 []fileLayout
}

// A fileLayout says where the table's columns are in one file's rows.
type fileLayout struct {
	Width int
	// Spare is how many empty cells may follow, as trailing delimiters make.
	Spare int
	// Places holds each column's cell, or -1 if the file lacks it. It is nil if they are in order.
	Places []int
}

// A top is the first row of a file's table, and what was passed over to reach it.
type top struct {
	skipped    []string
	cells      []string
	line       string
	start, end int
}

func openDelimited(ctx context.Context, in *Input) (formatReader, error) {
	d := &delimitedTable{in: in, files: make([]fileLayout, len(in.source.Files))}
	if err := d.chooseLead(ctx); err != nil {
		return nil, err
	}
	if err := in.source.WithHead(ctx, d.lead, d.decide); err != nil {
		return nil, err
	}
	if len(d.files) > 1 {
		if err := d.matchOthers(ctx); err != nil {
			return nil, err
		}
	}
	if d.sample.rows == 0 {
		return nil, fmt.Errorf("%s: %w below the header; if that row is data, give --no-header", in.name(), ErrNoRows)
	}
	d.sample.describe(in.columns, in.options.Decimal)
	in.layout = describeDelimiter(d.syntax.Delimiter) + ", no header"
	if d.header {
		in.layout = describeDelimiter(d.syntax.Delimiter) + ", with a header"
	}
	d.sample = nil
	return d.read, nil
}

// chooseLead finds the first file with two rows, or else with one.
func (d *delimitedTable) chooseLead(ctx context.Context) error {
	most := 0
	for i := 0; i < len(d.files) && most < 2 && len(d.files) > 1; i++ {
		err := d.in.source.WithHead(ctx, i, func(head *split.Head) error {
			_, text, err := d.firstLines(i, head, 64)
			if e, _ := scan.New(scan.Syntax{}).Measure(text[pastComments(text):], len(text)+1, true); e.Rows > most {
				d.lead, most = i, e.Rows
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// firstLines returns about n lines of a file, after those that the options skip and its comments.
func (d *delimitedTable) firstLines(file int, head *split.Head, n int) (offset int, text []byte, err error) {
	name := d.in.source.Files[file].Name
	if offset, err = skipLines(name, head, d.in.options.SkipLines); err != nil {
		return 0, nil, err
	}
	for above := 0; ; {
		if text, err = firstLines(name, head, offset+above, n); err != nil {
			return 0, nil, err
		}
		more := pastComments(text)
		if above += more; more < len(text)/2 || head.Whole {
			return offset, head.Lines()[offset:], nil
		}
		if above > scan.MaxRecord {
			return 0, nil, fmt.Errorf("%s: there is no row in the first %d MiB", name, scan.MaxRecord>>20)
		}
	}
}

// decide finds the delimiter, the header and the columns in the lead file.
func (d *delimitedTable) decide(head *split.Head) error {
	in, file := d.in, &d.in.source.Files[d.lead]
	offset, text, err := d.firstLines(d.lead, head, sampleRows+16)
	if err != nil {
		return err
	}
	finder := dialectFinder{options: &in.options, extension: extensionOf(file.Name)}
	if format := strings.ToLower(in.options.Format); format != "" {
		finder.extension = format
	}
	var ragged byte
	if d.syntax, d.cells, ragged = finder.find(text, head.Whole); ragged != 0 {
		in.warnings = append(in.warnings, fmt.Sprintf(
			"%s was read as one column, since its rows hold differing numbers of %ss; --delimiter overrides that", file.Name, delimiterNames[ragged]))
	}
	if d.cells > scan.MaxColumns {
		return fmt.Errorf("%s has more than the limit of %s", file.Name, counted(scan.MaxColumns, "column"))
	}
	first, err := d.findTop(file, head, offset)
	if err != nil {
		return err
	}
	if first.cells == nil {
		return fmt.Errorf("%s: %w", in.name(), ErrNoRows)
	}
	d.noteSkipped(first.skipped)
	below := head.Lines()[first.end:]
	d.sample = newCellSample(d.syntax, max(d.cells, len(first.cells)))
	d.sample.add(below, head.Whole, fileLayout{Width: d.cells})
	d.decideColumns(file.Name, first)
	d.spare = max(0, d.cells-len(in.columns), len(first.cells)-len(in.columns))
	d.files[d.lead] = fileLayout{Width: len(in.columns), Spare: d.spare}
	if d.header {
		startAt(file, head, first.end)
		return d.checkNames(file, head, first)
	}
	startAt(file, head, first.start)
	d.sample.addFirst(first.cells)
	return nil
}

// decideColumns judges the first row, and names the columns.
func (d *delimitedTable) decideColumns(file string, first top) {
	in, names := d.in, first.cells
	// Trailing delimiters make cells that are empty in every row.
	width := max(d.sample.filledWidth(), len(withoutEmptyEnd(names)))
	if short := len(names) == width-1 && d.sample.rows > 0 && d.sample.namesRows(); short && in.options.Header != NoHeader {
		if shifted := append([]string{""}, names...); d.sample.firstRow(shifted).judge(&in.options).header ||
			!slices.ContainsFunc(names, func(name string) bool { return !isText(name) }) && d.sample.countsRows() {
			names, d.header, d.shortHeader = shifted, true, true
		}
	}
	if !d.header {
		v := d.sample.firstRow(names[:min(len(names), width)]).judge(&in.options)
		if d.header = v.header; v.onlyForIDs {
			in.idWarning = v.warning(file, first.line)
		} else if v.doubt != "" {
			in.warnings = append(in.warnings, v.warning(file, first.line))
		}
	}
	if d.header {
		width = min(width, len(names))
	} else if d.sample.rows > 0 {
		width = min(width, d.cells)
	}
	d.rowNames = d.header && names[0] == "" && width > 1
	in.columns = make([]InputColumn, width)
	for i := range in.columns {
		if in.columns[i].Name = fmt.Sprint("c", i+1); d.header && names[i] != "" {
			in.columns[i].Name = names[i]
		}
	}
	if in.columns[0].RowNames = d.rowNames; d.rowNames {
		in.notes = append(in.notes, "the first column has no name, so it holds row names")
	}
}

func withoutEmptyEnd(cells []string) []string {
	for len(cells) > 1 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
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

func (d *delimitedTable) checkNames(file *split.File, head *split.Head, first top) error {
	if utf8.ValidString(first.line) {
		return nil
	}
	return fmt.Errorf("%s, line %d: %w", file.Name, 1+bytes.Count(head.Text[:first.start], []byte{'\n'}), errNotUTF8)
}
