package decompose

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/symmetric"
	"github.com/quarry/quarry/internal/triangular"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A spread is how a table's columns vary, over n.
type spread struct {
	names           moments.Names
	rows            float64
	mean, deviation []float64
	// covariance is that of the columns times their units, if they have any. A wide table has none.
	covariance matrix
	units      []float64
}

func spreadOf(ctx context.Context, data table.Data, withCovariance bool) (spread, error) {
	if withCovariance {
		data = dense(data)
	}
	m, err := moments.Of(ctx, data, withCovariance)
	s := spread{names: data.Numbers, rows: float64(m.Count), mean: m.Mean(), deviation: m.Deviation()}
	if err = cmp.Or(err, s.check()); err != nil || !withCovariance {
		return s, err
	}
	if s.units = moments.Units(s.deviation); s.units != nil {
		if m, err = moments.Of(ctx, moments.Multiplying(s.units).Data(data), true); err != nil {
			return s, err
		}
	}
	s.covariance = kernel.Dense(m.Covariance(), data.Width, data.Width)
	return s, nil
}

func (s spread) check() error {
	switch {
	case s.rows < 2:
		return errors.New("at least 2 complete rows are needed")
	case slices.Max(s.deviation) == 0:
		return errors.New("all the rows are the same, so there are no components")
	}
	return moments.CheckWidest(s.deviation, s.names.Of)
}

// checkEach is for a method that divides each column by its own deviation.
func (s spread) checkEach() error { return moments.Check(s.deviation, s.names.Of) }

// factors returns what each column is multiplied by: the inverse of its deviation, or else one unit for all.
func (s spread) factors(scale bool) []float64 {
	if scale {
		return moments.Standardising(s.mean, s.deviation).Factor
	}
	return slices.Repeat([]float64{moments.Unit(slices.Max(s.deviation))}, len(s.mean))
}

// scaled returns the covariance of the columns once multiplied by factors.
func (s spread) scaled(factors []float64) matrix {
	if s.units != nil {
		factors = floats.DivTo(make([]float64, len(factors)), factors, s.units)
	}
	c := timesColumns(s.covariance, factors)
	kernel.ScaleRows(c, c, factors)
	return c
}

// correlations standardises the columns in their units, where even the narrowest can be divided by its deviation.
func (s spread) correlations() matrix {
	if s.units != nil {
		s.deviation, s.units = floats.MulTo(make([]float64, len(s.units)), s.deviation, s.units), nil
	}
	return s.scaled(s.factors(true))
}

func timesColumns(m matrix, factors []float64) matrix {
	scaled := newMatrix(m.Rows, m.Columns)
	for i := range m.Rows {
		floats.MulTo(scaled.Row(i), m.Row(i), factors)
	}
	return scaled
}

// rankTolerance is the share of its own variance that a column must keep, after
// the others have explained what they can, to count as independent of them.
const rankTolerance = 1e-9

// rank counts the independent columns by their correlations, so units do not matter.
func (s spread) rank() int {
	correlations := s.correlations()
	d := correlations.Rows
	// Where no column comes near to depending on earlier ones, the slower search for pivots is not needed.
	dropped := triangular.Matrix{N: d, Data: slices.Clone(correlations.Data)}.Cholesky(1e-4)
	if !slices.ContainsFunc(dropped, func(j int) bool { return s.deviation[j] > 0 }) {
		return d - len(dropped)
	}
	return pivotedRoot(correlations, rankTolerance).Rows
}

// pivotedRoot returns the rows of a Cholesky factor, each for the column that has most variance left,
// until no column has more than the share tolerance of its own.
func pivotedRoot(c matrix, tolerance float64) matrix {
	d := c.Rows
	root, left, coefficients := newMatrix(d, d), make([]float64, d), make([]float64, d)
	for j := range left {
		left[j] = c.Row(j)[j]
	}
	for rank := range d {
		pivot := floats.MaxIdx(left)
		if left[pivot] <= 0 {
			return root.Part(0, 0, rank, d)
		}
		row := root.Row(rank)
		copy(row, c.Row(pivot))
		for i := range rank {
			coefficients[i] = -root.Row(i)[pivot]
		}
		kernel.AddVecMul(row, coefficients[:rank], root.Part(0, 0, rank, d))
		floats.Scale(1/math.Sqrt(left[pivot]), row)
		for j, x := range row {
			if left[j] == 0 {
				row[j] = 0 // It is only rounding, which may be large beside the pivot.
			} else if left[j] -= x * x; left[j] <= tolerance*c.Row(j)[j] {
				left[j] = 0
			}
		}
		left[pivot] = 0
	}
	return root
}

// eigen returns the k largest eigenvalues of a symmetric matrix, and their vectors as rows.
func eigen(m matrix, k int) ([]float64, matrix, error) {
	values, vectors, err := symmetric.Eigen(m)
	if err != nil {
		return nil, m, err
	}
	return values[:k], vectors.Part(0, 0, k, m.Columns), nil
}

// dense returns a table whose rows have all their zeros.
func dense(data table.Data) table.Data {
	if data.Sparse {
		data.Blocks, data.Sparse = fillZeros.Apply(data.Blocks, data.Width), false
	}
	return data
}

var fillZeros = mr.Define("decompose.dense", func(width int, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
	const rows = 256
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []table.Block, out *mr.Out[table.Block]) error {
		for _, b := range blocks {
			for start := 0; start < b.Len; start += rows {
				filled := table.Block{Len: min(rows, b.Len-start)}
				filled.Numbers = kernel.Resize(mr.Scratch[[]float64](t), filled.Len*width)
				b.Sparse.Fill(filled.Numbers, start, width)
				out.Emit(filled)
			}
		}
		return nil
	})
})
