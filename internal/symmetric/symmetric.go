// Package symmetric finds the eigenvalues and eigenvectors of symmetric matrices. It follows the
// same method as LAPACK's dsyev, but in the vector kernels, which is several times faster than gonum's.
package symmetric

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/number"
)

type matrix = kernel.Matrix[float64]

// Eigen returns the eigenvalues, falling, and their vectors as rows. It reads both triangles.
func Eigen(m kernel.Matrix[float64]) ([]float64, kernel.Matrix[float64], error) {
	d := m.Rows
	largest := floats.Norm(m.Data[:d*d], math.Inf(1))
	if !number.IsFinite(largest) {
		return nil, m, errNotFound
	}
	// A power of two brings the values near 1, so that their squares are safe.
	_, exponent := math.Frexp(largest)
	unit := math.Ldexp(1, -max(exponent, -1000))
	a := kernel.Aligned(d, d)
	kernel.ScaleRows(a, m, slices.Repeat([]float64{unit}, d))
	diagonal, offDiagonal := tridiagonalise(a)
	vectors := reflections(a)
	if !diagonalise(diagonal, offDiagonal, vectors) {
		return nil, m, errNotFound
	}
	floats.Scale(1/unit, diagonal)
	values, sorted := Sorted(diagonal, vectors)
	return values, sorted, nil
}

var errNotFound = errors.New("the eigenvalues could not be found")

// Sorted returns copies of values and their rows, by falling value.
func Sorted(values []float64, rows kernel.Matrix[float64]) ([]float64, kernel.Matrix[float64]) {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	falling := make([]float64, len(order))
	sorted := kernel.Dense(make([]float64, len(order)*rows.Columns), len(order), rows.Columns)
	for i, from := range order {
		falling[i] = values[from]
		copy(sorted.Row(i), rows.Row(from))
	}
	return falling, sorted
}

// tridiagonalise applies Householder reflections until the matrix has only a diagonal and the values beside that, from the last row up.
// It leaves before the diagonal of each row the vector v of its reflection, I − vvᵀ.
func tridiagonalise(a matrix) (diagonal, offDiagonal []float64) {
	d := a.Rows
	diagonal, offDiagonal = make([]float64, d), make([]float64, d)
	left, right := kernel.Aligned(2, d), kernel.Aligned(2, d)
	for i := d - 1; i > 0; i-- {
		v, rest := a.Row(i)[:i], a.Part(0, 0, i, i)
		diagonal[i] = a.Row(i)[i]
		length := kernel.Normalise(v)
		if length < 1e-200 {
			clear(v)
			continue
		}
		sign := math.Copysign(1, v[i-1])
		offDiagonal[i-1] = -sign * length
		v[i-1] += sign
		floats.Scale(1/math.Sqrt(math.Abs(v[i-1])), v)
		// With w = Av − (vᵀAv/2)v, the rest becomes A − vwᵀ − wvᵀ.
		w := right.Row(0)[:i]
		kernel.MulVec(w, rest, v)
		kernel.AddScaled(w, -floats.Dot(w, v)/2, v)
		copy(right.Row(1), v)
		floats.ScaleTo(left.Row(0)[:i], -1, v)
		floats.ScaleTo(left.Row(1)[:i], -1, w)
		for first := 0; first < i; first += batchRows {
			n := min(batchRows, i-first)
			kernel.AddMul(rest.Part(first, 0, n, i), left.Part(0, first, 2, n).T(), right.Part(0, 0, 2, i))
		}
	}
	diagonal[0] = a.Data[0]
	return diagonal, offDiagonal
}

// batchRows is how many rows are worked on at once, which is as many as the first-level cache holds.
const batchRows = 4

// reflections multiplies out the reflections that tridiagonalise left, with a row for each new axis.
func reflections(a matrix) matrix {
	d := a.Rows
	q := kernel.Aligned(d, d)
	var products [batchRows]float64
	for first := 0; first < d; first += batchRows {
		n := min(batchRows, d-first)
		for i := first; i < first+n; i++ {
			q.Row(i)[i] = 1
		}
		for i := first + 1; i < d; i++ {
			v, rows := a.Row(i)[:i], q.Part(first, 0, n, i)
			kernel.MulVec(products[:n], rows, v)
			floats.Scale(-1, products[:n])
			kernel.AddMul(rows, kernel.Dense(products[:], n, 1), kernel.Dense(v, 1, i))
		}
	}
	return q
}

// diagonalise runs the implicit QL method on a tridiagonal matrix, and turns the rows of vectors to match.
func diagonalise(diagonal, offDiagonal []float64, vectors matrix) bool {
	const maxSweeps, epsilon = 60, 0x1p-53
	d := len(diagonal)
	size := floats.Norm(diagonal, math.Inf(1)) + floats.Norm(offDiagonal, math.Inf(1))
	for first := range d {
		for sweep := 0; ; sweep++ {
			last := first
			for last < d-1 && math.Abs(offDiagonal[last]) > epsilon*size {
				last++
			}
			if last == first {
				break
			}
			if sweep == maxSweeps {
				return false
			}
			sweepQL(diagonal[first:last+1], offDiagonal[first:last+1], vectors.Part(first, 0, last+1-first, d))
		}
	}
	return true
}

// sweepQL is one sweep from the last row to the first, shifted by the eigenvalue of the first two that is nearer the first.
func sweepQL(diagonal, offDiagonal []float64, vectors matrix) {
	last := len(diagonal) - 1
	gap := (diagonal[1] - diagonal[0]) / (2 * offDiagonal[0])
	g := diagonal[last] - diagonal[0] + offDiagonal[0]/(gap+math.Copysign(math.Hypot(gap, 1), gap))
	sine, cosine, moved := 1.0, 1.0, 0.0
	for i := last - 1; i >= 0; i-- {
		bulge, b := sine*offDiagonal[i], cosine*offDiagonal[i]
		r := math.Hypot(bulge, g)
		offDiagonal[i+1] = r
		if r == 0 {
			diagonal[i+1] -= moved
			offDiagonal[last] = 0
			return
		}
		sine, cosine = bulge/r, g/r
		g = diagonal[i+1] - moved
		r = (diagonal[i]-g)*sine + 2*cosine*b
		moved = sine * r
		diagonal[i+1] = g + moved
		g = cosine*r - b
		kernel.Rotate(vectors.Row(i+1), vectors.Row(i), cosine, sine)
	}
	diagonal[0] -= moved
	offDiagonal[0], offDiagonal[last] = g, 0
}
