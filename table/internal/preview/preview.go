// Package preview aligns the first rows of a result for a terminal.
package preview

import (
	"slices"
	"sort"
	"strings"

	"github.com/quarry/quarry/table/internal/format"
)

// Render returns a line of names and then the first rows of some columns, within a width.
func Render(fields []format.Field, values []format.Column, rows, width int) string {
	columns, style := layOut(fields, values, rows, width)
	var text strings.Builder
	cells := make([]string, len(columns))
	for row := -1; row < rows; row++ { // Row -1 is the names.
		for i, column := range columns {
			cells[i] = column.cell(row)
		}
		text.WriteString(strings.TrimRight(strings.Join(cells, strings.Repeat(" ", style.gap)), " ") + "\n")
	}
	return text.String()
}

// A tableStyle is a way to show the table. Narrower ones are harder to read.
type tableStyle struct {
	digits       int
	alignPoints  bool
	gap          int
	minTextWidth int // the width below which text and lists are not squeezed
}

// styles are tried in turn. If none fits, columns are left out.
var styles = []tableStyle{{6, true, 2, 16}, {4, true, 2, 16}, {4, false, 2, 16}, {4, false, 1, 10}}

// layOut returns the columns that fit, each with its share of the width.
func layOut(fields []format.Field, values []format.Column, rows, width int) ([]*textColumn, tableStyle) {
	render := func(style tableStyle, start, end int) (columns []*textColumn) {
		for i := start; i < end; i++ {
			columns = append(columns, newTextColumn(fields[i], &values[i], rows, width, style))
		}
		return columns
	}
	n := len(fields)
	for i := 0; i < len(styles) && n <= width; i++ {
		style := styles[i]
		if columns := render(style, 0, n); n <= 1 || style.width(columns, style.minTextWidth) <= width {
			return style.squeeze(columns, width), style
		}
	}
	// Results put what matters first or last, so columns are taken from both ends.
	style := styles[1]
	keep := func(kept int) []*textColumn {
		last := (kept + 1) / 3
		return slices.Concat(render(style, 0, kept-last), []*textColumn{omittedColumns(n - kept)}, render(style, n-last, n))
	}
	kept := 1 + sort.Search(min(n-2, width), func(i int) bool { return style.width(keep(i+2), style.minTextWidth) > width })
	return style.squeeze(keep(kept), width), style
}

// squeeze narrows the widest text until the columns fit.
func (s tableStyle) squeeze(columns []*textColumn, width int) []*textColumn {
	limit := 1 + sort.Search(width, func(i int) bool { return s.width(columns, i+2) > width })
	for _, column := range columns {
		column.width = column.widthWithin(limit)
	}
	return columns
}

// width returns the table's width when no text is wider than limit.
func (s tableStyle) width(columns []*textColumn, limit int) int {
	total := -s.gap
	for _, column := range columns {
		total += s.gap + column.widthWithin(limit)
	}
	return total
}
