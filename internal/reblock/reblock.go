// Package reblock joins a table's blocks. A wide table's blocks have few rows, which may not repay
// the work that a job does once for each block.
package reblock

import (
	"strings"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// Join joins each partition's blocks until they have at least so many rows. It keeps their dense numbers and their text.
func Join(blocks mr.Flow[table.Block], rows int) mr.Flow[table.Block] {
	return mr.MapPartitions(blocks, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[table.Block]) error {
		joined := mr.Scratch[table.Block](t)
		flush := func() {
			if joined.Len > 0 {
				out.Emit(*joined)
			}
			joined.Len, joined.Numbers = 0, joined.Numbers[:0]
			for i := range joined.Text {
				joined.Text[i] = joined.Text[i][:0]
			}
		}
		for b := range in.Borrowed() {
			if joined.Text == nil && b.Len > 0 {
				width := len(b.Numbers) / b.Len
				joined.Text, joined.Numbers = make([][]string, len(b.Text)), make([]float64, 0, (rows+b.Len)*width)
			}
			joined.Len, joined.Numbers = joined.Len+b.Len, append(joined.Numbers, b.Numbers...)
			for i := range joined.Text {
				for _, cell := range b.Text[i] {
					joined.Text[i] = append(joined.Text[i], strings.Clone(cell))
				}
			}
			if joined.Len >= rows {
				flush()
			}
		}
		flush()
		return nil
	})
}
