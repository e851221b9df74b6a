package classify

import "github.com/quarry/quarry/internal/kernel"

// A centredDiagonal is the diagonal of one score's Hessian about the features' weighted means,
// where the intercept is independent of them. About zero, the words of a text all bend
// along with the intercept, and L-BFGS takes up to three times the passes.
type centredDiagonal struct {
	// total is the sum of the rows' second derivatives, by which they are weighted.
	total float64
	// Both start with the intercept's place.
	means, inverses []float64
}

// diagonalsOf returns the diagonals of so many scores from the first. Bends holds
// two tables with the shape of the weights: the weighted sums of features, and of their squares.
func (p *probe) diagonalsOf(bends []float64, first, scores int, penalty penalty) (diagonals []centredDiagonal) {
	const unseen = 1e-9 // Rounding may have made a variance that is a smaller share of its square.
	n := p.side()
	sums, squares := make([]float64, scores*n), make([]float64, scores*n)
	p.extract(sums, bends, first)
	p.extract(squares, bends[len(p.Weights):], first)
	for k := range scores {
		d := centredDiagonal{sums[k*n], sums[k*n:][:n], squares[k*n:][:n]}
		d.means[0] = 0
		for j, sum := range d.means {
			if d.total > 0 {
				d.means[j] = sum / d.total
			}
			bend := max(d.inverses[j]-sum*d.means[j], unseen*d.inverses[j]) + penalty.on(j)
			if d.inverses[j] = 1 / bend; bend < 1e-12 {
				d.inverses[j] = 1
			}
		}
		diagonals = append(diagonals, d)
	}
	return diagonals
}

// solve divides v by the Hessian for which the diagonal stands.
func (d centredDiagonal) solve(v []float64) {
	kernel.AddScaled(v, -v[0], d.means)
	for j, inverse := range d.inverses[:len(v)] {
		v[j] *= inverse
	}
	v[0] -= kernel.Dot(d.means, v)
}
