package format

import (
	"fmt"
	"math"
	"strconv"

	"github.com/quarry/quarry/internal/view"
)

// NumberCell spells a number as a cell. A whole one has no exponent, so that it can be an id.
func NumberCell(x float64) string {
	switch {
	case math.IsNaN(x):
		return ""
	case x == math.Trunc(x) && math.Abs(x) < 1e18:
		return strconv.FormatInt(int64(x), 10)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}

// MatrixColumns returns the columns c1, c2… of a matrix of numbers, given the cells of its first rows.
func MatrixColumns(in *Input, width, rows int, cell func(row, column int) string) ([]InputColumn, error) {
	const columnBytes = 1 << 10
	if err := in.Session.Fit("the columns of "+in.Name(), columnBytes*float64(width)); err != nil {
		return nil, err
	}
	var sample TypedSample
	for column := range width {
		if _, err := sample.AddColumns("c"+strconv.Itoa(column+1), 0); err != nil {
			return nil, fmt.Errorf("%s: %w", in.Name(), err)
		}
		sample.MarkNumeric(column, rows)
		for row := range rows {
			sample.Add(column, view.Bytes(cell(row, column)), true)
		}
	}
	return sample.Decide(), nil
}

// MatrixSampleRows returns how many of a matrix's first rows to give to [MatrixColumns].
func MatrixSampleRows(width int, rows int64) int {
	const mostCells = 1 << 16
	return int(min(rows, NumericSample, int64(max(1, mostCells/width))))
}

// SetNumber gives a stored number to all that use its column as numbers. It reports whether any wants it from [Builder.SetSpelling] too.
func (b *Builder) SetNumber(row, column int, x float64) (wantsSpelling bool) {
	use := &b.Uses[column]
	for _, slot := range use.Numbers {
		b.Block.Numbers[row*len(b.Numbers)+slot] = x
		if math.IsInf(x, 0) {
			b.Reject(row, column, func() error { return fmt.Errorf("%v is infinite", x) })
		}
	}
	return b.Original || len(use.Text) > 0
}

// SetSpelling gives a stored number's cell to all that use its column as text.
func (b *Builder) SetSpelling(row, column int, cell string) {
	for _, slot := range b.Uses[column].Text {
		b.Block.Text[slot][row] = cell
	}
	if b.Original {
		b.SetOriginal(row, column, cell)
	}
}
