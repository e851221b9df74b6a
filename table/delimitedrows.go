package table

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
	"github.com/quarry/quarry/table/internal/split"
)

// delimitedRows is what tasks need to know of delimited text.
type delimitedRows struct {
	Files  []fileLayout
	Header bool
}

var delimitedParser = defineLineParser("parse", func(t *mr.Task, d *delimitedRows, chunk split.Chunk, scanner *scan.Scanner, b *rowBuilder) {
	g := mr.Scratch[grid](t)
	g.Cells, g.layout, g.b, g.copied = scanner.Split(chunk.Bytes), &d.Files[chunk.File], b, ""
	swallowedRows.add(t, b.ID, g.Swallowed)
	g.checkText()
	g.square()
	if len(b.Numbers) > 0 && g.endsInTotal() {
		totalRows.add(t, b.ID, 1)
	}
	if d.Header && len(b.Numbers) == 0 { // Among numbers, a header is a bad row.
		headerRows.add(t, b.ID, g.countHeaders())
	}
	g.readNumbers()
	g.readText()
	if fault := b.fault; fault != nil {
		fault.hint, fault.hintLine = g.layout.Hint, int64(g.layout.HintLine)
	}
})

// A grid moves the cells of a chunk into a block, a column or all the numbers at a time.
type grid struct {
	*scan.Cells
	layout *fileLayout
	b      *rowBuilder
	// copied is the chunk as a string, once text has been needed.
	copied string

	starts, ends []uint32
	places       []int
	packed       []byte
}

var errStrayQuote = errors.New(`a cell opens with a quote that is not closed at its end (a quote inside quotes is written "")`)

// checkText rejects the rows that have a stray quote or invalid bytes.
func (g *grid) checkText() {
	for _, cell := range g.Strays {
		g.rejectCell(cell, errStrayQuote)
	}
	if g.ASCII || utf8.Valid(g.Text) {
		return
	}
	for cell := range g.Starts {
		if !utf8.Valid(g.Raw(cell)) {
			g.rejectCell(cell, errNotUTF8)
		}
	}
}

func (g *grid) rejectCell(cell int, cause error) {
	row := g.RowOf(cell)
	first, _ := g.Row(row)
	column := cell - first
	if g.layout.Places != nil {
		column = slices.Index(g.layout.Places, column)
	} else if column >= g.layout.Width {
		column = wholeRow
	}
	g.b.reject(row, column, func() error { return cause })
}

// square rejects the rows of the wrong width, and leaves every row with the same number of cells.
func (g *grid) square() {
	want := g.layout.Width
	if g.Width == want {
		return
	}
	g.starts, g.ends = codec.Resized(g.starts, g.Rows*want), codec.Resized(g.ends, g.Rows*want)
	for row := range g.Rows {
		first, width := g.Row(row)
		fits := width >= want && width <= want+g.layout.Spare
		for cell := first + want; fits && cell < first+width; cell++ {
			fits = g.Starts[cell] == g.Ends[cell]
		}
		starts, ends := g.starts[row*want:][:want], g.ends[row*want:][:want]
		if fits {
			copy(starts, g.Starts[first:])
			copy(ends, g.Ends[first:])
			continue
		}
		clear(starts)
		clear(ends)
		g.b.reject(row, wholeRow, func() error {
			return fmt.Errorf("the row has %s, but the table has %s", counted(int64(width), "cell"), counted(int64(want), "column"))
		})
	}
	g.Starts, g.Ends, g.starts, g.ends, g.Width = g.starts, g.ends, g.Starts, g.Ends, want
}

// endsInTotal reports whether the last row looks like the sum that a spreadsheet puts below a table.
func (g *grid) endsInTotal() bool {
	if g.Rows == 0 {
		return false
	}
	cell := bytes.TrimRight(g.Raw((g.Rows-1)*g.Width), ":")
	return slices.ContainsFunc([]string{"total", "totals", "grand total"}, func(word string) bool { return bytes.EqualFold(cell, []byte(word)) })
}

