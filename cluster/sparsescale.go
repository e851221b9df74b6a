package cluster

import (
	"context"
	"math"
	"slices"

	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A spread is the count, the mean and the sum of squared deviations of some values.
type spread struct{ n, mean, squares float64 }

func (a spread) plus(b spread) spread {
	n, gap := a.n+b.n, b.mean-a.mean
	return spread{n, a.mean + gap*(b.n/n), a.squares + b.squares + gap*gap*a.n*(b.n/n)}
}

var columnSpreads = mr.Define("cluster.spreads", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[mr.Pair[uint32, spread]] {
	return mr.ReduceByKey(mr.FlatMap(blocks, func(b table.Block, out *mr.Out[mr.Pair[uint32, spread]]) {
		for i, x := range b.Sparse.Values {
			mr.Emit(out, b.Sparse.Columns[i], spread{1, x, 0})
		}
	}), spread.plus)
})

// scaleSparse divides each column by its deviation. Centring would fill in the zeros and change no distance.
func (s *source) scaleSparse(ctx context.Context) error {
	if err := s.session.Fit("a scale for each column", 64*float64(s.d)); err != nil {
		return err
	}
	s.scaling = moments.Centring(make([]float64, s.d))
	err := columnSpreads.Apply(s.blocks, mr.None{}).Each(ctx, func(columns []mr.Pair[uint32, spread]) error {
		for _, column := range columns {
			if all := column.Value.plus(spread{n: float64(s.n) - column.Value.n}); all.squares > 0 {
				s.scaling.Factor[column.Key] = math.Sqrt(all.n / all.squares)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if slices.Contains(s.scaling.Factor, 0) {
		return errTooLarge
	}
	scaled, err := scaleCells.Apply(s.blocks, s.scaling.Factor).Cache(ctx)
	if err == nil {
		s.cached.Release()
		s.cached, s.blocks = scaled, scaled.Dataset
	}
	return err
}

var scaleCells = mr.Define("cluster.scale", func(factors []float64, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []table.Block, out *mr.Out[table.Block]) error {
		for _, b := range blocks {
			b.Sparse = rescaled(mr.Scratch[[]float64](t), b.Sparse, factors, times)
			out.Emit(b)
		}
		return nil
	})
})

func times(x, factor float64) float64 { return x * factor }

// rescaled returns rows with their values, in the buffer, changed by their columns' factors, where there are any.
func rescaled(buffer *[]float64, rows table.SparseRows, factors []float64, change func(x, factor float64) float64) table.SparseRows {
	*buffer = append((*buffer)[:0], rows.Values...)
	rows.Values = *buffer
	for i, column := range rows.Columns {
		if int(column) < len(factors) {
			rows.Values[i] = change(rows.Values[i], factors[column])
		}
	}
	return rows
}
