package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/split"
)

// parseParams is what tasks need to know of delimited text.
type parseParams struct {
	Files []fileLayout
	// TextHeader is set if the header holds text, so that a row which repeats it is no data.
	TextHeader, NumbersInHeader, RowNames bool
	// CheckQuotes and WarnOfTotals are set unless an option has settled those doubts.
	CheckQuotes, WarnOfTotals bool
	// QuotedNAIsMissing is set if quotes do not make a value of NA or another marker.
	QuotedNAIsMissing bool
	// Sizes is what sampleSizes returns.
	Sizes []float64
}

var parser = format.DefineLineParser("parse.delimited", func(t *mr.Task, d *parseParams, chunk split.Chunk, scanner *scan.Scanner, b *format.Builder) {
	p := mr.Scratch[chunkParser](t)
	p.Cells = scanner.Split(chunk.Bytes)
	p.layout = &d.Files[chunk.File]
	p.b = b
	b.Quoted = p.isQuoted
	if d.QuotedNAIsMissing {
		b.Quoted = nil
	}
	p.copied = ""
	p.params = d
	p.headers, p.soughtHeaders = 0, false
	format.CommentLines.Add(t, b.ID, p.Remarks)
	if len(p.layout.Footer) > 0 {
		p.omitFooter()
	} else if chunk.Last && p.Rows > 0 {
		if unseen, doubtful := p.omitTotal(d.Sizes); unseen {
			format.OmittedTotals.Add(t, b.ID, 1)
		} else if doubtful && d.WarnOfTotals && len(b.Numbers) > 0 {
			format.TotalRows.Add(t, b.ID, 1)
		}
	}
	if p.Multiline && d.CheckQuotes {
		p.refuseSwallowedRows(scanner.Syntax)
	}
	p.checkText()
	p.alignRows()
	if len(b.Numbers) == 0 || d.NumbersInHeader { // Otherwise there is none unless a number fails to parse.
		p.omitHeaders()
	}
	p.readNumbers()
	format.HeaderRows.Add(t, b.ID, p.headers)
	p.readText()
	b.NoPoints = len(b.TextColumns) > 0 && bytes.IndexByte(chunk.Bytes, '.') < 0
	b.Hint(p.layout.Hint, p.layout.HintLine)
})

// A chunkParser moves the cells of a chunk into a block, a column or all the numbers at a time.
type chunkParser struct {
	*scan.Cells
	params *parseParams
	layout *fileLayout
	b      *format.Builder
	// copied is the chunk as a string, once text has been needed.
	copied string
	// headers counts the rows that repeat the header, once they have been looked for.
	headers       int
	soughtHeaders bool

	starts, ends []uint32
	positions    []int
	packed       []byte
	unquoted     scan.Scanner
}

var errStrayQuote = errors.New(`a cell opens with a quote that is not closed at its end (a quote inside quotes is written ""; ` +
	`give --quotes backslash if it is written \", or --quotes none if quotes are ordinary characters)`)

// checkText rejects the rows that have a stray quote or invalid bytes.
func (p *chunkParser) checkText() {
	for _, cell := range p.Strays {
		p.rejectCell(cell, errStrayQuote)
	}
	if p.ASCII || utf8.Valid(p.Text) {
		return
	}
	for cell := range p.Starts {
		if !utf8.Valid(p.Raw(cell)) {
			p.rejectCell(cell, format.ErrNotUTF8)
		}
	}
}

func (p *chunkParser) rejectCell(cell int, cause error) {
	row := p.RowOf(cell)
	first, _ := p.Row(row)
	column := cell - first
	if p.layout.Positions != nil {
		column = slices.Index(p.layout.Positions, column)
	} else if column >= p.layout.Width {
		column = format.WholeRow
	}
	p.b.Reject(row, column, func() error { return cause })
}

