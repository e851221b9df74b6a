package matrixmarket

import (
	"context"
	"fmt"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
)

var (
	// partitionValues is about how many entries and rows make a partition, and blockValues a block.
	partitionValues = threshold.Size{Normal: 256 << 10, Tiny: 32}
	blockValues     = threshold.Size{Normal: 16 << 10, Tiny: 8}
)

// asRows reads the matrix as a table. Entries come in any order, so they are sorted first.
// In a sparse table an index is its own column, as in LIBSVM.
func (m *matrix) asRows(ctx context.Context, in *format.Input, entries mr.Dataset[entry]) (format.Reader, error) {
	sorted, err := sortJob.Apply(entries, *m).Cache(ctx)
	if err != nil {
		return nil, err
	}
	in.FirstRows = []int64{1, int64(m.Rows) + 1}
	in.Sparse = !m.Dense
	if m.Dense {
		rows := format.MatrixSampleRows(m.Columns, int64(m.Rows))
		sample, err := firstRowsJob.Apply(sorted.Dataset, uint32(rows)).Collect(ctx)
		if err != nil {
			return nil, err
		}
		values := make([]float64, rows*m.Columns)
		for _, e := range sample {
			values[int(e.Row)*m.Columns+int(e.Column)] = e.Value
		}
		in.Columns, err = format.MatrixColumns(in, m.Columns, rows, func(row, column int) string { return format.NumberCell(values[row*m.Columns+column]) })
		if err != nil {
			return nil, err
		}
	}
	return func(_ context.Context, r format.Reading) (format.Rows, error) {
		return format.Rows{Blocks: rowsJob.Apply(sorted.Dataset, readParams{r, *m}), SparseWidth: m.Columns + 1}, nil
	}, nil
}

// rowsFor returns how many rows hold about so many values.
func (m *matrix) rowsFor(values int) int {
	return max(1, values/int(1+m.Entries/int64(m.Rows)))
}

var sortJob = mr.Define("parse.mtx.sort", func(m matrix, entries mr.Flow[entry]) mr.Flow[entry] {
	rows := m.rowsFor(partitionValues.Get())
	byRows := mr.Partition(entries, (m.Rows+rows-1)/rows, func(e *entry) int { return int(e.Row) / rows })
	return mr.SortPartitions(byRows, mr.Order[entry]{Key: func(e *entry) uint64 { return uint64(e.Row)<<32 | uint64(e.Column) }})
})

var firstRowsJob = mr.Define("parse.mtx.sample", func(rows uint32, entries mr.Flow[entry]) mr.Flow[entry] {
	return mr.Filter(entries, func(e entry) bool { return e.Row < rows })
})

var rowsJob = mr.Define("parse.mtx.rows", func(p readParams, sorted mr.Flow[entry]) mr.Flow[format.Block] {
	m := &p.Matrix
	partitionRows, blockRows := m.rowsFor(partitionValues.Get()), m.rowsFor(blockValues.Get())
	return mr.MapPartitions(sorted, func(t *mr.Task, sorted mr.In[entry], out *mr.Out[format.Block]) error {
		b := format.BuilderFor(t, &p.Reading)
		start := t.Partition() * partitionRows
		end := min(start+partitionRows, m.Rows)
		var entries []entry
		// emitBefore emits the blocks that end at or before a row.
		emitBefore := func(row int) {
			for ; start < end && min(start+blockRows, end) <= row; start += blockRows {
				b.Begin(int64(start)+1, min(blockRows, end-start))
				m.fill(b, start, entries)
				if bad := b.Finish(t, out); bad != nil {
					t.Fail(bad.At(fmt.Sprintf("%s, row %d", m.File.Name, start+bad.Row+1), b.Names))
				}
				entries = entries[:0]
			}
		}
		for e := range sorted.Records() {
			emitBefore(int(e.Row))
			if last := len(entries) - 1; last >= 0 && entries[last].Row == e.Row && entries[last].Column == e.Column {
				entries[last].Value += e.Value // Repeated entries add up, as in SciPy.
			} else {
				entries = append(entries, e)
			}
		}
		emitBefore(end)
		return nil
	})
})

// fill sets a block of rows, from the one numbered start, from their sorted entries.
func (m *matrix) fill(b *format.Builder, start int, entries []entry) {
	sparse := &b.Block.Sparse
	for row := range b.Block.Len {
		inRow := func() bool { return len(entries) > 0 && int(entries[0].Row) == start+row }
		for column := 0; m.Dense && column < m.Columns; column++ {
			x := 0.0
			if inRow() && int(entries[0].Column) == column {
				x, entries = entries[0].Value, entries[1:]
			}
			if b.SetNumber(row, column, x) {
				b.SetSpelling(row, column, format.NumberCell(x))
			}
		}
		if !b.Sparse {
			continue
		}
		for ; inRow(); entries = entries[1:] {
			if e := entries[0]; e.Value != 0 {
				sparse.Columns = append(sparse.Columns, e.Column+1)
				sparse.Values = append(sparse.Values, e.Value)
			}
		}
		sparse.Ends = append(sparse.Ends, uint32(len(sparse.Values)))
	}
}
