package report

import (
	"io"
	"math"

	"github.com/quarry/quarry/internal/number"
)

const (
	maxHeatmapRows    = 80
	maxHeatmapColumns = 80
	// maxColumnsWithValues is the most columns at which the cells are wide enough to show their values.
	maxColumnsWithValues = 16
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
	rows := make([]row, min(len(h.Rows), maxHeatmapRows))
	columns := h.Columns[:min(len(h.Columns), maxHeatmapColumns)]
	if h.Shade == nil {
		var largest float64
		for i := range rows {
			for j := range columns {
				largest = max(largest, math.Abs(h.Value(i, j)))
			}
		}
		h.Shade = func(i, j int) float64 { return h.Value(i, j) / largest }
	}
	for i := range rows {
		rows[i].Label = h.Rows[i]
		for j := range columns {
			c := cell{Value: Number(h.Value(i, j))}
			if shade := h.Shade(i, j); number.IsFinite(shade) {
				c.Strength = int(math.Ceil(9*min(math.Abs(shade), 1) - 0.01))
				c.Negative = shade < 0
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
		h.Corner, truncationNote(len(rows), len(h.Rows), "rows") + truncationNote(len(columns), len(h.Columns), "columns"),
		columns, rows, len(columns) > maxColumnsWithValues,
	})
}
