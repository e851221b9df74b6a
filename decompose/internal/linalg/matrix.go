// Package linalg is the linear algebra that the driver does for package decompose:
// three eigensolvers, a pivoted Cholesky factor and the nearest orthogonal matrix.
package linalg

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
)

// A Matrix holds directions as its rows.
type Matrix = kernel.Matrix[float64]

// New returns a matrix of zeros.
func New(rows, columns int) Matrix {
	return kernel.Dense(kernel.Resize(new([]float64), rows*columns), rows, columns)
}

// Random returns a matrix of standard normal values.
func Random(random *rand.Rand, rows, columns int) Matrix {
	m := New(rows, columns)
	for i := range m.Data {
		m.Data[i] = random.NormFloat64()
	}
	return m
}

// Product returns a·b.
func Product(a, b Matrix) Matrix {
	c := New(a.Rows, b.Columns)
	kernel.Mul(c, a, b)
	return c
}

// ScaleColumns returns m with each column multiplied by its factor.
func ScaleColumns(m Matrix, factors []float64) Matrix {
	scaled := New(m.Rows, m.Columns)
	for i := range m.Rows {
		floats.MulTo(scaled.Row(i), m.Row(i), factors)
	}
	return scaled
}

func firstRows(m Matrix, n int) Matrix { return m.Part(0, 0, n, m.Columns) }

// PivotedCholesky returns the rows of a Cholesky factor of a covariance matrix. Each is for the column
// that has most variance left, until no column has more than the share tolerance of its own.
func PivotedCholesky(c Matrix, tolerance float64) Matrix {
	d := c.Rows
	factor := New(d, d)
	remaining, coefficients := make([]float64, d), make([]float64, d)
	for j := range remaining {
		remaining[j] = c.Row(j)[j]
	}
	for rank := range d {
		pivot := floats.MaxIdx(remaining)
		if remaining[pivot] <= 0 {
			return firstRows(factor, rank)
		}
		row := factor.Row(rank)
		copy(row, c.Row(pivot))
		for i := range rank {
			coefficients[i] = -factor.Row(i)[pivot]
		}
		kernel.AddVecMul(row, coefficients[:rank], firstRows(factor, rank))
		floats.Scale(1/math.Sqrt(remaining[pivot]), row)
		for j, x := range row {
			if remaining[j] == 0 {
				row[j] = 0 // It is only rounding, which may be large beside the pivot.
				continue
			}
			remaining[j] -= x * x
			if remaining[j] <= tolerance*c.Row(j)[j] {
				remaining[j] = 0
			}
		}
		remaining[pivot] = 0
	}
	return factor
}

// NearestRotation returns the orthogonal factor of a square matrix, by the iteration of Newton and Schulz:
// X ← X + (I − XXᵀ)X/2 draws every singular value under √3 to 1.
func NearestRotation(m Matrix) (Matrix, error) {
	const maxSteps = 200
	k := m.Rows
	x := kernel.Dense(slices.Clone(m.Data), k, k)
	kernel.Normalise(x.Data)
	correction := New(k, k)
	for step := range maxSteps {
		kernel.Mul(correction, x, x.T())
		if step == 0 {
			bound := floats.Norm(correction.Data, 2) // No singular value's square is above it.
			floats.Scale(math.Sqrt(2/bound), x.Data)
			floats.Scale(2/bound, correction.Data)
		}
		floats.Scale(-0.5, correction.Data)
		for i := range k {
			correction.Row(i)[i] += 0.5
		}
		kernel.AddScaled(x.Data, 1, Product(correction, x).Data)
		if floats.Dot(correction.Data, correction.Data) < 1e-17 {
			return x, nil
		}
	}
	return Matrix{}, errors.New("the components could not be kept apart")
}
