package regress

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// rankTolerance is the share of a column's spread under which what is new in it is taken for rounding.
const rankTolerance = 1e-12

// dropDependent leaves out, and returns, the terms that follow from earlier ones to within
// the rounding of the arithmetic, or to within that of values as large as theirs.
func (f *factor) dropDependent() (dropped []int) {
	noise := f.noise()
	firstDoubtful := f.firstDoubtful(noise)
	for j := 1; j < len(noise); j++ {
		floor := 0.0
		if j >= firstDoubtful {
			floor = noise[j]
			for k, coefficient := range f.r.Regress(j) {
				floor += math.Abs(coefficient) * noise[k]
			}
		}
		if math.Abs(f.r.Row(j)[j]) <= floor {
			f.r.Drop(j)
			dropped = append(dropped, j)
		}
	}
	return dropped
}

// noise returns the length of what rounding may have added to each column before the label.
func (f *factor) noise() []float64 {
	const epsilon = 0x1p-52
	noise := make([]float64, f.r.N-1)
	for j := 1; j < len(noise); j++ {
		noise[j] = rankTolerance*floats.Norm(f.r.Column(j), 2) + epsilon*math.Abs(f.origin[j])*f.root()
	}
	return noise
}

// firstDoubtful returns the first column that may be dependent and is not left out yet. Column j of R⁻¹ is that column's
// regression on the earlier ones, divided by what is new in it, so one inverse spares a regression for each column.
func (f *factor) firstDoubtful(noise []float64) int {
	inverse, shares := f.r.Inverse(len(noise)), make([]float64, len(noise))
	for k := range noise {
		for j, x := range inverse.Row(k)[k:] {
			shares[k+j] += math.Abs(x) * noise[k]
		}
		// Dropping a column whose row is not empty changes the later ones.
		if row := f.r.Row(k); !(shares[k] < 0.5) || row[k] == 0 && floats.Norm(row, math.Inf(1)) != 0 {
			return k
		}
	}
	return len(noise)
}
