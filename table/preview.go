package table

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/quarry/quarry/mr"
)

// A previewStyle is a way to trade ease of reading for room.
type previewStyle struct {
	digits      int
	alignPoints bool
	gap         int
	leastText   int // the width below which text and lists are not squeezed
}

// previewStyles are tried in turn. If none fits, columns are left out.
var previewStyles = []previewStyle{{6, true, 2, 16}, {4, true, 2, 16}, {4, false, 2, 16}, {4, false, 1, 10}}

// Preview shows the first rows of a result, aligned for a terminal of the given width
// (0 for no limit), and reports whether there are more. It stops the job once it has
// them. Floats are rounded, long text and lists are cut short, and columns that do not
// fit are left out from the middle.
func Preview(ctx context.Context, w io.Writer, result Result, rows, width int) (more bool, err error) {
	rows = min(max(rows, 0), math.MaxInt-1)
	head, err := result.First(ctx, rows+1)
	if err != nil {
		return false, err
	}
	if width <= 0 {
		width = math.MaxInt32
	}
	shown := min(head.Len, rows)
	columns, style := layOut(distinctFields(result.Fields), head.Columns, shown, width)
	var text strings.Builder
	cells := make([]string, len(columns))
	for row := -1; row < shown; row++ {
		for i, column := range columns {
			cells[i] = column.cell(row)
		}
		text.WriteString(strings.TrimRight(strings.Join(cells, strings.Repeat(" ", style.gap)), " ") + "\n")
	}
	_, err = io.WriteString(w, text.String())
	return head.Len > rows, err
}

var (
	previewJob    = mr.Define("preview", partitionHeads)
	errEnoughRows = errors.New("enough rows")
)

// First fetches up to n rows of a result, and stops the job once it has them.
func (r Result) First(ctx context.Context, n int) (Batch, error) {
	head := Batch{Columns: make([]Column, len(r.Fields))}
	err := previewJob.Apply(r.Batches, n).Each(ctx, func(batches []Batch) error {
		for i := range batches {
			if err := batches[i].check(r.Fields); err != nil {
				return err
			}
			head.appendRows(&batches[i], 0, min(batches[i].Len, n-head.Len))
		}
		// A lone partition has stopped by itself, and its stage may as well be counted.
		if head.Len == n && r.Batches.Partitions() > 1 {
			return errEnoughRows
		}
		return nil
	})
	if errors.Is(err, errEnoughRows) {
		err = nil
	}
	return head, err
}

// layOut returns the columns that fit, each with its share of the width.
func layOut(fields []Field, values []Column, rows, width int) ([]*previewColumn, previewStyle) {
	spell := func(style previewStyle, start, end int) (columns []*previewColumn) {
		for i := start; i < end; i++ {
			columns = append(columns, newPreviewColumn(fields[i], &values[i], rows, width, style))
		}
		return columns
	}
	n := len(fields)
	for i := 0; i < len(previewStyles) && n <= width; i++ {
		style := previewStyles[i]
		if columns := spell(style, 0, n); n <= 1 || style.width(columns, style.leastText) <= width {
			return style.squeeze(columns, width), style
		}
	}
	// Results put what matters first or last, so columns are taken from both ends.
	style := previewStyles[1]
	keep := func(kept int) []*previewColumn {
		last := (kept + 1) / 3
		return slices.Concat(spell(style, 0, kept-last), []*previewColumn{omittedColumns(n - kept)}, spell(style, n-last, n))
	}
	kept := 1 + sort.Search(min(n-2, width), func(i int) bool { return style.width(keep(i+2), style.leastText) > width })
	return style.squeeze(keep(kept), width), style
}

// squeeze narrows the widest text until the columns fit.
func (s previewStyle) squeeze(columns []*previewColumn, width int) []*previewColumn {
	limit := 1 + sort.Search(width, func(i int) bool { return s.width(columns, i+2) > width })
	for _, column := range columns {
		column.width = column.widthWithin(limit)
	}
	return columns
}

// width returns the table's width when no text is wider than limit.
func (s previewStyle) width(columns []*previewColumn, limit int) int {
	total := -s.gap
	for _, column := range columns {
		total += s.gap + column.widthWithin(limit)
	}
	return total
}
