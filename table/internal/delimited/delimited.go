// Package delimited reads and writes CSV, TSV and other delimited text.
//
// Opening a table follows the rules of docs/input.md, in this order:
//
//  1. delimited.go chooses the reference file, which decides for all the others.
//  2. delimiter.go finds its delimiter and its kind of quotes.
//  3. titles.go passes over the titles and comments above its table, and totals.go over a total, which sums.go checks.
//  4. sample.go gathers its first rows, from which header.go guesses whether the very first is a header.
//  5. files.go matches the columns of the other files by name.
//
// Tasks then parse chunks of the text with parse.go. An edge list from networkx is read by networkx.go instead.
package delimited

import (
	"bytes"
	"cmp"
	"context"
	"errors"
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
	cells int
	// filled is how many of them are ever filled.
	filled int
	header bool
	// headerLine is the reference file's, once that is decided. In another file, it is no title.
	headerLine string
	// rowNames is set if the first column has no name, and shortHeader if it has no cell in the header.
	rowNames, shortHeader bool
	// trailing is how many empty cells may end a row.
	trailing  int
	reference int  // the index of the file that decided all this
	totals    int  // files that have one
	edgeList  byte // the delimiter, if networkx wrote the files
	// textHeader is set if the header holds text, so that a row which repeats it is no data.
	textHeader, numbersInHeader bool
	quotedNAIsMissing           bool
	sample                      *cellSample
	files                       []fileLayout
}

// A fileLayout says where the table's columns are in one file's rows.
type fileLayout struct {
	Width int
	// Trailing is how many empty cells may follow, as trailing delimiters make.
	Trailing int
	// Positions holds the index of each column's cell in a row, or -1 if the file lacks it. It is nil if they are in order.
	Positions []int
	Last      lastRow
	// Hint is what would help with a bad row on HintLine, which may not be a row at all.
	Hint     string
	HintLine int
	// Footer is as in [fileEnd].
	Footer []string
}

