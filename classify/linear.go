package classify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// DefaultLinearIterations is the default of LinearOptions.Iterations.
const DefaultLinearIterations = 1000

// defaultTolerance is looser past manyWeights, where each digit costs L-BFGS about ten dear passes.
func defaultTolerance(weights int) float64 {
	const manyWeights = 1 << 18
	if weights > manyWeights {
		return 1e-8
	}
	return 1e-12
}

// LinearOptions configure [LogisticRegression] and [SVM].
type LinearOptions struct {
	// L2 adds L2/2·‖w‖² to the loss, where w leaves out the intercept. The default is 1; a negative one means none.
	L2 float64
	// Scale standardises the numeric columns, so that the weights and their penalty are in deviations.
	Scale bool
	// Iterations is the most passes.
	Iterations int
	// Tolerance is the share of the objective that may be left to gain: by default 1e-12, or 1e-8 past
	// 262,144 weights. If it is negative, every pass runs unless nothing changes.
	Tolerance float64
}

// Linear is a classifier with a linear score for each class, or with two classes one score for the second.
// What describes the fit is not saved with it.
type Linear struct {
	Encoder learn.Encoder `json:"features"`
	Loss    Loss          `json:"loss"`
	// Weights holds for each score its value at Centre, and then a weight for each feature. Centre covers the dense ones.
	Centre  model.Floats `json:"centre"`
	Weights model.Floats `json:"weights"`

	// Objectives holds the penalised loss after each pass.
	Objectives []float64 `json:"-"`
	Converged  bool      `json:"-"`
	// Separable is set if, with no penalty, a plane parts some classes, so that no weights are the best.
	Separable bool `json:"-"`
	// Dependent names the features that, with no penalty, were left out as constant or following from earlier ones.
	Dependent []string `json:"-"`
}

// LogisticRegression minimises the log loss, with a softmax past two classes.
func LogisticRegression(ctx context.Context, examples learn.Examples, options LinearOptions) (*Linear, error) {
	return fitLinear(ctx, examples, LogLoss, options)
}

// SVM minimises the squared hinge loss, of each class against the rest past two.
func SVM(ctx context.Context, examples learn.Examples, options LinearOptions) (*Linear, error) {
	return fitLinear(ctx, examples, SquaredHinge, options)
}

func fitLinear(ctx context.Context, examples learn.Examples, loss Loss, options LinearOptions) (*Linear, error) {
	l2, coding := max(0, cmp.Or(options.L2, 1)), learn.EveryValue
	if !(l2 <= 1e100) || options.Iterations < 0 {
		return nil, fmt.Errorf("the penalty (%v) must be at most 1e100, and the iterations (%d) not negative", l2, options.Iterations)
	}
	if err := examples.Expect(true); err != nil {
		return nil, err
	}
	if l2 == 0 {
		coding = learn.AgainstFirst
	}
	training, err := learn.Prepare(ctx, examples, learn.Options{Scale: options.Scale, Coding: coding, Cache: true, Measure: true})
	if err != nil {
		return nil, err
	}
	defer training.Release()
	if l2 == 0 {
		// Without a penalty, a weight is as large as its column is narrow.
		if err := moments.Check(training.Deviations, func(j int) string { return training.Encoder.Terms()[j] }); err != nil {
			return nil, err
		}
	}
	session, e := examples.Session(), &training.Encoder
	d := newDescent(loss, l2, len(e.Classes), e.Width())
	if err := session.Fit(fmt.Sprintf("the search for %d × %d weights", len(d.targets), d.side), d.bytes()); err != nil {
		return nil, err
	}
	d.measure(&training)
	d.pace(float64(training.Len()))
	d.start(make([]float64, len(d.targets)*d.side), cmp.Or(options.Tolerance, defaultTolerance(len(d.targets)*d.side)))
	if err := d.fitSample(ctx, &training); err != nil {
		return nil, err
	}
	rows := training.Rows
	if fewer := max(2, 1<<bits.Len(uint(4*int(training.Len())/d.side))); fewer < rows.Partitions() {
		// Each partition clears and merges a whole gradient, which must not cost more than its rows do.
		joined, err := joinPartitions.Apply(rows, fewer).Cache(ctx)
		if err != nil {
			return nil, err
		}
		defer joined.Release()
		rows = joined.Dataset
		training.Release()
	}
	err = d.run(cmp.Or(options.Iterations, DefaultLinearIterations),
		func(p probe) (reading, error) {
			if err := session.Fit("the Hessian", 3*8*float64(p.bendsSize())); err != nil {
				return reading{}, err
			}
			return probeJob.Apply(rows, p).One(ctx)
		},
		func() {
			session.ReportPass(mr.Pass{Number: len(d.objectives), Measure: "objective", Objective: d.objectives[len(d.objectives)-1]})
		})
	if err != nil {
		return nil, err
	}
	m := d.model(e)
	m.undo(d.units)
	return m, nil
}

var joinPartitions = mr.Define("linear.join", func(n int, rows mr.Flow[learn.Rows]) mr.Flow[learn.Rows] { return mr.Spread(rows, n) })

// measure takes the centre and the spread of the numbers. Where some are too large or small
// to square, it gives the rows other units.
func (d *descent) measure(training *learn.Training) {
	means, deviations := training.Means, training.Deviations
	d.units = moments.Units(deviations)
	for j, unit := range d.units {
		if d.l2 > 0 {
			unit = min(unit, 1) // The penalty leaves a tiny column no say.
		}
		d.units[j], means[j], deviations[j] = unit, means[j]*unit, deviations[j]*unit
	}
	training.Rows = learn.Rescale(training.Rows, d.units)
	d.centre, d.spread = means[:training.Encoder.DenseWidth()], floats.Dot(deviations, deviations)+float64(1+len(training.Encoder.Categories))
	// The diagonal allows for the means itself. If they cost only a few bits, rows can be read where they lie.
	const near = 8
	for j, mean := range d.centre {
		if d.curvature != diagonal || math.Abs(mean) > near*deviations[j] {
			return
		}
	}
	clear(d.centre)
}

