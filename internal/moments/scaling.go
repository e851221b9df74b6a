package moments

import (
	"slices"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A Scaling takes x to (x − Centre)·Factor in each column. The zero value changes nothing.
type Scaling struct {
	Centre []float64 `json:"centre,omitempty"`
	Factor []float64 `json:"factor,omitempty"`
}

// Centring returns the scaling that only moves centre to zero.
func Centring(centre []float64) Scaling {
	return Scaling{centre, slices.Repeat([]float64{1}, len(centre))}
}

// Fits reports whether the scaling can be applied to rows of a width, as a loaded model must check.
func (s Scaling) Fits(width int) bool {
	return len(s.Centre) == len(s.Factor) && (len(s.Centre) == 0 || len(s.Centre) == width)
}

// Apply returns the scaled rows: in the buffer, or where they are if nothing changes.
func (s Scaling) Apply(buffer *[]float64, rows []float64) []float64 {
	if len(s.Centre) == 0 {
		return rows
	}
	kernel.Standardise(kernel.Resize(buffer, len(rows)), rows, s.Centre, s.Factor)
	return *buffer
}

// Undo returns a copy of scaled rows in their first units.
func (s Scaling) Undo(rows []float64) []float64 {
	rows = slices.Clone(rows)
	if d := len(s.Centre); d > 0 {
		for i, x := range rows {
			rows[i] = x/s.Factor[i%d] + s.Centre[i%d]
		}
	}
	return rows
}

// Data returns a dense table with its numbers scaled as they are read.
func (s Scaling) Data(data table.Data) table.Data {
	if len(s.Centre) > 0 {
		data.Blocks = scale.Apply(data.Blocks, s)
	}
	return data
}

var scale = mr.Define("scale", func(s Scaling, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []table.Block, out *mr.Out[table.Block]) error {
		for _, block := range blocks {
			block.Numbers = s.Apply(mr.Scratch[[]float64](t), block.Numbers)
			out.Emit(block)
		}
		return nil
	})
})
