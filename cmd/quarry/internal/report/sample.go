package report

import (
	"context"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

const (
	// sampledBlocks is how many blocks are read in all, unless there are more partitions than that.
	sampledBlocks = 32
	// sampleValues bounds rows × columns, so a wide table gives fewer rows, but at least minSampleRows.
	sampleValues  = 1 << 19
	minSampleRows = 20
)

// Sample returns the numbers of up to [MostDots] rows as one block. They are spread evenly
// over the start of every partition, so a large table is not read again and a small one is read whole.
func Sample(ctx context.Context, data table.Data) (table.Block, error) {
	p := sampleParams{rows: MostDots, width: data.Width}
	if data.Sparse {
		p.width = 0
	} else {
		p.rows = max(min(p.rows, sampleValues/max(p.width, 1)), minSampleRows)
	}
	rows, err := drawSample.Apply(data.Blocks, p).Collect(ctx)
	rows = downsample(rows, p.rows)
	block := table.Block{Len: len(rows), First: 1}
	for _, row := range rows {
		if data.Sparse {
			s := &block.Sparse
			s.Columns = append(s.Columns, row.columns...)
			s.Values = append(s.Values, row.values...)
			s.Ends = append(s.Ends, uint32(len(s.Values)))
		} else {
			block.Numbers = append(block.Numbers, row.values...)
		}
	}
	return block, err
}

type sampleParams struct{ rows, width int }

type sampledRow struct {
	columns []uint32
	values  []float64
}

// drawSample takes every stride-th row of each partition's first blocks. Whenever a task
// holds four times its share of rows, it drops half of them and doubles the stride.
var drawSample = mr.Define("report.sample", func(p sampleParams, blocks mr.Flow[table.Block]) mr.Flow[sampledRow] {
	blocksEach := max(1, sampledBlocks/blocks.Partitions())
	rowsEach := max(2, p.rows/blocks.Partitions()+1)
	return mr.MapPartitions(blocks, func(_ *mr.Task, in mr.In[table.Block], out *mr.Out[sampledRow]) error {
		var rows []sampledRow
		blocksRead := 0
		stride := 1
		next := 0 // the next row to take, counted from the start of the current block
		for b := range in.Records() {
			stride = max(stride, b.Len/rowsEach/2)
			for ; next < b.Len; next += stride {
				row := sampledRow{values: b.Numbers[next*p.width:][:p.width]}
				if len(b.Sparse.Ends) > 0 {
					row.columns, row.values = b.Sparse.Row(next)
				}
				rows = append(rows, sampledRow{slices.Clone(row.columns), slices.Clone(row.values)})
				if len(rows) == 4*rowsEach {
					rows = downsample(rows, 2*rowsEach)
					stride *= 2
				}
			}
			next -= b.Len
			blocksRead++
			if blocksRead == blocksEach {
				break
			}
		}
		out.EmitBlock(downsample(rows, rowsEach))
		return nil
	})
})