// alignRows rejects the rows of the wrong width, and leaves every row with the same number of cells.
func (p *chunkParser) alignRows() {
	want := p.layout.Width
	if p.Width == want {
		return
	}
	p.starts, p.ends = codec.Resized(p.starts, p.Rows*want), codec.Resized(p.ends, p.Rows*want)
	for row := range p.Rows {
		first, width := p.Row(row)
		fits := width >= want && width <= want+p.layout.Trailing
		for cell := first + want; fits && cell < first+width; cell++ {
			fits = p.Starts[cell] == p.Ends[cell]
		}
		starts, ends := p.starts[row*want:][:want], p.ends[row*want:][:want]
		if fits {
			copy(starts, p.Starts[first:])
			copy(ends, p.Ends[first:])
			continue
		}
		clear(starts)
		clear(ends)
		p.b.Reject(row, format.WholeRow, func() error {
			return fmt.Errorf("the row has %s, but the table has %s", message.Counted(int64(width), "cell"), message.Counted(int64(want), "column"))
		})
	}
	p.Starts, p.starts = p.starts, p.Starts
	p.Ends, p.ends = p.ends, p.Ends
	p.Width = want
}

// refuseSwallowedRows refuses a record of several lines that would each be a row if quotes were ordinary
// characters, since two unrelated quotes look the same. Where quoting is the rule, it takes more to doubt them.
func (p *chunkParser) refuseSwallowedRows(syntax scan.Syntax) {
	strict := syntax.Quoting == scan.Strict
	if strict && syntax.Delimiter == 0 {
		return
	}
	syntax.Quoting = scan.NoQuoting
	for row := range p.Rows {
		first, width := p.Row(row)
		record := p.Text[p.Starts[first]:p.Ends[first+width-1]]
		if bytes.IndexByte(record, '\n') < 0 || strict && (bytes.Count(record, []byte{'\n'}) < 2 || bytes.Contains(record, []byte{syntax.Delimiter, ' '})) {
			continue
		}
		p.unquoted.Reset(syntax)
		p.packed = append(append(p.packed[:0], record...), '\n')
		lines, fitting := p.unquoted.Split(p.packed), 0
		for line := range lines.Rows {
			if _, cells := lines.Row(line); cells == width {
				fitting++
			}
		}
		if n := lines.Rows; n > 1 && (fitting == n || !strict && 2*fitting > n) {
			p.b.Refuse(row, fmt.Errorf("a quoted cell runs over %d lines that look like rows; give --quotes none if they are, or --quotes double if it is one cell", n))
			return
		}
	}
}

// omitHeaders leaves out the rows that repeat the header, as in files that were joined end to end.
func (p *chunkParser) omitHeaders() {
	names := p.b.Names
	last := p.layout.position(len(names) - 1)
	if p.soughtHeaders || !p.params.TextHeader || len(names) == 1 || last < 0 {
		return
	}
	p.soughtHeaders = true
	name := names[len(names)-1]
	text := p.Text
	starts := p.Starts
	ends := p.Ends
	for cell := last; cell < p.Rows*p.Width; cell += p.Width {
		// One test of the length and the first letter dismisses nearly every row.
		start := int(starts[cell])
		if start < len(text) && (int(ends[cell])-start-len(name))|int((text[start]^name[0])&^0x20) == 0 && p.isHeader(cell-last) {
			p.b.Omit(cell / p.Width)
			p.headers++
		}
	}
}

func (p *chunkParser) isHeader(firstCell int) bool {
	for column, name := range p.b.Names {
		position := p.layout.position(column)
		if column == 0 && p.params.RowNames {
			name = ""
		}
		if position >= 0 && !strings.EqualFold(string(p.Raw(firstCell+position)), name) {
			return false
		}
	}
	return true
}

