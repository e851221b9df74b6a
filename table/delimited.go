package table

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/table/internal/split"
)

func init() {
	registerFormat(&inputFormat{names: []string{"delimited", "csv", "tsv"}, open: openDelimited})
}

// columnBytes is about what it takes to describe and read one column.
const columnBytes = 1 << 10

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
	// Hint is what would help with a bad row on HintLine, which may not be a row at all.
	Hint     string
	HintLine int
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
	finder := d.finderFor(file)
	var ragged byte
	if d.syntax, d.cells, ragged = finder.find(text, head.Whole); ragged != 0 {
		in.warnings = append(in.warnings, fmt.Sprintf(
			"%s was read as one column, since its rows hold differing numbers of %ss; --delimiter overrides that", file.Name, delimiterNames[ragged]))
	}
	if d.cells > scan.MaxColumns {
		return errTooWide(file)
	}
	if err := in.session.Fit(fmt.Sprintf("the %s of %s", counted(int64(d.cells), "column"), file.Name), columnBytes*float64(d.cells)); err != nil {
		return err
	}
	first, err := d.findTop(file, head, offset)
	if err != nil {
		return err
	}
	if first.cells == nil {
		return fmt.Errorf("%s: %w", in.name(), ErrNoRows)
	}
	if first.titles == 1 && len(first.firstTitle.cells) == 1 && in.options.Delimiter == "" && d.namesOnly(first.firstTitle, first.topRow) {
		// It is the header of one column, whose values hold what looked like a delimiter.
		d.syntax, d.cells = finder.syntax(0), 1
		if first, err = d.findTop(file, head, offset); err != nil {
			return err
		}
	}
	d.noteSkipped(first.skipped)
	d.doubtTitles(file.Name, first)
	if err := d.sampleBelow(head, first); err != nil {
		return err
	}
	d.decideColumns(file.Name, first)
	d.spare = max(0, d.cells-len(in.columns), len(first.cells)-len(in.columns))
	d.files[d.lead] = fileLayout{Width: len(in.columns), Spare: d.spare}
	if err := d.checkWidth(file, first); err != nil {
		return err
	}
	if layout := &d.files[d.lead]; !d.header && len(first.cells) != d.cells {
		layout.HintLine, layout.Hint = first.lineNumber, titleHint(first.lineNumber)
	} else if line := d.seekLowerHeader(file, head, first); line > 0 {
		layout.HintLine, layout.Hint = line, lowerHeaderHint(line)
	}
	if d.syntax.Delimiter == ',' && first.titles == 1 && !isText(first.cells[0]) && d.sample.couldBeDecimalCommas() && in.options.Delimiter == "" {
		in.warnings = append(in.warnings, file.Name+" was read as two columns of whole numbers; if it is one with decimal commas, give --decimal ,")
	}
	if d.header {
		startAt(file, head, first.end)
		return first.checkNames(file)
	}
	startAt(file, head, first.start)
	d.sample.addFirst(first.cells)
	return nil
}

func (d *delimitedTable) finderFor(file *split.File) *dialectFinder {
	options := &d.in.options
	return &dialectFinder{options: options, extension: cmp.Or(strings.ToLower(options.Format), extensionOf(file.Name))}
}

// sampleBelow reads further if blank lines or quoted newlines leave the sample short.
func (d *delimitedTable) sampleBelow(head *split.Head, first top) error {
	for {
		d.sample = newCellSample(d.syntax, max(d.cells, len(first.cells)))
		d.sample.add(head.Lines()[first.end:], head.Whole, fileLayout{Width: d.cells})
		if d.sample.full() || head.Whole || len(head.Text)-first.end >= sampleBytes {
			return nil
		}
		if err := head.Extend(min(2*len(head.Text), first.end+sampleBytes)); err != nil {
			return err
		}
	}
}

// decideColumns judges the first row, and names the columns.
func (d *delimitedTable) decideColumns(file string, first top) {
	in, names := d.in, first.cells
	// Trailing delimiters make cells that are empty in every row.
	width := max(d.sample.filledWidth(), len(withoutEmptyEnd(names)))
	if short := len(names) == width-1 && d.sample.rows > 0 && d.sample.namesRows(); short && in.options.Header != NoHeader {
		if shifted := append([]string{""}, names...); d.sample.firstRow(shifted).judge(&in.options).header ||
			!slices.ContainsFunc(names, isNotText) && d.sample.countsRows() {
			names, d.header, d.shortHeader = shifted, true, true
		}
	}
	if !d.header {
		v := d.sample.firstRow(names[:min(len(names), width)]).judge(&in.options)
		if d.header = v.header; len(v.ifIDs) > 0 {
			in.idWarning, in.idColumns = v.warning(file, first.line), v.ifIDs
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
