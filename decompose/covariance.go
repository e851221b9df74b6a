package decompose

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A spread is how a table's columns vary. Variances are over n − 1.
type spread struct {
	rows           int64
	mean, variance []float64
	covariance     matrix // empty for a wide table
}

func spreadOf(ctx context.Context, data table.Data, withCovariance bool) (spread, error) {
	if data.Sparse && !withCovariance {
		return sparseSpread(ctx, data)
	}
	m, err := moments.Of(ctx, dense(data), withCovariance)
	if err != nil {
		return spread{}, err
	}
	s := spread{rows: m.Count, mean: m.Mean(), variance: m.Variance()}
	unbiased := float64(m.Count) / float64(m.Count-1)
	floats.Scale(unbiased, s.variance)
	if withCovariance && m.Count > 0 {
		s.covariance = kernel.Dense(m.Covariance(), data.Width, data.Width)
		floats.Scale(unbiased, s.covariance.Data)
	}
	return s, s.check()
}

func (s spread) check() error {
	switch total := floats.Sum(s.variance); {
	case s.rows < 2:
		return errors.New("at least 2 complete rows are needed")
	case total == 0:
		return errors.New("all the rows are the same, or too close for their differences to be squared, so there are no components")
	case math.IsNaN(total) || math.IsInf(total, 0):
		return errors.New("the values are too large: their squares overflow")
	}
	return nil
}

// factors returns what each column is multiplied by: 1, or the inverse of its deviation over n.
func (s spread) factors(scale bool) []float64 {
	factors := slices.Repeat([]float64{1}, len(s.mean))
	for j, variance := range s.variance {
		if scale && variance > 0 {
			factors[j] = 1 / math.Sqrt(variance*float64(s.rows-1)/float64(s.rows))
		}
	}
	return factors
}

// scaled returns the covariance of the columns once multiplied by factors.
func (s spread) scaled(factors []float64) matrix {
	c := timesColumns(s.covariance, factors)
	kernel.ScaleRows(c, c, factors)
	return c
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

// rank counts the steps of a pivoted Cholesky factorisation of the correlations, so units do not matter.
func (s spread) rank() int {
	c := s.scaled(s.factors(true))
	d := c.Rows
	factor, left, coefficients := newMatrix(d, d), make([]float64, d), make([]float64, d)
	for j := range left {
		left[j] = c.Row(j)[j]
	}
	for rank := range d {
		pivot := floats.MaxIdx(left)
		if left[pivot] <= rankTolerance {
			return rank
		}
		row := factor.Row(rank)
		copy(row, c.Row(pivot))
		for i := range rank {
			coefficients[i] = -factor.Row(i)[pivot]
		}
		if rank > 0 {
			kernel.AddVecMul(row, coefficients[:rank], factor.Part(0, 0, rank, d))
		}
		floats.Scale(1/math.Sqrt(left[pivot]), row)
		for j, x := range row {
			left[j] -= x * x
		}
		left[pivot] = 0
	}
	return d
}

// eigen returns the k largest eigenvalues of a symmetric matrix, and their vectors as rows.
func eigen(symmetric matrix, k int) ([]float64, matrix, error) {
	d := symmetric.Rows
	var solver mat.EigenSym
	if !solver.Factorize(mat.NewSymDense(d, symmetric.Data[:d*d]), true) {
		return nil, matrix{}, errors.New("the eigenvalues could not be found")
	}
	var columns mat.Dense
	solver.VectorsTo(&columns)
	values, vectors := solver.Values(nil), newMatrix(k, d)
	slices.Reverse(values)
	for i := range k {
		mat.Col(vectors.Row(i), d-1-i, &columns)
	}
	return values[:k], vectors, nil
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
				clear(filled.Numbers)
				for i := range filled.Len {
					columns, values := b.Sparse.Row(start + i)
					for j, column := range columns {
						filled.Numbers[i*width+int(column)] = values[j]
					}
				}
				out.Emit(filled)
			}
		}
		return nil
	})
})