// countHeaders counts the rows that repeat the header, as in files that were joined end to end.
func (g *grid) countHeaders() (n int) {
	names := g.b.Names
	last := g.layout.place(len(names) - 1)
	if len(names) == 1 || last < 0 {
		return 0
	}
	name, text, starts, ends := names[len(names)-1], g.Text, g.Starts, g.Ends
	for cell := last; cell < g.Rows*g.Width; cell += g.Width {
		// One test of the length and the first letter dismisses nearly every row.
		start := int(starts[cell])
		if start < len(text) && (int(ends[cell])-start-len(name))|int((text[start]^name[0])&^0x20) == 0 && g.isHeader(cell-last) {
			n++
		}
	}
	return n
}

func (g *grid) isHeader(firstCell int) bool {
	for column, name := range g.b.Names {
		place := g.layout.place(column)
		if place >= 0 && !strings.EqualFold(strings.Trim(string(g.Raw(firstCell+place)), "\ufeff\""), name) {
			return false
		}
	}
	return true
}

func (g *grid) readNumbers() {
	b, values := g.b, g.b.block.Numbers
	if b.complete = true; len(values) == 0 {
		return
	}
	starts, ends := g.numberCells()
	style := b.Styles[b.Numbers[0]]
	oneMark := !slices.ContainsFunc(b.Numbers, func(column int) bool { return b.Styles[column].Comma != style.Comma })
	if oneMark && number.ParseCells(values, g.Text, starts, ends, style.Mark()) {
		return
	}
	for i, x := range values {
		if !oneMark || math.IsNaN(x) {
			values[i] = b.number(i/len(b.Numbers), b.Numbers[i%len(b.Numbers)], g.Text[starts[i]:ends[i]])
			b.complete = b.complete && !math.IsNaN(values[i])
		}
	}
}

// numberCells returns the places of the cells that go in Block.Numbers, in its order.
func (g *grid) numberCells() (starts, ends []uint32) {
	g.places = g.places[:0]
	adjacent := true
	for i, column := range g.b.Numbers {
		g.places = append(g.places, g.layout.place(column))
		adjacent = adjacent && g.places[i] == g.places[0]+i
	}
	n := len(g.places)
	if adjacent && n == g.Width {
		return g.Starts, g.Ends
	}
	g.starts, g.ends = codec.Resized(g.starts, g.Rows*n), codec.Resized(g.ends, g.Rows*n)
	for row := range g.Rows {
		fromStarts, fromEnds := g.Starts[row*g.Width:], g.Ends[row*g.Width:]
		starts, ends := g.starts[row*n:][:n], g.ends[row*n:][:n]
		if adjacent && n >= 8 {
			copy(starts, fromStarts[g.places[0]:])
			copy(ends, fromEnds[g.places[0]:])
			continue
		}
		for i, place := range g.places {
			starts[i], ends[i] = fromStarts[place], fromEnds[place]
		}
	}
	return g.starts, g.ends
}

func (g *grid) readText() {
	b := g.b
	for slot, column := range b.textColumns {
		g.readColumn(b.block.Text[slot], g.layout.place(column))
	}
	for column := range b.block.Original {
		cells := b.block.Original[column].Text
		g.readColumn(cells, g.layout.place(column))
		for row, cell := range cells {
			b.setOriginal(row, column, cell)
		}
	}
}

// readColumn gives its cells one allocation between them: a copy of the whole chunk if
// much of that is wanted, or else of the column.
func (g *grid) readColumn(to []string, place int) {
	if place < 0 {
		clear(to)
		return
	}
	if g.copied == "" && !g.b.Original && 4*len(g.b.textColumns) < g.Width {
		g.packColumn(to, place)
		return
	}
	if g.copied == "" {
		g.copied = string(g.Text)
	}
	text, starts, ends, width := g.copied, g.Starts, g.Ends[:len(g.Starts)], g.Width
	for row, cell := 0, place; row < len(to); row, cell = row+1, cell+width {
		to[row] = text[starts[cell]:ends[cell]]
	}
	for row := 0; g.Escapes && row < len(to); row++ {
		to[row] = valueIn(text, g.Cells, row*width+place)
	}
}

func (g *grid) packColumn(to []string, place int) {
	g.packed, g.ends = g.packed[:0], codec.Resized(g.ends, len(to))
	for row := range to {
		g.packed = g.AppendValue(g.packed, row*g.Width+place)
		g.ends[row] = uint32(len(g.packed))
	}
	text, start := string(g.packed), uint32(0)
	for row, end := range g.ends {
		to[row], start = text[start:end], end
	}
}
