package moments

import (
	"context"
	"math"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// rowsKey stands for no column. Its count is that of the rows.
const rowsKey = math.MaxUint32

var sparseJob = mr.Define("moments.sparse", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[mr.Pair[uint32, Spread]] {
	cells := mr.FlatMap(blocks, func(b table.Block, out *mr.Out[mr.Pair[uint32, Spread]]) {
		mr.Emit(out, rowsKey, Spread{Count: float64(b.Len)})
		for i, x := range b.Sparse.Values {
			mr.Emit(out, b.Sparse.Columns[i], Spread{Count: 1, Mean: x})
		}
	})
	return mr.ReduceByKey(cells, func(sum, later Spread) Spread {
		sum.Merge(later)
		return sum
	})
})

func ofSparse(ctx context.Context, data table.Data) (m Moments, err error) {
	d := data.Width
	if err := data.Session().Fit("the moments of the columns", 64*float64(d)); err != nil {
		return m, err
	}
	spreads := make([]Spread, d)
	err = sparseJob.Apply(data.Blocks, mr.None{}).Each(ctx, func(columns []mr.Pair[uint32, Spread]) error {
		for _, column := range columns {
			if column.Key == rowsKey {
				m.Count = int64(column.Value.Count)
			} else {
				spreads[column.Key] = column.Value
			}
		}
		return nil
	})
	m.origin, m.offset, m.squares = make([]float64, d), make([]float64, d), make([]Squares, d)
	for j, spread := range spreads {
		spread.Add(float64(m.Count)-spread.Count, 0) // The rows that do not store the column have a zero there.
		m.origin[j], m.squares[j] = spread.Mean, spread.Squares
	}
	return m, err
}
