package report

import (
	"math"
	"slices"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A shape describes a table in which every value is the index of its row.
type shape struct {
	partitions, blocks, blockRows, width int
	sparse                               bool
}

var numberedRows = mr.DefineSource("test.numbered", func(s shape) mr.Flow[table.Block] {
	return mr.Generate(s.partitions, func(t *mr.Task, out *mr.Out[table.Block]) error {
		row := t.Partition() * s.blocks * s.blockRows
		for range s.blocks {
			b := table.Block{Len: s.blockRows}
			for i := range s.blockRows {
				if s.sparse {
					b.Sparse.Columns = append(b.Sparse.Columns, uint32(row%s.width))
					b.Sparse.Values = append(b.Sparse.Values, float64(row))
					b.Sparse.Ends = append(b.Sparse.Ends, uint32(i+1))
				} else {
					b.Numbers = append(b.Numbers, slices.Repeat([]float64{float64(row)}, s.width)...)
				}
				row++
			}
			out.Emit(b)
		}
		return nil
	})
})

// sampledRows returns the indices of the rows in a table's sample.
func sampledRows(t *testing.T, s shape) (rows []int) {
	data := table.Data{Blocks: numberedRows.Apply(testkit.Session(t), s), Width: s.width, Sparse: s.sparse}
	block, err := Sample(t.Context(), data)
	testkit.Check(t, err)
	for i := range block.Len {
		if !s.sparse {
			rows = append(rows, int(block.Numbers[i*s.width]))
			continue
		}
		columns, values := block.Sparse.Row(i)
		if len(values) != 1 || int(columns[0]) != int(values[0])%s.width {
			t.Fatalf("row %d of the sample has columns %v and values %v", i, columns, values)
		}
		rows = append(rows, int(values[0]))
	}
	return rows
}

func TestSampleIsSpreadEvenly(t *testing.T) {
	for name, c := range map[string]struct {
		shape
		// The sample should have want rows, from the first blocksRead blocks of each partition.
		want, blocksRead int
	}{
		"small":           {shape{2, 3, 7, 2, false}, 42, 3},
		"many blocks":     {shape{1, 30, 1001, 2, false}, MostDots, 30},
		"one large block": {shape{1, 1, 50_000, 1, false}, MostDots, 1},
		"long partitions": {shape{4, 20, 500, 1, false}, MostDots, 8},
		"many partitions": {shape{50, 2, 100, 1, false}, MostDots, 1},
		"wide":            {shape{1, 2, 300, 2048, false}, 256, 2},
		"very wide":       {shape{1, 1, 25, 1 << 15, false}, 20, 1},
		"sparse":          {shape{2, 10, 1000, 100_000, true}, MostDots, 10},
	} {
		t.Run(name, func(t *testing.T) {
			rows := sampledRows(t, c.shape)
			if len(rows) != c.want {
				t.Fatalf("got %d rows, want %d", len(rows), c.want)
			}
			partitionRows := c.blocks * c.blockRows
			readRows := c.blocksRead * c.blockRows
			for i, row := range rows {
				if row%partitionRows >= readRows || i > 0 && row <= rows[i-1] {
					t.Fatalf("row %d is repeated, out of order or past the start of its partition", row)
				}
				// Its place among the rows read should be about its place in the sample.
				place := float64(row/partitionRows*readRows+row%partitionRows) / float64(c.partitions*readRows-1)
				spacing := 1 / float64(len(rows)-1)
				if math.Abs(place-float64(i)*spacing) > 0.05+spacing {
					t.Fatalf("row %d of the sample is row %d of the table", i, row)
				}
			}
		})
	}
}
