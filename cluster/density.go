package cluster

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/triangular"
)

// A density is a mixture made ready to be evaluated, in one of two ways.
//
// Where a row's powers (1, its values, and their products) are few, a log density is a weighted sum of
// them, and so are the moments: each step is then one matrix product for all components. They are taken
// about the mixture's mean, and the floor under the variances bounds what that costs in precision.
// Otherwise each component whitens the rows for itself.
type density struct {
	*Mixture
	// coefficients has a row for each component, with its weight for each power.
	coefficients kernel.Matrix[float64]
	origin       []float64
	// whitening holds the triangular matrix that gives each component's centred rows unit variance.
	whitening []kernel.Matrix[float64]
	// peaks holds the logarithm of each component's weighted density at its mean.
	peaks []float64
	ones  []float64
}

func (m *Mixture) usesPowers() bool { return m.Covariance == Diagonal || m.Width <= 6 }

// overallMean is exact for a column in which the components agree.
func (m *Mixture) overallMean() []float64 {
	mean, gap := make([]float64, m.Width), make([]float64, m.Width)
	for c, weight := range m.Weights {
		kernel.AddScaled(mean, weight, floats.SubTo(gap, m.mean(c), m.mean(0)))
	}
	floats.Add(mean, m.mean(0))
	return mean
}

func newDensity(m *Mixture) (*density, error) {
	d, k := m.Width, len(m.Weights)
	f := &density{Mixture: m, ones: slices.Repeat([]float64{1}, max(d, k, m.together()))}
	if m.usesPowers() {
		f.origin, f.coefficients = m.overallMean(), kernel.Dense(make([]float64, k*m.componentSums()), k, m.componentSums())
	}
	for c, weight := range m.Weights {
		peak := math.Log(weight) - float64(d)/2*math.Log(2*math.Pi)
		if m.Covariance == Diagonal {
			for _, variance := range m.covariance(c) {
				peak -= math.Log(variance) / 2
			}
		} else {
			f.whitening = append(f.whitening, inverseRoot(m.covariance(c), d))
			for j := range d {
				peak += math.Log(f.whitening[c].Row(j)[j])
			}
		}
		if !number.IsFinite(peak) {
			return nil, errors.New("a component's weight or covariance is not positive")
		}
		if f.peaks = append(f.peaks, peak); m.usesPowers() {
			f.expand(c)
		}
	}
	return f, nil
}

// inverseRoot returns the inverse of a covariance's Cholesky factor. It has a zero on its diagonal if there is none.
func inverseRoot(covariance []float64, d int) kernel.Matrix[float64] {
	root := triangular.Matrix{N: d, Data: slices.Clone(covariance)}
	root.Cholesky(0)
	inverse := kernel.Aligned(d, d)
	for i := range d {
		inverse.Row(i)[i] = 1
		root.SolveTransposed(inverse.Row(i))
	}
	return inverse
}

// expand sets a component's coefficients: with its mean m about the origin, those of peak − (x − m)ᵀΣ⁻¹(x − m)/2.
func (f *density) expand(c int) {
	d, all := f.Width, f.coefficients.Row(c)
	mean, linear, square := floats.SubTo(make([]float64, d), f.mean(c), f.origin), all[1:][:d], all[1+d:]
	if f.Covariance == Diagonal {
		floats.DivTo(square, f.ones[:d], f.covariance(c))
		floats.MulTo(linear, square, mean)
	} else {
		kernel.Mul(kernel.Dense(square, d, d), f.whitening[c], f.whitening[c].T())
		kernel.MulVec(linear, kernel.Dense(square, d, d), mean)
	}
	floats.Scale(-0.5, square)
	all[0] = f.peaks[c] - floats.Dot(linear, mean)/2
}

// together returns how many rows are evaluated at once: few enough to stay in the nearest cache, unless the covariances cannot.
func (m *Mixture) together() int {
	if m.Covariance == Full && m.Width > 128 {
		return 512
	}
	return 128
}

type densityRoom struct {
	centred, white, lengths, logs []float64
	// powers has a column for each of the latest rows.
	powers kernel.Matrix[float64]
}

// takePowers fills the room's powers.
func (f *density) takePowers(rows []float64, r *densityRoom) {
	n, d := len(rows)/f.Width, f.Width
	r.powers = kernel.Dense(kernel.Resize(&r.white, f.componentSums()*n), f.componentSums(), n)
	copy(r.powers.Row(0), f.ones)
	values := r.powers.Part(1, 0, d, n)
	kernel.Standardise(kernel.Resize(&r.centred, n*d), rows, f.origin, f.ones[:d])
	kernel.Transpose(values, kernel.Dense(r.centred, n, d))
	all, zeros := r.powers.Data[n:][:d*n], kernel.Resize(&r.lengths, d*n)
	clear(zeros)
	if f.Covariance == Diagonal {
		kernel.Standardise(r.powers.Data[(1+d)*n:], all, zeros, all)
		return
	}
	for j := range d {
		kernel.Standardise(r.powers.Data[(1+d+j*d)*n:][:d*n], all, zeros[:n], values.Row(j))
	}
}

// logs returns, on loan, a row for each component with the logarithm of its weighted density at each of the rows.
func (f *density) logs(rows []float64, r *densityRoom) kernel.Matrix[float64] {
	n, d, k := len(rows)/f.Width, f.Width, len(f.Weights)
	logs := kernel.Dense(kernel.Resize(&r.logs, k*n), k, n)
	if f.usesPowers() {
		f.takePowers(rows, r)
		kernel.Mul(logs, f.coefficients, r.powers)
		return logs
	}
	centred, white := kernel.Dense(kernel.Resize(&r.centred, n*d), n, d), kernel.Dense(kernel.Resize(&r.white, n*d), n, d)
	clear(logs.Data)
	for c, w := range f.whitening {
		kernel.Standardise(centred.Data, rows, f.mean(c), f.ones[:d])
		const panel = 24
		for j := 0; j < d; j += panel {
			end := min(j+panel, d)
			kernel.Mul(white.Part(0, j, n, end-j), centred.Part(0, 0, n, end), w.Part(0, j, end, end-j))
		}
		kernel.SquaredLengths(kernel.Resize(&r.lengths, n), white.Data, d)
		kernel.AddScaled(logs.Row(c), f.peaks[c], f.ones[:n])
		kernel.AddScaled(logs.Row(c), -0.5, r.lengths)
	}
	return logs
}
