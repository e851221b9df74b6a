package report

import (
	"io"
	"math"

	"github.com/quarry/quarry/internal/number"
)

const (
	mostHeatRows    = 80
	mostHeatColumns = 80
	// mostWrittenColumns is how many columns leave room to write the values in the cells.
	mostWrittenColumns = 16
)

// A Heatmap shades a matrix.
type Heatmap struct {
	Rows, Columns []string
	// Corner says what the rows and the columns are.
	Corner string
	Value  func(row, column int) float64
	// Shade gives a cell's strength, from −1 to 1. By default it is the value over the largest one.
	Shade func(row, column int) float64
}

func (h Heatmap) wide() bool { return len(h.Columns) > 7 }

func (h Heatmap) draw(w io.Writer) error {
	type cell struct {
		Value    string
		Strength int // from 0 to 9
		Negative bool
	}
	type row struct {
		Label string
		Cells []cell
	}
	rows, columns := make([]row, min(len(h.Rows), mostHeatRows)), h.Columns[:min(len(h.Columns), mostHeatColumns)]
	if h.Shade == nil {
		var largest float64
		for i := range len(rows) * len(columns) {
			largest = max(largest, math.Abs(h.Value(i/len(columns), i%len(columns))))
		}
		h.Shade = func(i, j int) float64 { return h.Value(i, j) / largest }
	}
	for i := range rows {
		rows[i].Label = h.Rows[i]
		for j := range columns {
			c := cell{Value: Number(h.Value(i, j))}
			if shade := h.Shade(i, j); number.IsFinite(shade) {
				c.Strength, c.Negative = int(math.Ceil(9*min(math.Abs(shade), 1)-0.01)), shade < 0
			}
			rows[i].Cells = append(rows[i].Cells, c)
		}
	}
	return templates().ExecuteTemplate(w, "heatmap", struct {
		Corner, Note string
		Columns      []string
		Rows         []row
		Dense        bool
	}{
		h.Corner, leftOut(len(rows), len(h.Rows), "rows") + leftOut(len(columns), len(h.Columns), "columns"),
		columns, rows, len(columns) > mostWrittenColumns,
	})
}
