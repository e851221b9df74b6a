package table

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/preview"
)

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
	text := preview.Render(internalFields(distinctFields(result.Fields)), internalColumns(nil, head.Columns), min(head.Len, rows), width)
	_, err = io.WriteString(w, text)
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
		// A single partition has stopped by itself, and its stage may as well be counted.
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

// Printable escapes, as Go does, whatever a terminal would obey rather than show:
// control characters, marks that reorder text or break lines, and invalid bytes.
func Printable(text string) string { return preview.Printable(text) }
