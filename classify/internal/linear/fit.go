package linear

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
)

// A Trainer fits weights under one loss.
type Trainer struct {
	loss Loss
	job  lossJob
}

// NewTrainer defines the job that sums a loss. Like [mr.Define], it is for a package variable.
func NewTrainer(name string, loss Loss) Trainer {
	return Trainer{loss, defineLossJob(name+".gradient", loss)}
}

// Options configure a fit.
type Options struct {
	// L2 is the factor of the penalty, and 0 for none.
	L2 float64
	// Iterations is the most passes.
	Iterations int
	// Tolerance is the share of the objective that may be left to gain, or 0 for the default.
	Tolerance float64
}

// A Result is what a fit found.
type Result struct {
	model.FitStats
	// Weights holds for each score its value at Centre, and then a weight for each feature.
	Centre, Weights []float64
	// Separable is set if, with no penalty, a plane separates some classes.
	Separable bool
	// Dependent lists the features that, with no penalty, are constant or follow from earlier ones.
	Dependent []int
}

// defaultTolerance is looser for many weights, where each digit costs L-BFGS about ten costly passes.
func defaultTolerance(weights int) float64 {
	const manyWeights = 1 << 18
	if weights > manyWeights {
		return 1e-8
	}
	return 1e-12
}

// Fit minimises the penalised loss of rows that have been measured and cached. It may release them early.
func (t Trainer) Fit(ctx context.Context, training *learn.Training, options Options) (*Result, error) {
	session := training.Rows.Session()
	s := newSolver(t.loss, options.L2, len(training.Encoder.Classes), training.Encoder.Width())
	if err := session.Fit(fmt.Sprintf("the search for %d × %d weights", len(s.targets), s.perScore), s.bytes()); err != nil {
		return nil, err
	}
	s.centreAndRescale(training)
	s.schedule(float64(training.Len()))
	s.start(make([]float64, s.weightCount()), cmp.Or(options.Tolerance, defaultTolerance(s.weightCount())))
	if err := s.warmStart(ctx, training); err != nil {
		return nil, err
	}
	rows := training.Rows
	// Each partition clears and merges a whole gradient, which must not cost more than its rows do.
	if fewer := max(2, 1<<bits.Len(uint(4*int(training.Len())/s.perScore))); fewer < rows.Partitions() {
		joined, err := joinPartitions.Apply(rows, fewer).Cache(ctx)
		if err != nil {
			return nil, err
		}
		defer joined.Release()
		rows = joined.Dataset
		training.Release()
	}
	sumLoss := func(r lossRequest) (lossSums, error) {
		if err := session.Fit("the Hessian", 3*8*float64(r.hessianSize())); err != nil {
			return lossSums{}, err
		}
		return t.job.Apply(rows, r).One(ctx)
	}
	report := func() {
		passes := len(s.objectives)
		session.ReportPass(mr.Pass{Number: passes, Measure: "objective", Objective: s.objectives[passes-1]})
	}
	if err := s.run(options.Iterations, sumLoss, report); err != nil {
		return nil, err
	}
	return s.result(), nil
}

var joinPartitions = mr.Define("linear.join", func(n int, rows mr.Flow[learn.Rows]) mr.Flow[learn.Rows] {
	return mr.Spread(rows, n)
})

// centreAndRescale takes the centre and the variance of the numbers. Where some are too large or small
// to square, it gives the rows other units.
func (s *solver) centreAndRescale(training *learn.Training) {
	means, deviations := training.Means, training.Deviations
	s.units = moments.Units(deviations)
	for j, unit := range s.units {
		if s.l2 > 0 {
			unit = min(unit, 1) // Under a penalty a tiny column has no effect, so it is not enlarged.
		}
		s.units[j] = unit
		means[j] *= unit
		deviations[j] *= unit
	}
	training.Rows = learn.Rescale(training.Rows, s.units)
	s.centre = means[:training.Encoder.DenseWidth()]
	s.totalVariance = floats.Dot(deviations, deviations) + float64(1+len(training.Encoder.Categories))

	// A diagonal Hessian allows for the means itself. If they cost only a few bits, rows need not be copied to be centred.
	const nearZero = 8
	for j, mean := range s.centre {
		if s.curvature != diagonal || math.Abs(mean) > nearZero*deviations[j] {
			return
		}
	}
	clear(s.centre)
}

// warmStartRows is the size of the sample that a warm start fits.
var warmStartRows = threshold.Size{Normal: 1 << 14, Tiny: 64}

// warmStart starts from the fit to a sample, where the rows are many, which spares about half of
// the passes. If the Hessian is too costly for every pass, the sample's serves for the first ones.
func (s *solver) warmStart(ctx context.Context, training *learn.Training) error {
	const leastSaving, widest, samplePasses, sampleTolerance = 4, 256, 12, 1e-5
	sampleRows := float64(warmStartRows.Get())
	share := sampleRows / float64(training.Len())
	if s.curvature == diagonal || s.l2 == 0 || share*leastSaving > 1 || len(s.centre) > widest {
		return nil
	}
	sample, err := training.Sample(ctx, share)
	if err != nil {
		return err
	}
	onSample := *s
	onSample.l2 *= share
	onSample.schedule(sampleRows)
	var e evaluator
	fitSample := func(passes int) error {
		onSample.start(onSample.best(), sampleTolerance)
		return onSample.run(passes, func(r lossRequest) (lossSums, error) {
			sums := r.zero()
			e.add(&sums, s.loss, &r, sample)
			return sums, ctx.Err()
		}, func() {})
	}
	if err := fitSample(samplePasses); err != nil {
		return err
	}
	s.start(onSample.best(), s.tolerance)
	if s.hessianPeriod == 1 || !s.loss.Smooth() {
		return nil
	}
	if err := fitSample(1); err != nil {
		return err
	}
	for i, sub := range s.subproblems {
		sub.hessian = onSample.subproblems[i].hessian.scaledUp(1 / share)
		sub.Precondition(sub.hessian)
	}
	return nil
}

// result returns the weights in the input's units.
func (s *solver) result() *Result {
	r := &Result{Centre: s.centre, Weights: s.best()}
	r.Iterations, r.Objectives = len(s.objectives), s.objectives
	r.Converged = !slices.ContainsFunc(s.subproblems, func(sub *subproblem) bool { return !sub.Converged })
	if s.units != nil {
		floats.Div(r.Centre, s.units[:len(r.Centre)])
		for weights := range slices.Chunk(r.Weights, s.perScore) {
			floats.Mul(weights[1:][:len(s.units)], s.units)
		}
	}
	if s.l2 > 0 {
		return r
	}
	// One row on the wrong side would cost at least log 2.
	r.Separable = slices.ContainsFunc(s.subproblems, func(sub *subproblem) bool { return sub.Value < math.Ln2 || sub.Diverging })
	for _, j := range s.dependent {
		if 0 < j && j < s.perScore {
			r.Dependent = append(r.Dependent, j-1)
		}
	}
	return r
}
