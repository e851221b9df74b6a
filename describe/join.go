package describe

import (
	"strings"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

var (
	// Blocks of more than joinedWidth columns are joined until they have joinedRows, or joinedCells.
	joinedWidth = threshold.Size{Normal: 64, Tiny: 3}
	joinedRows  = threshold.Size{Normal: 2048, Tiny: 10}
	joinedCells = threshold.Size{Normal: 1 << 20, Tiny: 1 << 10}
)

// joinBlocks makes a wide table's blocks longer. Each column's tallies leave the cache between
// blocks, and a few rows do not repay fetching them.
func joinBlocks(blocks mr.Flow[table.Block], p *layout) mr.Flow[table.Block] {
	if len(p.Sources) <= joinedWidth.Get() || p.Sparse > 0 {
		return blocks
	}
	rows := min(joinedRows.Get(), 1+joinedCells.Get()/len(p.Sources))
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
			if joined.Text == nil {
				joined.Text, joined.Numbers = make([][]string, len(b.Text)), make([]float64, 0, (rows+b.Len)*p.Numbers)
			}
			joined.Len, joined.Numbers = joined.Len+b.Len, append(joined.Numbers, b.Numbers...)
			for i, cells := range b.Text {
				for _, cell := range cells {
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
