package cluster

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/symmetric"
	"github.com/quarry/quarry/internal/triangular"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// negligible is the logarithm of a share of a row that counts as none, which keeps slow subnormal numbers out.
const negligible = -460

// statistics are the sums of an E step: the log-likelihood, and then for each component
// its weight and its first and second moments about the density's origin, or without one about its present mean.
type statistics []float64

func (m *Mixture) componentSums() int { return 1 + m.Width + m.Covariance.values(m.Width) }

func (m *Mixture) statistics() int { return 1 + len(m.Weights)*m.componentSums() }

func (s statistics) of(m *Mixture, c int) (weight *float64, first, second []float64) {
	sums := s[1+c*m.componentSums():][:m.componentSums()]
	return &sums[0], sums[1:][:m.Width], sums[1+m.Width:]
}

type emRoom struct {
	densityRoom
	top, total, shares []float64
}

// expect is the E step. Without weights, each row's is 1.
func (f *density) expect(sums statistics, rows, weights []float64, r *emRoom) {
	for first := 0; first*f.Width < len(rows); first += f.together() {
		n := min(f.together(), len(rows)/f.Width-first)
		some, counts := rows[first*f.Width:][:n*f.Width], []float64(nil)
		if len(weights) > 0 {
			counts = weights[first:][:n]
		}
		logs := f.logs(some, &r.densityRoom)
		likelihoods := f.normalise(logs, r)
		if counts == nil {
			sums[0] += floats.Sum(likelihoods)
		} else {
			sums[0] += floats.Dot(likelihoods, counts)
		}
		f.addShares(sums, some, counts, logs, r)
	}
}

// normalise takes each row's log-likelihood from its logs, and returns those on loan.
func (f *density) normalise(logs kernel.Matrix[float64], r *emRoom) []float64 {
	top, total := kernel.Resize(&r.top, logs.Columns), kernel.Resize(&r.total, logs.Columns)
	copy(top, logs.Row(0))
	for c := range logs.Rows {
		kernel.Max(top, logs.Row(c))
	}
	for c := range logs.Rows {
		kernel.AddScaled(logs.Row(c), -1, top)
	}
	kernel.Exp(kernel.Resize(&r.shares, len(logs.Data)), logs.Data)
	kernel.MulVec(total, kernel.Dense(r.shares, logs.Rows, logs.Columns).T(), f.ones[:logs.Rows])
	kernel.Log(total, total)
	for c := range logs.Rows {
		kernel.AddScaled(logs.Row(c), -1, total)
	}
	kernel.AddScaled(total, 1, top)
	return total
}

// addShares adds the rows that logs was last given to each component, given the logarithms of their shares in it.
func (f *density) addShares(sums statistics, rows, weights []float64, logs kernel.Matrix[float64], r *emRoom) {
	n, d := logs.Columns, f.Width
	shares := kernel.Dense(kernel.Resize(&r.shares, len(logs.Data)), logs.Rows, n)
	copy(shares.Data, logs.Data)
	kernel.MarkBelow(shares.Data, negligible)
	kernel.AddScaled(logs.Data, 10*negligible, shares.Data)
	if weights != nil {
		kernel.Log(kernel.Resize(&r.top, n), weights)
		for c := range logs.Rows {
			kernel.AddScaled(logs.Row(c), 1, r.top)
		}
	}
	if f.usesPowers() {
		kernel.Exp(shares.Data, logs.Data)
		kernel.AddMul(kernel.Dense(sums[1:], logs.Rows, f.componentSums()), shares, r.powers.T())
		return
	}
	// Each row is scaled by the root of its share, so that the second moments are plain squares.
	floats.Scale(0.5, logs.Data)
	kernel.Exp(shares.Data, logs.Data)
	for c := range logs.Rows {
		// Rounding would lose a much smaller share beside the greatest.
		counted, roots := kernel.DropNegligible(r.centred, rows, shares.Row(c), 1e-10*floats.Max(shares.Row(c)))
		scaled := kernel.Dense(r.centred, len(roots), d)
		kernel.Standardise(scaled.Data, counted, f.mean(c), f.ones[:d])
		kernel.ScaleRows(scaled, scaled, roots)
		weight, first, second := sums.of(f.Mixture, c)
		*weight += floats.Dot(roots, roots)
		kernel.AddVecMul(first, roots, scaled)
		kernel.AddGram(kernel.Dense(second, d, d), scaled, nil)
	}
}

