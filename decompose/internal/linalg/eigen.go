package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/symmetric"
)

// Eigenpairs are eigenvalues, falling, with their vectors as rows.
type Eigenpairs struct {
	Values  []float64
	Vectors Matrix
	// Passes and Converged are set by a [Krylov] search.
	Passes    int
	Converged bool
}

const (
	// trustedShare is the share of the largest eigenvalue down to which the QL method, whose
	// error is a rounding of the largest, gets nine digits right.
	trustedShare = 1e-6
	// maxJacobiSize is the most columns for which Jacobi's slower method is affordable.
	maxJacobiSize = 1024
)

// Leading returns the k leading eigenpairs of a covariance matrix, by the fastest method that is accurate for it.
func Leading(covariance Matrix, k int) (Eigenpairs, error) {
	d := covariance.Rows
	// A search finds a few of many sooner than a full solution.
	if d > 4*KrylovRows(k, d) {
		found, err := Krylov{
			Size: d, Wanted: k, MaxPasses: 200, Tolerance: 1e-11,
			Multiply: func(rows Matrix) (Matrix, error) { return Product(rows, covariance), nil },
			Report:   func(int, float64) {},
		}.Solve()
		if err != nil || found.Converged && found.Values[k-1] > trustedShare*floats.Max(covariance.Data) {
			return found, err
		}
	}
	found, err := byQL(covariance, k)
	if err == nil && found.Values[k-1] < trustedShare*found.Values[0] && d <= maxJacobiSize && isGraded(covariance) {
		return byJacobi(covariance, k), nil
	}
	return found, err
}

// byQL returns the k leading eigenpairs of a symmetric matrix, out of a full solution.
func byQL(m Matrix, k int) (Eigenpairs, error) {
	values, vectors, err := symmetric.Eigen(m)
	if err != nil {
		return Eigenpairs{}, err
	}
	return Eigenpairs{Values: values[:k], Vectors: firstRows(vectors, k)}, nil
}

// isGraded reports whether the columns' own variances differ so much that the QL method loses the smaller ones.
func isGraded(covariance Matrix) bool {
	least, most := math.Inf(1), 0.0
	for j := range covariance.Rows {
		if variance := covariance.Row(j)[j]; variance > 0 {
			least, most = min(least, variance), max(most, variance)
		}
	}
	return least < trustedShare*most
}