// readNumbers parses all plain numbers with the vector kernel, and what that leaves one by one.
func (p *chunkParser) readNumbers() {
	b, values := p.b, p.b.Block.Numbers
	b.NoNaN = true
	if len(values) == 0 {
		return
	}
	starts, ends := p.numberCells()
	style := &b.Styles[b.Numbers[0]]
	oneMark := !slices.ContainsFunc(b.Numbers, func(column int) bool { return b.Styles[column].Comma != style.Comma })
	dates := slices.ContainsFunc(b.Numbers, func(column int) bool { return b.Styles[column].Dates != "" })
	if oneMark && number.ParseCells(values, p.Text, starts, ends, style.Mark()) && !dates {
		return
	}
	p.omitHeaders()
	for i, x := range values {
		if !oneMark || math.IsNaN(x) || dates && b.Styles[b.Numbers[i%len(b.Numbers)]].Dates != "" {
			values[i] = b.ParseNumber(i/len(b.Numbers), b.Numbers[i%len(b.Numbers)], p.Text[starts[i]:ends[i]])
			b.NoNaN = b.NoNaN && !math.IsNaN(values[i])
		}
	}
}

// numberCells returns the bounds of the cells that go in Block.Numbers, in its order.
func (p *chunkParser) numberCells() (starts, ends []uint32) {
	p.positions = p.positions[:0]
	adjacent := true
	for i, column := range p.b.Numbers {
		p.positions = append(p.positions, p.layout.position(column))
		adjacent = adjacent && p.positions[i] == p.positions[0]+i
	}
	n := len(p.positions)
	if adjacent && n == p.Width {
		return p.Starts, p.Ends
	}
	p.starts, p.ends = codec.Resized(p.starts, p.Rows*n), codec.Resized(p.ends, p.Rows*n)
	for row := range p.Rows {
		fromStarts, fromEnds := p.Starts[row*p.Width:], p.Ends[row*p.Width:]
		starts, ends := p.starts[row*n:][:n], p.ends[row*n:][:n]
		if adjacent && n >= 8 {
			copy(starts, fromStarts[p.positions[0]:])
			copy(ends, fromEnds[p.positions[0]:])
			continue
		}
		for i, position := range p.positions {
			starts[i], ends[i] = fromStarts[position], fromEnds[position]
		}
	}
	return p.starts, p.ends
}

func (p *chunkParser) isQuoted(row, column int) bool {
	return p.Quoted(row*p.Width + p.layout.position(column))
}

func (p *chunkParser) readText() {
	b := p.b
	for slot, column := range b.TextColumns {
		if position := p.layout.position(column); !p.readIntegers(slot, position) {
			p.readColumn(b.Block.Text[slot], position)
		}
	}
	for column := range b.Block.Original {
		cells := b.Block.Original[column].Text
		p.readColumn(cells, p.layout.position(column))
		for row, cell := range cells {
			b.SetOriginal(row, column, cell)
		}
	}
}

// readColumn fills in one text column. Its cells share one allocation: a copy of the whole chunk if
// much of that is wanted, or else of the column.
func (p *chunkParser) readColumn(to []string, position int) {
	if position < 0 {
		clear(to)
		return
	}
	if p.copied == "" && !p.b.Original && 4*len(p.b.TextColumns) < p.Width {
		p.packColumn(to, position)
		return
	}
	if p.copied == "" {
		p.copied = string(p.Text)
	}
	text := p.copied
	starts := p.Starts
	ends := p.Ends[:len(p.Starts)]
	width := p.Width
	for row, cell := 0, position; row < len(to); row, cell = row+1, cell+width {
		to[row] = text[starts[cell]:ends[cell]]
	}
	for row := 0; p.Escapes && row < len(to); row++ {
		to[row] = valueIn(text, p.Cells, row*width+position)
	}
}

// packColumn copies the cells of one column into a single string.
func (p *chunkParser) packColumn(to []string, position int) {
	p.packed = p.packed[:0]
	p.ends = codec.Resized(p.ends, len(to))
	for row := range to {
		p.packed = p.AppendValue(p.packed, row*p.Width+position)
		p.ends[row] = uint32(len(p.packed))
	}
	text, start := string(p.packed), uint32(0)
	for row, end := range p.ends {
		to[row], start = text[start:end], end
	}
}