// undo takes a model back to the input's units.
func (m *Linear) undo(units []float64) {
	if units != nil {
		floats.Div(m.Centre, units[:len(m.Centre)])
		for k := range m.Scored() {
			_, weights := m.Coefficients(k)
			floats.Mul(weights[:len(units)], units)
		}
	}
}

// fitSample starts from the fit to a sample, where the rows are many, which spares about half of
// the passes. If the Hessian is too costly for every pass, the sample's serves for the first ones.
func (d *descent) fitSample(ctx context.Context, training *learn.Training) error {
	const fittingRows, leastGain, roughPasses, roughTolerance = 1 << 14, 4, 12, 1e-5
	share := fittingRows / float64(training.Len())
	if d.curvature == diagonal || d.l2 == 0 || share*leastGain > 1 || len(d.centre) > 256 {
		return nil
	}
	sample, err := training.Sample(ctx, share)
	if err != nil {
		return err
	}
	rough, w := *d, new(prober)
	descend := func(passes int) error {
		rough.start(rough.best(), roughTolerance)
		return rough.run(passes, func(p probe) (reading, error) {
			r := p.zero()
			w.add(&r, &p, sample)
			return r, ctx.Err()
		}, func() {})
	}
	rough.l2 *= share
	rough.pace(fittingRows)
	if err := descend(roughPasses); err != nil {
		return err
	}
	if d.start(rough.best(), d.tolerance); d.period > 1 && d.loss == LogLoss {
		if err := descend(1); err != nil {
			return err
		}
		for i, s := range d.searches {
			s.hessian = rough.searches[i].hessian.scaledUp(1 / share)
		}
	}
	return nil
}

func (d *descent) model(e *learn.Encoder) *Linear {
	m := &Linear{Encoder: *e, Loss: d.loss, Centre: d.centre, Weights: d.best(), Objectives: d.objectives}
	m.Converged = !slices.ContainsFunc(d.searches, func(s *staged) bool { return !s.converged })
	if d.l2 > 0 {
		return m
	}
	// One row on the wrong side would cost at least log 2.
	m.Separable = slices.ContainsFunc(d.searches, func(s *staged) bool { return s.value < math.Ln2 || s.drifts && d.loss == LogLoss })
	terms := e.Terms()
	for _, j := range d.flat {
		if 0 < j && j < d.side {
			m.Dependent = append(m.Dependent, terms[j-1])
		}
	}
	return m
}

// Iterations returns how many passes the fit made.
func (m *Linear) Iterations() int { return len(m.Objectives) }

// Scored returns the classes that have a score.
func (m *Linear) Scored() []string {
	if classes := m.Encoder.Classes; len(classes) == 2 {
		return classes[1:]
	}
	return m.Encoder.Classes
}

// Coefficients returns the intercept of score k, and its weight for each feature.
func (m *Linear) Coefficients(k int) (intercept float64, weights []float64) {
	side := len(m.Weights) / len(m.Scored())
	weights = m.Weights[k*side+1 : (k+1)*side]
	return m.Weights[k*side] - floats.Dot(m.Centre, weights[:len(m.Centre)]), weights
}

// Features implements [learn.Model].
func (m *Linear) Features() *learn.Encoder { return &m.Encoder }

// Validate implements model.Validator.
func (m *Linear) Validate() error {
	e := &m.Encoder
	if m.Loss != LogLoss && m.Loss != SquaredHinge || len(e.Classes) < 2 ||
		len(m.Centre) != e.DenseWidth() || len(m.Weights) != len(m.Scored())*(1+e.Width()) {
		return errors.New("its weights do not fit its loss, classes and features")
	}
	return e.Validate()
}

// Predict implements [learn.Model].
func (m *Linear) Predict(_ context.Context, data table.Data) (mr.Dataset[learn.Predictions], error) {
	s := newScorer(new([]float64), m.Centre, m.Weights, 1+m.Encoder.Width())
	return linearJob.Apply(m.Encoder.Encode(data), linearPlan{s, m.Loss, len(m.Encoder.Classes)}), nil
}

type linearPlan struct {
	scorer
	Loss    Loss
	Classes int
}

var linearJob = mr.Define("linear.predict", func(l linearPlan, rows mr.Flow[learn.Rows]) mr.Flow[learn.Predictions] {
	return learn.PredictBlocks(rows, l.Classes, func(t *mr.Task, rows *learn.Rows, p *learn.Predictions) {
		c, buffer := mr.Scratch[chunk](t), mr.Scratch[[]float64](t)
		c.each(rows, l.Centre, func() {
			scores := kernel.Dense(kernel.Resize(buffer, c.dense.Rows*l.Stride), c.dense.Rows, l.Stride)
			l.score(scores, c)
			for i := range scores.Rows {
				switch row := p.Probabilities[(c.start+i)*l.Classes:][:l.Classes]; {
				case l.Classes > 2:
					copy(row, scores.Row(i))
				case l.Loss == LogLoss:
					row[0], row[1] = 0, scores.Data[i]
				default:
					row[0], row[1] = -scores.Data[i], scores.Data[i]
				}
			}
		})
		l.Loss.probabilities(p)
	})
})
