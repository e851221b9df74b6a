package cluster

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// DefaultGMMIterations is the default of GMMOptions.Iterations.
const DefaultGMMIterations = 500

// VarianceFloor is the least variance of a component, as a share of the column's. A constant column's counts as 1.
const VarianceFloor = 1e-6

// GMMOptions configure [GMM]. The zero value is the default.
type GMMOptions struct {
	// K is the number of components.
	K int
	// Covariance is Full by default.
	Covariance Covariance
	// Means, if given, are the starting means, in the table's units. The weights then start
	// equal and the covariances as the identity. Otherwise each start is from k-means.
	Means [][]float64
	// Restarts is how many starts are tried. The default is from 10 on a small table down to 2.
	Restarts int
	// Iterations is the most pairs of an E and an M step.
	Iterations int
	// Tolerance stops the steps once the mean log-likelihood gains less. The default is from 1e-7 on a
	// small table up to 1e-3 where a step is costly. If it is negative, they stop only when that does not change.
	Tolerance float64
	// Scale centres each column and divides it by its deviation.
	Scale bool
	// Seed decides the random choices.
	Seed uint64
}

// A GMMResult is what [GMM] found. Likelihoods are of the rows as scaled.
type GMMResult struct {
	Mixture
	MeanLogLikelihood, BIC float64
	// Starts is how many starts were tried, and Sampled on how many rows.
	Starts, Sampled int
	// Objectives holds the mean log-likelihood at the start of each iteration.
	model.FitStats
	// Collapsed lists the components whose variance is at the floor in some direction.
	Collapsed []int
}

// GMM fits a mixture of Gaussians by expectation-maximisation.
func GMM(ctx context.Context, data table.Data, options GMMOptions) (*GMMResult, error) {
	start := KMeansOptions{K: cmp.Or(options.K, len(options.Means)), Centres: options.Means, Restarts: options.Restarts, Iterations: options.Iterations, Seed: options.Seed}
	if err := start.settle(); err != nil {
		return nil, err
	}
	if options.Covariance = cmp.Or(options.Covariance, Full); options.Covariance != Full && options.Covariance != Diagonal {
		return nil, fmt.Errorf("there is no covariance called %q", options.Covariance)
	}
	options.K = start.K
	size := 8 * float64(options.K) * float64(options.Covariance.values(data.Width))
	if err := data.Session().Fit(fmt.Sprintf("fitting %d %s covariances of %d columns", options.K, options.Covariance, data.Width), 12*size); err != nil {
		return nil, err
	}
	s, err := load(ctx, data, options.Scale, false)
	if err != nil {
		return nil, err
	}
	defer s.release()
	units, err := s.ownUnits(ctx)
	if err != nil {
		return nil, err
	}

	const finest, coarsest, work = 1e-7, 1e-3, 1 << 22
	tolerance := min(finest*max(1, stepCost(float64(s.n), options.K, options.Covariance.values(s.d))/work), coarsest)
	p := mixing{
		form: Mixture{Space: s.space(), Covariance: options.Covariance},
		stop: stopping{cmp.Or(options.Iterations, DefaultGMMIterations), cmp.Or(options.Tolerance, tolerance)},
	}
	for _, deviation := range s.deviation {
		p.floor = append(p.floor, VarianceFloor*cmp.Or(deviation*deviation, 1))
	}
	result := &GMMResult{Starts: 1}
	a, err := s.startMixture(ctx, p, options, result)
	if err != nil {
		return nil, err
	}
	expect := func(m *Mixture) (statistics, error) { return expectation.Apply(s.blocks, *m).One(ctx) }
	if err := a.run(expect, float64(s.n), p.floor, p.stop, s.session.ReportPass); err != nil {
		return nil, err
	}
	for _, unit := range units {
		a.likelihood += math.Log(unit)
		floats.AddConst(math.Log(unit), a.earlier)
	}
	result.Mixture, result.MeanLogLikelihood, result.Collapsed = a.mixture, a.likelihood, a.collapsed
	result.Iterations, result.Converged, result.Objectives = len(a.earlier), a.converged, a.earlier
	free := options.K*(1+s.d+(options.Covariance.values(s.d)+s.d)/2) - 1
	result.BIC = float64(free)*math.Log(float64(s.n)) - 2*float64(s.n)*a.likelihood
	return result, nil
}

// stepCost is about how many operations an E step takes.
func stepCost(rows float64, k, covarianceValues int) float64 {
	return rows * float64(k) * float64(covarianceValues+100)
}

// mixing is the parameters of a job with one partition for each start.
type mixing struct {
	kmeans starting
	form   Mixture // without components
	floor  []float64
	stop   stopping
}

