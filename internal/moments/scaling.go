package moments

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// ScaleOption ends each message that advises scaling. The command line puts its flag in its place.
const ScaleOption = "with the Scale option"

// A Scaling takes x to (x − Centre)·Factor in each column. The zero value changes nothing.
type Scaling struct {
	Centre []float64 `json:"centre,omitempty"`
	Factor []float64 `json:"factor,omitempty"`
}

// Centring returns the scaling that only moves centre to zero.
func Centring(centre []float64) Scaling {
	return Scaling{centre, slices.Repeat([]float64{1}, len(centre))}
}

// Multiplying returns the scaling that only multiplies, and without factors changes nothing.
func Multiplying(factors []float64) Scaling { return Scaling{make([]float64, len(factors)), factors} }

// roundingNoise is the deviation, as a share of the mean, of values that differ only in their last bits, as 0.3 and 0.1+0.2 do.
const roundingNoise = 0x1p-51

// Standardising returns the scaling that gives each column a mean of 0 and, unless it is constant but for rounding, a deviation of 1.
// The deviations must have passed [Check].
func Standardising(means, deviations []float64) Scaling {
	s := Centring(means)
	for j, deviation := range deviations {
		if deviation > roundingNoise*math.Abs(means[j]) {
			s.Factor[j] = 1 / deviation
		}
	}
	return s
}

// Check refuses the first column whose deviation float64 cannot hold, or whose inverse it cannot.
func Check(deviations []float64, name func(column int) string) error {
	for j, deviation := range deviations {
		switch {
		case !(deviation < 1e305):
			return fmt.Errorf("column %s: the values are too large: their differences overflow", name(j))
		case deviation > 0 && deviation < 1e-305:
			return fmt.Errorf("column %s: the values are too small: their differences underflow", name(j))
		}
	}
	return nil
}

// CheckWidest is [Check] for a method that does not divide each column by its own deviation, so that some may vanish beside others.
func CheckWidest(deviations []float64, name func(column int) string) error {
	if Check([]float64{floats.Norm(deviations, math.Inf(1))}, strconv.Itoa) == nil {
		return nil
	}
	return Check(deviations, name)
}

// Names are those of a table's columns. Sparse ones have none, and go by their numbers.
type Names []string

// Of returns the name of column j.
func (n Names) Of(j int) string {
	if j < len(n) {
		return n[j]
	}
	return strconv.Itoa(j)
}

// Fits reports whether the scaling can be applied to rows of a width, as a loaded model must check.
func (s Scaling) Fits(width int) bool {
	return len(s.Centre) == len(s.Factor) && (len(s.Centre) == 0 || len(s.Centre) == width)
}

// Apply returns the scaled rows: in the buffer, or where they are if nothing changes.
func (s Scaling) Apply(buffer *[]float64, rows []float64) []float64 {
	if len(s.Centre) == 0 || len(rows) == 0 {
		return rows
	}
	kernel.Standardise(kernel.Resize(buffer, len(rows)), rows, s.Centre, s.Factor)
	return *buffer
}

// ApplySparse is Apply for sparse rows, which are only multiplied. Columns past the last factor are not changed.
func (s Scaling) ApplySparse(buffer *[]float64, rows table.SparseRows) table.SparseRows {
	if len(s.Factor) == 0 || len(rows.Values) == 0 {
		return rows
	}
	*buffer = append((*buffer)[:0], rows.Values...)
	rows.Values = *buffer
	for i, column := range rows.Columns {
		if int(column) < len(s.Factor) {
			rows.Values[i] *= s.Factor[column]
		}
	}
	return rows
}

// Undo returns a copy of scaled rows in their original units.
func (s Scaling) Undo(rows []float64) []float64 {
	rows = slices.Clone(rows)
	if d := len(s.Centre); d > 0 {
		for i, x := range rows {
			rows[i] = x/s.Factor[i%d] + s.Centre[i%d]
		}
	}
	return rows
}

// Data returns a table with its numbers scaled as they are read.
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
			block.Sparse = s.ApplySparse(mr.Scratch[[]float64](t), block.Sparse)
			out.Emit(block)
		}
		return nil
	})
})
