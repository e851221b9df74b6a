package scan

import (
	"bytes"
	"slices"
)

// Cells locates the cells of some rows, without their quotes or the spaces around them.
type Cells struct {
	Text         []byte
	Starts, Ends []uint32
	Rows         int
	// Width is the number of cells in every row, or 0 if that varies.
	Width int
	// ASCII is set if the text is known to be so.
	ASCII bool
	// Escapes is set if some quoted cell may hold an escape, such as a doubled quote.
	Escapes bool
	// Strays lists the cells that start with a quote which does not enclose them.
	Strays []int
	// Multiline is set if some quoted cell holds a line end.
	Multiline bool
	// Remarks counts the comments that were passed over.
	Remarks int

	backslash bool
	rowEnds   []uint32 // needed only if Width is 0
}

func (c *Cells) reset(text []byte, backslash bool) {
	*c = Cells{Text: text, backslash: backslash, Starts: c.Starts[:0], Ends: c.Ends[:0], Strays: c.Strays[:0], rowEnds: c.rowEnds[:0]}
}

func (c *Cells) endRow(width int) {
	c.Rows++
	if c.Rows == 1 {
		c.Width = width
	} else if width != c.Width {
		c.Width = 0
	}
	c.rowEnds = append(c.rowEnds, uint32(len(c.Ends)))
}

// Row returns the first cell of row r and the number of its cells.
func (c *Cells) Row(r int) (first, width int) {
	if c.Width > 0 {
		return r * c.Width, c.Width
	}
	if r > 0 {
		first = int(c.rowEnds[r-1])
	}
	return first, int(c.rowEnds[r]) - first
}

// RowOf returns the row that holds a cell.
func (c *Cells) RowOf(cell int) int {
	if c.Width > 0 {
		return cell / c.Width
	}
	r, _ := slices.BinarySearch(c.rowEnds, uint32(cell)+1)
	return r
}

// Raw returns a cell with any escapes still in it.
func (c *Cells) Raw(cell int) []byte { return c.Text[c.Starts[cell]:c.Ends[cell]] }

// Quoted reports whether a cell was in quotes.
func (c *Cells) Quoted(cell int) bool { return c.Starts[cell] > 0 && c.Text[c.Starts[cell]-1] == '"' }

// Escaped reports whether a cell's value differs from Raw.
func (c *Cells) Escaped(cell int) bool {
	return c.Escapes && c.Quoted(cell) && (bytes.IndexByte(c.Raw(cell), '"') >= 0 || c.backslash)
}

// Value returns a copy of a cell's value.
func (c *Cells) Value(cell int) string {
	if c.Escaped(cell) {
		return string(c.AppendValue(nil, cell))
	}
	return string(c.Raw(cell))
}

// AppendValue appends a cell's value.
func (c *Cells) AppendValue(to []byte, cell int) []byte {
	raw := c.Raw(cell)
	if c.Escapes && c.Quoted(cell) && c.backslash {
		for i := 0; i < len(raw); i++ {
			if isEscape(raw[i:], true) {
				i++
			}
			to = append(to, raw[i])
		}
		return to
	}
	if c.Escapes && c.Quoted(cell) {
		for i := bytes.IndexByte(raw, '"'); i >= 0; i = bytes.IndexByte(raw, '"') {
			to = append(to, raw[:i+1]...)
			raw = raw[i+2:]
		}
	}
	return append(to, raw...)
}