// startMixture returns the given start or the best of several, and notes in the result what was tried.
func (s *source) startMixture(ctx context.Context, p mixing, o GMMOptions, result *GMMResult) (ascent, error) {
	if len(o.Means) > 0 {
		means, err := s.given(o.Means)
		return ascent{mixture: p.form.around(means, 1)}, cmp.Or(err, s.fit(o.K, 0))
	}
	if sampled := s.sampleSize(o.K); int64(sampled) < s.n && sampled < 10*o.K*s.d {
		return s.startFromKMeans(ctx, p, o, result)
	}
	_, tried, err := s.samples(ctx, o.K, InitPlusPlus, o.Seed)
	if err != nil {
		return ascent{}, err
	}
	shared, err := mr.BroadcastSlice(ctx, s.session, []sample{tried})
	if err != nil {
		return ascent{}, err
	}
	defer shared.Release(s.session)
	const fewest, most, work = 2, 10, 1 << 26
	affordable := work / stepCost(float64(tried.n), o.K, o.Covariance.values(s.d))
	result.Starts, result.Sampled = cmp.Or(o.Restarts, max(fewest, int(min(most, affordable))&^1)), tried.n
	p.kmeans = starting{shared, o.K, result.Starts, InitPlusPlus, stopping{DefaultKMeansIterations, 1e-4}, o.Seed}
	partial := int64(tried.n) < s.n
	if partial {
		p.stop.tolerance = max(10*p.stop.tolerance, 1e-4) // Finer gains would be the sample's own.
	}
	// A collapsed component can make the likelihood as high as the floor allows, so any start without one is better.
	a, err := best(ctx, tryMixtures.Apply(s.session, p), func(a, b *ascent) bool {
		if len(a.collapsed) != len(b.collapsed) {
			return len(a.collapsed) < len(b.collapsed)
		}
		return a.likelihood > b.likelihood+10*max(p.stop.tolerance, 1e-10)
	})
	if partial {
		a = ascent{mixture: a.mixture, collapsed: a.collapsed}
	}
	return a, err
}

// startFromKMeans is for components too many or too wide for a sample to tell their covariances. It clusters all the rows,
// and fits each component to those nearest one centre, by an E step with narrow, round covariances.
func (s *source) startFromKMeans(ctx context.Context, p mixing, o GMMOptions, result *GMMResult) (a ascent, err error) {
	clusters, err := s.search(ctx, KMeansOptions{K: o.K, Restarts: o.Restarts, Iterations: DefaultKMeansIterations, Tolerance: 1e-5, Seed: o.Seed})
	if err != nil {
		return a, err
	}
	result.Starts, result.Sampled = clusters.Starts, clusters.Sampled
	narrow := p.form.around(clusters.points(), cmp.Or(1e-6*clusters.SSE/float64(s.n), slices.Min(p.floor)))
	sums, err := expectation.Apply(s.blocks, narrow).One(ctx)
	if err == nil {
		a.mixture, a.collapsed = narrow.maximise(sums, p.floor)
	}
	return a, err
}

// around returns the mixture of this form with the given means, equal weights and round covariances.
func (m Mixture) around(means points, variance float64) Mixture {
	round := make([]float64, m.Covariance.values(m.Width))
	for j := range m.Width {
		round[j*(len(round)-1)/max(1, m.Width-1)] = variance
	}
	m.Weights = slices.Repeat([]float64{1 / float64(means.n)}, means.n)
	m.Means, m.Covariances = means.dense, slices.Repeat(round, means.n)
	return m
}

var tryMixtures = mr.DefineSource("gmm.starts", func(p mixing) mr.Flow[ascent] {
	return mr.Generate(p.kmeans.starts, func(t *mr.Task, out *mr.Out[ascent]) error {
		clusters, err := p.kmeans.descend(t)
		if err != nil {
			return err
		}
		s, r := &p.kmeans.sample.Get(t)[0], mr.Scratch[emRoom](t)
		a, err := p.fromClusters(s, clusters.centres, r)
		if err == nil {
			expect := func(m *Mixture) (statistics, error) { return s.expect(t.Context(), m, r) }
			err = a.run(expect, floats.Sum(s.weights), p.floor, p.stop, func(mr.Pass) {})
		}
		out.Emit(a)
		return err
	})
})

// fromClusters returns the mixture in which each component is fitted to the rows nearest to one centre.
func (p *mixing) fromClusters(s *sample, centres points, r *emRoom) (a ascent, err error) {
	m := p.form.around(centres, 1)
	f, err := newDensity(&m)
	if err != nil {
		return a, err
	}
	labels, _ := newFinder(centres).nearest(&s.points, new(room))
	if used := len(slices.Compact(slices.Sorted(slices.Values(labels)))); used < centres.n {
		return a, tooFewRowsError{centres.n, used}
	}
	sums := make(statistics, m.statistics())
	for first := 0; first < s.n; first += f.together() {
		n := min(f.together(), s.n-first)
		rows := s.dense[first*s.d:][:n*s.d]
		logs := f.logs(rows, &r.densityRoom)
		for c := range logs.Rows {
			for i, label := range labels[first:][:n] {
				if logs.Row(c)[i] = math.Inf(-1); int(label) == c {
					logs.Row(c)[i] = 0
				}
			}
		}
		f.addShares(sums, rows, s.weights[first:][:n], logs, r)
	}
	a.mixture, a.collapsed = m.maximise(sums, p.floor)
	return a, nil
}
