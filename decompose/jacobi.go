package decompose

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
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

// jacobi is as eigen, by plane rotations. It is several times slower, but finds small eigenvalues as
// accurately as large ones, whatever the columns' units (Demmel and Veselić, 1992).
func jacobi(covariance matrix, k int) ([]float64, matrix) {
	const sweeps, negligible = 40, 0x1p-52
	d := covariance.Rows
	a, vectors := slices.Clone(covariance.Data[:d*d]), newMatrix(d, d)
	order, deviations := make([]int, d), make([]float64, d)
	for j := range d {
		order[j], vectors.Row(j)[j], deviations[j] = j, 1, math.Sqrt(max(a[j*d+j], 0))
	}
	line := func(data []float64, step int) blas64.Vector { return blas64.Vector{N: d, Inc: step, Data: data} }
	for sweep, turned := 0, true; turned && sweep < sweeps; sweep++ {
		turned = false
		for p := range d {
			for q := p + 1; q < d; q++ {
				pp, qq, pq := a[p*d+p], a[q*d+q], a[p*d+q]
				if math.Abs(pq) <= negligible*deviations[p]*deviations[q] {
					continue
				}
				cotangent := (pp - qq) / (2 * pq) // of twice the angle
				tangent := math.Copysign(1, cotangent) / (math.Abs(cotangent) + math.Hypot(1, cotangent))
				cosine := 1 / math.Hypot(1, tangent)
				blas64.Rot(line(vectors.Row(p), 1), line(vectors.Row(q), 1), cosine, tangent*cosine)
				blas64.Rot(line(a[p*d:], 1), line(a[q*d:], 1), cosine, tangent*cosine)
				a[p*d+p], a[q*d+q], a[p*d+q], a[q*d+p] = pp+tangent*pq, qq-tangent*pq, 0, 0
				blas64.Copy(line(a[p*d:], 1), line(a[p:], d))
				blas64.Copy(line(a[q*d:], 1), line(a[q:], d))
				turned = true
			}
		}
	}
	slices.SortStableFunc(order, func(p, q int) int { return cmp.Compare(a[q*d+q], a[p*d+p]) })
	values, leading := make([]float64, k), newMatrix(k, d)
	for i, j := range order[:k] {
		values[i] = a[j*d+j]
		copy(leading.Row(i), vectors.Row(j))
	}
	return values, leading
}
