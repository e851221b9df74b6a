package table

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/quarry/quarry/mr"
)

const (
	previewGap = "  "
	// Text and lists are squeezed no narrower than this; columns are left out instead.
	leastPreviewWidth = 16
)

// Preview shows the first rows of a result, aligned for a terminal of the given width
// (0 for no limit), and reports whether there are more. It stops the job once it has
// them. Floats are rounded, long text and lists are cut short, and columns that do not
// fit are left out from the middle.
func Preview(ctx context.Context, w io.Writer, result Result, rows, width int) (more bool, err error) {
	rows = min(max(rows, 0), math.MaxInt-1)
	head, err := firstRows(ctx, result, rows+1)
	if err != nil {
		return false, err
	}
	if width <= 0 {
		width = math.MaxInt32
	}
	shown := min(head.Len, rows)
	columns := make([]*previewColumn, len(result.Fields))
	for i, field := range distinctFields(result.Fields) {
		columns[i] = newPreviewColumn(field, &head.Columns[i], shown, width)
	}
	columns = fitColumns(columns, width)
	var text strings.Builder
	cells := make([]string, len(columns))
	for row := -1; row < shown; row++ {
		for i, column := range columns {
			cells[i] = column.cell(row)
		}
		text.WriteString(strings.TrimRight(strings.Join(cells, previewGap), " ") + "\n")
	}
	_, err = io.WriteString(w, text.String())
	return head.Len > rows, err
}

var (
	previewJob    = mr.Define("preview", partitionHeads)
	errEnoughRows = errors.New("enough rows")
)

func firstRows(ctx context.Context, result Result, n int) (Batch, error) {
	head := Batch{Columns: make([]Column, len(result.Fields))}
	err := previewJob.Apply(result.Batches, n).Each(ctx, func(batches []Batch) error {
		for i := range batches {
			if err := batches[i].check(result.Fields); err != nil {
				return err
			}
			head.appendRows(&batches[i], 0, min(batches[i].Len, n-head.Len))
		}
		// A lone partition has stopped by itself, and its stage may as well be counted.
		if head.Len == n && result.Batches.Partitions() > 1 {
			return errEnoughRows
		}
		return nil
	})
	if errors.Is(err, errEnoughRows) {
		err = nil
	}
	return head, err
}

// fitColumns leaves out the columns that cannot fit, and shares the room among the others.
func fitColumns(columns []*previewColumn, width int) []*previewColumn {
	if widthWith(columns, leastPreviewWidth) > width && len(columns) > 1 {
		columns = outerColumns(columns, width)
	}
	limit := 1
	for _, column := range columns {
		limit = max(limit, column.width)
	}
	for limit = min(limit, width); limit > 1 && widthWith(columns, limit) > width; {
		limit--
	}
	for _, column := range columns {
		column.width = column.widthWithin(limit)
	}
	return columns
}

// outerColumns takes columns from both ends, since results put what matters first or last.
func outerColumns(columns []*previewColumn, width int) []*previewColumn {
	keep := func(n int) []*previewColumn {
		last := (n + 1) / 3
		return slices.Concat(columns[:n-last], []*previewColumn{omittedColumns(len(columns) - n)}, columns[len(columns)-last:])
	}
	n := 1
	for n+1 < len(columns) && widthWith(keep(n+1), leastPreviewWidth) <= width {
		n++
	}
	return keep(n)
}

// widthWith returns the table's width when no text is wider than limit.
func widthWith(columns []*previewColumn, limit int) int {
	total := -len(previewGap)
	for _, column := range columns {
		total += len(previewGap) + column.widthWithin(limit)
	}
	return total
}