// maximise is the M step. It returns the components whose variance met the floor.
func (m *Mixture) maximise(sums statistics, floor []float64) (next Mixture, collapsed []int) {
	next, d := Mixture{Space: m.Space, Covariance: m.Covariance}, m.Width
	overall := m.overallMean()
	for c := range m.Weights {
		weight, shift, covariance := sums.of(m, c)
		origin := m.mean(c)
		if m.usesPowers() && *weight > 0 {
			origin = overall
		}
		*weight = max(*weight, math.Exp(negligible))
		for j := range shift {
			shift[j] /= *weight
		}
		floats.Scale(1 / *weight, covariance)
		raised := false
		if m.Covariance == Diagonal {
			for j, moment := range covariance {
				covariance[j] = max(moment-shift[j]*shift[j], floor[j])
				raised = raised || covariance[j] == floor[j]
			}
		} else {
			for j, x := range shift {
				kernel.AddScaled(covariance[j*d:][:d], -x, shift)
			}
			kernel.Mirror(kernel.Dense(covariance, d, d))
			raised = raiseToFloor(covariance, floor)
		}
		if raised {
			collapsed = append(collapsed, c)
		}
		floats.Add(shift, origin)
		next.Weights, next.Means, next.Covariances = append(next.Weights, *weight), append(next.Means, shift...), append(next.Covariances, covariance...)
	}
	floats.Scale(1/floats.Sum(next.Weights), next.Weights)
	return next, collapsed
}

// raiseToFloor raises the eigenvalues of a covariance, in units of the floor, to 1. That is the likeliest
// covariance that keeps to the floor, so the likelihood cannot fall as it could if the floor were added.
func raiseToFloor(covariance, floor []float64) (raised bool) {
	d, excess := len(floor), slices.Clone(covariance)
	for j, least := range floor {
		excess[j*d+j] -= least
	}
	if len(triangular.Matrix{N: d, Data: excess}.Cholesky(0)) == 0 {
		return false
	}
	for i, x := range covariance {
		excess[i] = x / (math.Sqrt(floor[i/d]) * math.Sqrt(floor[i%d]))
	}
	values, vectors, err := symmetric.Eigen(kernel.Dense(excess, d, d))
	if err != nil {
		return true // newDensity refuses the covariance.
	}
	for v, value := range values {
		for j, least := range floor {
			vectors.Row(v)[j] *= math.Sqrt(least)
		}
		values[v] = max(0, 1-value)
	}
	kernel.AddGram(kernel.Dense(covariance, d, d), vectors, values)
	kernel.Mirror(kernel.Dense(covariance, d, d))
	return true
}

// An ascent is the state of EM.
type ascent struct {
	mixture   Mixture
	collapsed []int
	// likelihood is the mixture's mean log-likelihood once run has returned, and earlier holds that before each M step.
	likelihood float64
	earlier    []float64
	converged  bool
}

// run alternates the steps until it should stop, and ends with an E step that only measures.
func (a *ascent) run(expect func(*Mixture) (statistics, error), rows float64, floor []float64, stop stopping, report func(mr.Pass)) error {
	for {
		sums, err := expect(&a.mixture)
		if err != nil {
			return err
		}
		if a.likelihood = sums[0] / rows; !number.IsFinite(a.likelihood) {
			return errTooLarge
		}
		if n := len(a.earlier); n > 0 {
			a.converged = a.converged || math.Abs(a.likelihood-a.earlier[n-1]) <= max(stop.tolerance, 0)
		}
		if a.converged || len(a.earlier) >= stop.iterations {
			return nil
		}
		a.earlier = append(a.earlier, a.likelihood)
		report(mr.Pass{Number: len(a.earlier), Measure: "log-likelihood", Objective: a.likelihood})
		a.mixture, a.collapsed = a.mixture.maximise(sums, floor)
	}
}

var expectation = mr.Define("gmm.step", func(m Mixture, blocks mr.Flow[table.Block]) mr.Flow[[]float64] {
	f, err := newDensity(&m)
	if err != nil {
		return mr.Fail[[]float64](err)
	}
	if m.Covariance == Full {
		blocks = moments.Deepen(blocks, m.Width)
	}
	return mr.Aggregate(blocks, mr.VectorSum(m.statistics(), func(t *mr.Task, sums []float64, blocks []table.Block) {
		for i := range blocks {
			f.expect(sums, blocks[i].Numbers, nil, mr.Scratch[emRoom](t))
		}
	}))
})

func (s *sample) expect(ctx context.Context, m *Mixture, r *emRoom) (statistics, error) {
	f, err := newDensity(m)
	if err != nil {
		return nil, err
	}
	sums := make(statistics, m.statistics())
	f.expect(sums, s.dense, s.weights, r)
	return sums, context.Cause(ctx)
}