func open(ctx context.Context, in *format.Input) (format.Reader, error) {
	o := &opener{in: in, files: make([]fileLayout, len(in.Source.Files))}
	if err := o.chooseReference(ctx); err != nil {
		return nil, err
	}
	if err := in.Source.WithHead(ctx, o.reference, o.decide); err != nil {
		return nil, err
	}
	if o.edgeList != 0 {
		return openEdgeList(ctx, in, o.edgeList)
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
	o.quotedNAIsMissing = o.sample.quotedNAIsMissing()
	in.Semicolons = o.syntax.Delimiter == ';'
	in.Layout = describeSyntax(o.syntax) + ", no header"
	if o.header {
		in.Layout = describeSyntax(o.syntax) + ", with a header"
	}
	if o.syntax.Backslash {
		in.Layout += ", backslash escapes"
	}
	if o.totals > 1 {
		in.Notes = append(in.Notes, "left out the totals of "+message.Counted(int64(o.totals-1), "more file"))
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
	if delimiter := edgeListDelimiter(text); delimiter != 0 && in.Options.Header != format.WithHeader {
		o.edgeList = delimiter
		return nil
	}
	if in.Options.Delimiter == "" && in.Options.Header != format.WithHeader && isCutEdgeList(text) {
		return fmt.Errorf("%s: %w", file.Name, errCutEdgeList)
	}
	first, err := o.findTable(file, head, offset, text)
	if err != nil {
		return err
	}
	o.noteSkipped(first.skipped)
	o.warnOfManyTitles(file.Name, first)
	in.Undirected, in.Bipartite = graphKind(first.skipped)
	o.syntax.Remarks = remarksOf(o.syntax, len(first.skipped) > first.titles)
	end, err := o.sampleBelow(head, first, true)
	if err != nil {
		return err
	}
	o.noteEnd(file.Name, end)
	if err := o.decideColumns(file.Name, first); err != nil {
		return err
	}
	o.trailing = max(0, o.cells-len(in.Columns), len(first.cells)-len(in.Columns))
	o.files[o.reference] = fileLayout{Width: len(in.Columns), Trailing: o.trailing, Last: end.last, Footer: end.footer}
	if err := o.checkTop(file, head, first); err != nil {
		return err
	}
	if o.header {
		o.headerLine = first.line
		o.textHeader = slices.ContainsFunc(first.cells, isText)
		o.numbersInHeader = len(seriesOf(first.cells).values) > 0
		o.skipTopTotal(head, &first)
		o.noteTopTotal(file.Name, first)
		if first.topTotal != "" {
			_, err = o.sampleBelow(head, first, true)
		}
		format.StartAt(file, head, first.end)
		return cmp.Or(err, first.checkNames(file))
	}
	if o.sample.repeated {
		if _, err := o.sampleBelow(head, first, false); err != nil {
			return err
		}
	}
	format.StartAt(file, head, first.start)
	o.sample.addFirst(first.cells)
	return nil
}

// findTable decides the syntax of the reference file, and finds its first row.
func (o *opener) findTable(file *split.File, head *split.Head, offset int, text []byte) (tableStart, error) {
	in := o.in
	finder := o.finderFor(file, text, head.Whole)
	found, err := finder.find()
	if err != nil {
		return tableStart{}, err
	}
	o.syntax, o.cells, o.filled = found.syntax, found.width, min(found.width, found.filledWidth)
	if finder.ragged != 0 {
		in.Warnf("%s was read as one column, since its rows hold differing numbers of %ss; --delimiter overrides that", file.Name, delimiterNames[finder.ragged])
	}
	if o.cells > scan.MaxColumns {
		return tableStart{}, errTooWide(file)
	}
	if err := in.Session.Fit(fmt.Sprintf("the %s of %s", message.Counted(int64(o.cells), "column"), file.Name), columnBytes*float64(o.cells)); err != nil {
		return tableStart{}, err
	}
	first, err := o.findTableStart(file, head, offset)
	if err != nil {
		return first, err
	}
	if first.cells == nil {
		return first, fmt.Errorf("%s: %w", in.Name(), format.ErrNoRows)
	}
	if first.titles == 1 && len(first.firstTitle.cells) == 1 && in.Options.Delimiter == "" && o.namesOnly(first.firstTitle, first.leadingRow) {
		// It is the header of one column, whose values hold what looked like a delimiter.
		o.syntax, o.cells, o.filled = finder.syntax(0), 1, 1
		return o.findTableStart(file, head, offset)
	}
	return first, nil
}

func (o *opener) finderFor(file *split.File, text []byte, whole bool) *dialectFinder {
	options := &o.in.Options
	extension := cmp.Or(strings.ToLower(options.Format), format.Extension(file.Name))
	return &dialectFinder{options: options, file: file.Name, extension: extension, text: text[pastComments(text):], whole: whole}
}

// sampleBelow samples the rows below the first, but for a total and, if asked, copies of the first.
// It reads further if blank lines or quoted newlines leave the sample short.
func (o *opener) sampleBelow(head *split.Head, first tableStart, withoutCopies bool) (fileEnd, error) {
	canExtend := func() bool { return !head.Whole && len(head.Text)-first.end < format.SampleBytes }
	extend := func() error { return head.Extend(min(2*len(head.Text), first.end+format.SampleBytes)) }
	for canExtend() && bytes.Count(head.Text, []byte{'\n'}) < format.SampleRows {
		if err := extend(); err != nil {
			return fileEnd{}, err
		}
	}
	for {
		text := head.Lines()[first.start:]
		end := o.findTotal(text, head.Whole)
		below := text[min(first.end-first.start, end.start):end.start]
		o.sample = newCellSample(o.syntax, max(o.cells, len(first.cells)))
		if withoutCopies && o.cells > 1 {
			below, o.sample.repeated = withoutLine(below, first.line)
		}
		o.sample.add(below, head.Whole, fileLayout{Width: o.cells})
		if o.sample.full() || !canExtend() {
			return end, nil
		}
		if err := extend(); err != nil {
			return end, err
		}
	}
}

// withoutLine returns text without the copies of a line, and whether it had any.
func withoutLine(text []byte, unwanted string) (kept []byte, found bool) {
	at := 0
	for line := range bytes.Lines(text) {
		if len(line) <= len(unwanted)+len("\ufeff\r\n") && string(bytes.TrimPrefix(bytes.TrimRight(line, "\r\n"), []byte("\ufeff"))) == unwanted {
			if !found {
				kept, found = slices.Clone(text[:at]), true
			}
		} else if found {
			kept = append(kept, line...)
		}
		at += len(line)
	}
	if !found {
		return text, false
	}
	return kept, true
}

// decideColumns decides whether the first row is a header, and names the columns.
func (o *opener) decideColumns(file string, first tableStart) error {
	in, names := o.in, first.cells
	// Trailing delimiters make cells that are empty in every row.
	width := max(o.sample.filledWidth(), len(withoutEmptyEnd(names)))
	if short := len(names) == width-1 && o.sample.rows > 0 && o.sample.namesRows(); short && in.Options.Header != format.NoHeader {
		// R writes no header cell above its row names, and quotes every name.
		shifted := o.sample.firstRow(append([]string{""}, names...))
		if in.Options.Header == format.WithHeader || shifted.isNamed(in.Options.Named) || shifted.allNames() || shifted.guessFromTypes().verdict == isHeader ||
			!slices.ContainsFunc(names, isNotText) && o.sample.countsRows() || first.allQuoted {
			names = shifted.cells
			o.header = true
			o.shortHeader = true
		}
	}
	if !o.header {
		guess := o.sample.firstRow(names[:min(len(names), width)]).guessHeader(&in.Options)
		o.header = guess.verdict == isHeader
		switch {
		case guess.verdict == isEither && len(names) >= width && len(withoutEmptyEnd(names)) <= o.cells:
			return errors.New(guess.explain(file, first.line))
		case len(guess.ifIDs) > 0:
			in.IDWarning = guess.explain(file, first.line)
			in.IDColumns = guess.ifIDs
		case guess.doubt != "":
			in.Warnings = append(in.Warnings, guess.explain(file, first.line))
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
	return nil
}

func withoutEmptyEnd(cells []string) []string {
	for len(cells) > 1 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}
