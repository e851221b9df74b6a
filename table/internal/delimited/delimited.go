// Package delimited reads and writes CSV, TSV and other delimited text.
//
// Opening a table follows the rules of docs/input.md, in this order:
//
//  1. delimited.go chooses the reference file, which decides for all the others.
//  2. dialect.go finds its delimiter.
//  3. titles.go passes over the titles and comments above its table.
//  4. sample.go gathers its first rows, from which header.go guesses whether the very first is a header.
//  5. files.go matches the columns of the other files by name.
//
// Tasks then parse chunks of the text with parse.go.
package delimited

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/split"
)

// Format is delimited text. It is the default for files that no other format recognises.
var Format = &format.Format{Names: []string{"delimited", "csv", "tsv"}, Open: open}

// columnBytes is about what it takes to describe and read one column.
const columnBytes = 1 << 10

// An opener decides the layout of delimited text, and then holds it.
type opener struct {
	in     *format.Input
	syntax scan.Syntax
	// cells is the usual number in a row, with any that trailing delimiters make.
	cells  int
	header bool
	// rowNames is set if the first column has no name, and shortHeader if it has no cell in the header.
	rowNames, shortHeader bool
	// trailing is how many empty cells may end a row.
	trailing  int
	reference int // the index of the file that decided all this
	sample    *cellSample
	files     []fileLayout
}

// A fileLayout says where the table's columns are in one file's rows.
type fileLayout struct {
	Width int
	// Trailing is how many empty cells may follow, as trailing delimiters make.
	Trailing int
	// Positions holds the index of each column's cell in a row, or -1 if the file lacks it. It is nil if they are in order.
	Positions []int
	// Hint is what would help with a bad row on HintLine, which may not be a row at all.
	Hint     string
	HintLine int
}

func open(ctx context.Context, in *format.Input) (format.Reader, error) {
	o := &opener{in: in, files: make([]fileLayout, len(in.Source.Files))}
	if err := o.chooseReference(ctx); err != nil {
		return nil, err
	}
	if err := in.Source.WithHead(ctx, o.reference, o.decide); err != nil {
		return nil, err
	}
	if len(o.files) > 1 {
		if err := o.matchOthers(ctx); err != nil {
			return nil, err
		}
	}
	if o.sample.rows == 0 {
		return nil, fmt.Errorf("%s: %w below the header; if that row is data, give --no-header", in.Name(), format.ErrNoRows)
	}
	o.sample.describe(in.Columns)
	in.Semicolons = o.syntax.Delimiter == ';'
	in.Layout = describeDelimiter(o.syntax.Delimiter) + ", no header"
	if o.header {
		in.Layout = describeDelimiter(o.syntax.Delimiter) + ", with a header"
	}
	o.sample = nil
	return o.read, nil
}

