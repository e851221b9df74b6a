package learn

import (
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// NoClass stands for a missing label or prediction.
const NoClass = -1

// Rows are a block of encoded rows.
type Rows struct {
	// In the block, Numbers holds the first [Encoder.DenseWidth] features of each row, and
	// Sparse holds the others under their own positions. It has no Text.
	table.Block
	Truth
	// Weights is empty if the rows have none.
	Weights []float64
	// Incomplete marks the rows that have no features, since too much is missing. It is empty if none does.
	Incomplete []bool
	// Unseen counts the values that the encoder did not know, and left out.
	Unseen int64
}

// Truth holds the labels of a block of rows, if their table has them.
type Truth struct {
	// Classes holds positions in [Encoder.Classes] and, past its end, in Strangers.
	Classes []int32
	// Strangers are the labels that the encoder did not know.
	Strangers []string
	// Values holds a numeric label, or NaN where it is missing.
	Values []float64
}

// Dense returns all the features of the rows from start up to end, row after row:
// in the buffer, or where they are if none is sparse.
func (r *Rows) Dense(buffer *[]float64, start, end, width int) []float64 {
	dense := len(r.Numbers) / max(1, r.Len)
	if dense == width {
		return r.Numbers[start*width : end*width]
	}
	all := kernel.Resize(buffer, (end-start)*width)
	clear(all)
	for i := start; i < end; i++ {
		row := all[(i-start)*width:]
		copy(row, r.Numbers[i*dense:(i+1)*dense])
		columns, values := r.Sparse.Row(i)
		for k, j := range columns {
			row[j] = values[k]
		}
	}
	return all
}

func (r *Rows) appendRow(from *Rows, i int) {
	appendRow(&r.Block, &from.Block, i)
	r.Classes = appendCells(r.Classes, from.Classes, i, from.Len)
	r.Values = appendCells(r.Values, from.Values, i, from.Len)
	r.Weights = appendCells(r.Weights, from.Weights, i, from.Len)
}

// appendRow copies a row, with its number but not its original columns.
func appendRow(to, from *table.Block, i int) {
	if to.Len == 0 {
		to.First = from.Row(i)
	}
	to.Len++
	to.Gaps = append(to.Gaps, uint32(from.Row(i)-to.First))
	to.Numbers = appendCells(to.Numbers, from.Numbers, i, from.Len)
	for j, column := range from.Text {
		if j == len(to.Text) {
			to.Text = append(to.Text, nil)
		}
		to.Text[j] = append(to.Text[j], column[i])
	}
	if len(from.Sparse.Ends) > 0 {
		to.Sparse.AppendRow(&from.Sparse, i)
	}
}

// appendCells appends row i of cells that fill so many rows.
func appendCells[T any](to, cells []T, i, rows int) []T {
	width := len(cells) / rows
	return append(to, cells[i*width:(i+1)*width]...)
}

func emptied(s table.SparseRows) table.SparseRows {
	return table.SparseRows{Ends: s.Ends[:0], Columns: s.Columns[:0], Values: s.Values[:0]}
}

// Rescale returns rows whose first features are multiplied by factors, which must cover the dense ones. Nil changes nothing.
func Rescale(rows mr.Dataset[Rows], factors []float64) mr.Dataset[Rows] {
	if factors == nil {
		return rows
	}
	return rescaleJob.Apply(rows, factors)
}

var rescaleJob = mr.Define("learn.rescale", func(factors []float64, rows mr.Flow[Rows]) mr.Flow[Rows] {
	return mr.MapBlocks(rows, func(t *mr.Task, blocks []Rows, out *mr.Out[Rows]) error {
		buffers := mr.Scratch[struct{ dense, sparse []float64 }](t)
		for _, b := range blocks {
			b.Numbers = moments.Multiplying(factors[:len(b.Numbers)/max(1, b.Len)]).Apply(&buffers.dense, b.Numbers)
			b.Sparse = moments.Scaling{Factor: factors}.ApplySparse(&buffers.sparse, b.Sparse)
			out.Emit(b)
		}
		return nil
	})
})
