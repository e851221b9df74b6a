package linear

import "github.com/quarry/quarry/internal/kernel"

// A centredDiagonal is the diagonal of one score's Hessian about the features' weighted means,
// where the intercept is independent of them. About zero, the words of a text are all
// correlated with the intercept, and L-BFGS takes up to three times the passes.
type centredDiagonal struct {
	// total is the sum of the rows' second derivatives, by which they are weighted.
	total float64
	// Both start with the intercept's place.
	means, inverses []float64
}

// diagonalsOf returns the diagonals of so many scores from the first. The pass has given
// two tables with the shape of the weights: the weighted sums of features, and of their squares.
func (r *lossRequest) diagonalsOf(tables []float64, first, scores int, penalty penalty) (diagonals []centredDiagonal) {
	const leastShare = 1e-9 // A variance under this share of the mean square may be only rounding.
	n := r.perScore()
	sums, squares := make([]float64, scores*n), make([]float64, scores*n)
	r.copyColumns(sums, tables, first)
	r.copyColumns(squares, tables[len(r.Weights):], first)
	for k := range scores {
		d := centredDiagonal{sums[k*n], sums[k*n:][:n], squares[k*n:][:n]}
		d.means[0] = 0
		for j, sum := range d.means {
			if d.total > 0 {
				d.means[j] = sum / d.total
			}
			entry := max(d.inverses[j]-sum*d.means[j], leastShare*d.inverses[j]) + penalty.on(j)
			d.inverses[j] = 1 / entry
			if entry < 1e-12 {
				d.inverses[j] = 1
			}
		}
		diagonals = append(diagonals, d)
	}
	return diagonals
}

// solve replaces v with H⁻¹v, for the Hessian H that the diagonal approximates.
func (d centredDiagonal) solve(v []float64) {
	kernel.AddScaled(v, -v[0], d.means)
	for j, inverse := range d.inverses[:len(v)] {
		v[j] *= inverse
	}
	v[0] -= kernel.Dot(d.means, v)
}
