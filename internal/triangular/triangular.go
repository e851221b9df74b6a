// Package triangular keeps the upper triangular factor R of a matrix A, for which RᵀR = AᵀA.
//
// Unlike LAPACK's, a factor here can take in more rows, and a column that depends on
// earlier ones does not spoil it: that column's row is zero, and solutions leave it out.
package triangular

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
)

// A Matrix is N rows of N values, of which those below the diagonal are zero.
type Matrix struct {
	N    int
	Data []float64
}

// New returns the factor of no rows.
func New(n int) Matrix { return Matrix{n, make([]float64, n*n)} }

// Clone returns a copy.
func (r Matrix) Clone() Matrix { return Matrix{r.N, slices.Clone(r.Data)} }

// Row returns row i.
func (r Matrix) Row(i int) []float64 { return r.Data[i*r.N:][:r.N] }

// View returns the matrix for kernels.
func (r Matrix) View() kernel.Matrix[float64] { return kernel.Dense(r.Data, r.N, r.N) }

// Column returns a copy of column j, down to the diagonal.
func (r Matrix) Column(j int) []float64 {
	column := make([]float64, j+1)
	for i := range column {
		column[i] = r.Data[i*r.N+j]
	}
	return column
}

// tiny is where squares start to lose digits to underflow.
const tiny = 1e-290

// panel is how many rows are worked on together, so that what the others add to them is a matrix product.
const panel = 48

// Cholesky turns the upper triangle of AᵀA into its factor. It leaves out, and returns, the
// columns that keep at most the share tolerance of their squared length once the earlier ones are projected out.
func (r Matrix) Cholesky(tolerance float64) (dropped []int) {
	var squaredLengths [panel]float64
	scratch := make([]float64, r.N*min(panel, max(1, r.N-panel)))
	for first := 0; first < r.N; first += panel {
		height := min(panel, r.N-first)
		for i := range height {
			squaredLengths[i] = r.Row(first + i)[first+i]
		}
		r.subtractRows(0, first, height, scratch)
		for j := first; j < first+height; j++ {
			r.subtractRows(first, j, 1, scratch)
			clear(r.Row(j)[:j])
			if row := r.Row(j)[j:]; row[0] > max(tolerance*squaredLengths[j-first], tiny) {
				floats.Scale(1/math.Sqrt(row[0]), row)
			} else {
				clear(row)
				dropped = append(dropped, j)
			}
		}
	}
	return dropped
}

// subtractRows takes from height rows, from row j on, the products of the finished rows from the first up to j.
func (r Matrix) subtractRows(first, j, height int, scratch []float64) {
	if first == j {
		return
	}
	above := kernel.Dense(scratch, j-first, height)
	for i := range above.Rows {
		for k, x := range r.Row(first + i)[j:][:height] {
			above.Data[i*height+k] = -x
		}
	}
	kernel.AddMul(r.View().Part(j, j, height, r.N-j), above.T(), r.View().Part(first, j, j-first, r.N-j))
}

// Absorb adds rows of N values to A, by Householder reflections. It overwrites them.
func (r Matrix) Absorb(rows []float64) {
	// A few rows at a time stay in the first-level cache.
	height := max(32, 4096/r.N)
	scratch := make([]float64, min(height, len(rows)/r.N)+r.N)
	for part := range slices.Chunk(rows, height*r.N) {
		a := kernel.Dense(part, len(part)/r.N, r.N)
		for j := range r.N {
			r.reflect(a, j, scratch[:a.Rows], scratch[a.Rows:][:r.N-j-1])
		}
	}
}

// reflect moves column j of a into row j. V and w are scratch for a column and for the rest of a row.
func (r Matrix) reflect(a kernel.Matrix[float64], j int, v, w []float64) {
	for i := range v {
		v[i] = a.Data[i*r.N+j]
	}
	length := math.Sqrt(floats.Dot(v, v))
	if !(length > 1e-140 && length < 1e140) {
		length = floats.Norm(v, 2) // This is slower, but cannot overflow or underflow.
		if length < tiny {
			return
		}
	}
	row := r.Row(j)[j:]
	pivot := -math.Copysign(math.Hypot(row[0], length), row[0])
	floats.Scale(1/(row[0]-pivot), v)
	rest := a.Part(0, j+1, a.Rows, len(w))
	copy(w, row[1:])
	kernel.AddVecMul(w, v, rest)
	floats.Scale((row[0]-pivot)/pivot, w)
	row[0] = pivot
	kernel.AddScaled(row[1:], 1, w)
	kernel.AddMul(rest, kernel.Dense(v, len(v), 1), kernel.Dense(w, 1, len(w)))
}

// Drop leaves column j out of solutions. Later columns get back what its row held of them.
func (r Matrix) Drop(j int) {
	row := slices.Clone(r.Row(j))
	row[j] = 0
	clear(r.Row(j))
	if slices.ContainsFunc(row, func(x float64) bool { return x != 0 }) {
		r.Absorb(row)
	}
}

// solve sets x to R⁻¹x, using as many of the first rows and columns as x is long.
func (r Matrix) solve(x []float64) {
	for i := len(x) - 1; i >= 0; i-- {
		if row := r.Row(i)[:len(x)]; row[i] != 0 {
			x[i] = (x[i] - floats.Dot(row[i+1:], x[i+1:])) / row[i]
		} else {
			x[i] = 0
		}
	}
}

// SolveTransposed sets x to R⁻ᵀx, using as many of the first rows and columns as x is long.
func (r Matrix) SolveTransposed(x []float64) {
	for i := range x {
		if row := r.Row(i)[:len(x)]; row[i] != 0 && x[i] != 0 {
			x[i] /= row[i]
			kernel.AddScaled(x[i+1:], -x[i], row[i+1:])
		} else {
			x[i] = 0
		}
	}
}

// SolveNormal sets x to (RᵀR)⁻¹x.
func (r Matrix) SolveNormal(x []float64) {
	r.SolveTransposed(x)
	r.solve(x)
}

// Regress returns the least-squares coefficients of column j on the columns before it.
func (r Matrix) Regress(j int) []float64 {
	coefficients := r.Column(j)[:j]
	r.solve(coefficients)
	return coefficients
}

// Length returns ‖Ax‖, for an x of at most N values.
func (r Matrix) Length(x []float64) float64 {
	image := make([]float64, r.N)
	kernel.MulVec(image, r.View().Part(0, 0, r.N, len(x)), x)
	return floats.Norm(image, 2)
}
