package linalg

import (
	"math"
	"math/rand/v2"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/symmetric"
)

// jacobiTolerance is the share of a length that counts as rounding.
const jacobiTolerance = 1e-14

// byJacobi is [byQL] by the one-sided Jacobi method, which rotates the rows of a Cholesky factor until they
// are orthogonal. It is slower, but finds small eigenvalues as accurately as large ones, whatever the
// columns' units (Demmel and Veselić, 1992).
func byJacobi(covariance Matrix, k int) Eigenpairs {
	const maxSweeps = 40
	d := covariance.Rows
	factor := PivotedCholesky(covariance, jacobiTolerance)
	squares := make([]float64, factor.Rows)
	for range maxSweeps {
		if !sweep(factor, squares) {
			break
		}
	}
	values, found := symmetric.Sorted(squares, factor)
	vectors := New(max(k, found.Rows), d)
	copy(vectors.Data, found.Data)
	for i := range found.Rows {
		kernel.Normalise(vectors.Row(i))
	}
	// Any directions orthogonal to those have no variance.
	random := rand.New(rand.NewPCG(0, 0))
	for n := found.Rows; n < k; {
		n += extendBasis(vectors, n, Random(random, k-n, d))
	}
	values = append(values, make([]float64, k)...)
	return Eigenpairs{Values: values[:k], Vectors: firstRows(vectors, k)}
}

// sweep makes each pair of rows orthogonal in turn, and reports whether any was not.
// It sets squares to the rows' squared lengths.
func sweep(m Matrix, squares []float64) (rotated bool) {
	kernel.SquaredLengths(squares, m.Data[:m.Rows*m.Columns], m.Columns)
	product := make([]float64, 1)
	for p := range m.Rows {
		for q := p + 1; q < m.Rows; q++ {
			kernel.MulVec(product, m.Part(p, 0, 1, m.Columns), m.Row(q))
			dot := product[0]
			if math.Abs(dot) <= jacobiTolerance*math.Sqrt(squares[p])*math.Sqrt(squares[q]) {
				continue
			}
			cotangent := (squares[p] - squares[q]) / (2 * dot) // of twice the angle
			tangent := math.Copysign(1, cotangent) / (math.Abs(cotangent) + math.Hypot(1, cotangent))
			cosine := 1 / math.Sqrt(1+tangent*tangent)
			kernel.Rotate(m.Row(p), m.Row(q), cosine, tangent*cosine)
			squares[p] += tangent * dot
			squares[q] -= tangent * dot
			rotated = true
		}
	}
	return rotated
}