// chooseReference finds the first file with two rows, or else with one.
func (o *opener) chooseReference(ctx context.Context) error {
	most := 0
	for i := 0; i < len(o.files) && most < 2 && len(o.files) > 1; i++ {
		err := o.in.Source.WithHead(ctx, i, func(head *split.Head) error {
			_, text, err := o.firstLines(i, head, 64)
			if e, _ := scan.New(scan.Syntax{}).Measure(text[pastComments(text):], len(text)+1, true); e.Rows > most {
				o.reference, most = i, e.Rows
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
func (o *opener) firstLines(file int, head *split.Head, n int) (offset int, text []byte, err error) {
	name := o.in.Source.Files[file].Name
	if offset, err = format.SkipLines(name, head, o.in.Options.SkipLines); err != nil {
		return 0, nil, err
	}
	for above := 0; ; {
		if text, err = format.FirstLines(name, head, offset+above, n); err != nil {
			return 0, nil, err
		}
		more := pastComments(text)
		above += more
		if more < len(text)/2 || head.Whole {
			return offset, head.Lines()[offset:], nil
		}
		if above > scan.MaxRecord {
			return 0, nil, fmt.Errorf("%s: there is no row in the first %d MiB", name, scan.MaxRecord>>20)
		}
	}
}

// decide finds the delimiter, the header and the columns in the reference file.
func (o *opener) decide(head *split.Head) error {
	in, file := o.in, &o.in.Source.Files[o.reference]
	offset, text, err := o.firstLines(o.reference, head, format.SampleRows+16)
	if err != nil {
		return err
	}
	finder := o.finderFor(file)
	var ragged byte
	o.syntax, o.cells, ragged = finder.find(text, head.Whole)
	if ragged != 0 {
		in.Warnf(
			"%s was read as one column, since its rows hold differing numbers of %ss; --delimiter overrides that", file.Name, delimiterNames[ragged])
	}
	if o.cells > scan.MaxColumns {
		return errTooWide(file)
	}
	if err := in.Session.Fit(fmt.Sprintf("the %s of %s", message.Counted(int64(o.cells), "column"), file.Name), columnBytes*float64(o.cells)); err != nil {
		return err
	}
	first, err := o.findTableStart(file, head, offset)
	if err != nil {
		return err
	}
	if first.cells == nil {
		return fmt.Errorf("%s: %w", in.Name(), format.ErrNoRows)
	}
	if first.titles == 1 && len(first.firstTitle.cells) == 1 && in.Options.Delimiter == "" && o.namesOnly(first.firstTitle, first.leadingRow) {
		// It is the header of one column, whose values hold what looked like a delimiter.
		o.syntax, o.cells = finder.syntax(0), 1
		if first, err = o.findTableStart(file, head, offset); err != nil {
			return err
		}
	}
	o.noteSkipped(first.skipped)
	o.warnOfManyTitles(file.Name, first)
	if err := o.sampleBelow(head, first); err != nil {
		return err
	}
	o.decideColumns(file.Name, first)
	o.trailing = max(0, o.cells-len(in.Columns), len(first.cells)-len(in.Columns))
	o.files[o.reference] = fileLayout{Width: len(in.Columns), Trailing: o.trailing}
	if err := o.checkWidth(file, first); err != nil {
		return err
	}
	layout := &o.files[o.reference]
	if !o.header && len(first.cells) != o.cells {
		layout.HintLine = first.lineNumber
		layout.Hint = titleHint(first.lineNumber)
	} else if line := o.findLowerHeader(file, head, first); line > 0 {
		layout.HintLine = line
		layout.Hint = lowerHeaderHint(line)
	}
	if o.syntax.Delimiter == ',' && first.titles == 1 && !isText(first.cells[0]) && o.sample.couldBeDecimalCommas() && in.Options.Delimiter == "" {
		in.Warnings = append(in.Warnings, file.Name+" was read as two columns of whole numbers; if it is one with decimal commas, give --decimal ,")
	}
	if o.header {
		format.StartAt(file, head, first.end)
		return first.checkNames(file)
	}
	format.StartAt(file, head, first.start)
	o.sample.addFirst(first.cells)
	return nil
}

func (o *opener) finderFor(file *split.File) *dialectFinder {
	options := &o.in.Options
	return &dialectFinder{options: options, extension: cmp.Or(strings.ToLower(options.Format), format.Extension(file.Name))}
}

// sampleBelow samples the rows below the first. It reads further if blank lines or quoted newlines leave the sample short.
func (o *opener) sampleBelow(head *split.Head, first tableStart) error {
	for {
		o.sample = newCellSample(o.syntax, max(o.cells, len(first.cells)))
		o.sample.add(head.Lines()[first.end:], head.Whole, fileLayout{Width: o.cells})
		if o.sample.full() || head.Whole || len(head.Text)-first.end >= format.SampleBytes {
			return nil
		}
		if err := head.Extend(min(2*len(head.Text), first.end+format.SampleBytes)); err != nil {
			return err
		}
	}
}

// decideColumns decides whether the first row is a header, and names the columns.
func (o *opener) decideColumns(file string, first tableStart) {
	in, names := o.in, first.cells
	// Trailing delimiters make cells that are empty in every row.
	width := max(o.sample.filledWidth(), len(withoutEmptyEnd(names)))
	if short := len(names) == width-1 && o.sample.rows > 0 && o.sample.namesRows(); short && in.Options.Header != format.NoHeader {
		// R writes no header cell above its row names.
		if shifted := append([]string{""}, names...); o.sample.firstRow(shifted).guessHeader(&in.Options).header ||
			!slices.ContainsFunc(names, isNotText) && o.sample.countsRows() {
			names = shifted
			o.header = true
			o.shortHeader = true
		}
	}
	if !o.header {
		guess := o.sample.firstRow(names[:min(len(names), width)]).guessHeader(&in.Options)
		o.header = guess.header
		if len(guess.ifIDs) > 0 {
			in.IDWarning = guess.warning(file, first.line)
			in.IDColumns = guess.ifIDs
		} else if guess.doubt != "" {
			in.Warnings = append(in.Warnings, guess.warning(file, first.line))
		}
	}
	if o.header {
		width = min(width, len(names))
	} else if o.sample.rows > 0 {
		width = min(width, o.cells)
	}
	o.rowNames = o.header && names[0] == "" && width > 1
	in.Columns = make([]format.InputColumn, width)
	for i := range in.Columns {
		in.Columns[i].Name = fmt.Sprint("c", i+1)
		if o.header && names[i] != "" {
			in.Columns[i].Name = names[i]
		}
	}
	in.Columns[0].RowNames = o.rowNames
	if o.rowNames {
		in.Notes = append(in.Notes, "the first column has no name, so it holds row names")
	}
}

func withoutEmptyEnd(cells []string) []string {
	for len(cells) > 1 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}
