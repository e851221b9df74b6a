package decompose

import (
	"math"
	"math/rand/v2"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/symmetric"
)

// trustedShare is the share of the largest eigenvalue down to which the usual solver, whose
// error is a rounding of the largest, gets nine digits right.
const trustedShare = 1e-6

// isGraded reports whether the columns' own variances differ so much that the usual solver loses the smaller ones.
func isGraded(covariance matrix) bool {
	least, most := math.Inf(1), 0.0
	for j := range covariance.Rows {
		if variance := covariance.Row(j)[j]; variance > 0 {
			least, most = min(least, variance), max(most, variance)
		}
	}
	return least < trustedShare*most
}

// jacobi is as eigen, by turning the rows of a Cholesky factor until they are at right angles. It is slower, but
// finds small eigenvalues as accurately as large ones, whatever the columns' units (Demmel and Veselić, 1992).
func jacobi(covariance matrix, k int) ([]float64, matrix) {
	const sweeps, rounding = 40, 1e-14
	d, root := covariance.Rows, pivotedRoot(covariance, rounding)
	squares, product := make([]float64, root.Rows), make([]float64, 1)
	for sweep, turned := 0, true; turned && sweep < sweeps; sweep++ {
		turned = false
		kernel.SquaredLengths(squares, root.Data[:root.Rows*d], d)
		for p := range root.Rows {
			for q := p + 1; q < root.Rows; q++ {
				if kernel.MulVec(product, root.Part(p, 0, 1, d), root.Row(q)); math.Abs(product[0]) <= rounding*math.Sqrt(squares[p])*math.Sqrt(squares[q]) {
					continue
				}
				cotangent := (squares[p] - squares[q]) / (2 * product[0]) // of twice the angle
				tangent := math.Copysign(1, cotangent) / (math.Abs(cotangent) + math.Hypot(1, cotangent))
				cosine := 1 / math.Sqrt(1+tangent*tangent)
				kernel.Rotate(root.Row(p), root.Row(q), cosine, tangent*cosine)
				squares[p], squares[q], turned = squares[p]+tangent*product[0], squares[q]-tangent*product[0], true
			}
		}
	}
	values, found := symmetric.Sorted(squares, root)
	vectors := newMatrix(max(k, found.Rows), d)
	copy(vectors.Data, found.Data)
	for i := range found.Rows {
		kernel.Normalise(vectors.Row(i))
	}
	// Any directions at right angles to those have no variance.
	for held, random := found.Rows, rand.New(rand.NewPCG(0, 0)); held < k; {
		held += extend(vectors, held, randomMatrix(random, k-held, d))
	}
	return append(values, make([]float64, k)...)[:k], vectors.Part(0, 0, k, d)
}
