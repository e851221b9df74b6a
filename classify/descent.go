package classify

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/number"
)

// A descent minimises the penalised loss. Scores that the loss ties together, as the
// softmax's, are one search; otherwise each has its own, and leaves the passes when it is done.
type descent struct {
	loss Loss
	l2   float64
	// centre is that of the dense features, and spread about the mean squared distance of a row from it.
	// The numbers have been multiplied by their units, if they have any.
	centre, units []float64
	spread        float64
	// side is the number of weights of a score, and together the number of scores of a search.
	side, together int
	targets        []int32
	// The curvature is measured at every so many passes.
	curvature curvature
	period    int
	// There are so many rows, which hold so many values on average.
	rows, rowValues float64
	// abreast is the most searches that one job serves.
	abreast int

	tolerance float64
	searches  []*staged
	// objectives holds the objective after each pass.
	objectives []float64
	// flat lists the weights that had no curvature at the start.
	flat []int
	// These are buffers for a pass.
	weights, byScore []float64
}

// newtonWeights is the most weights in one Cholesky factor, and mostBends the most values in all of a pass's blocks.
const (
	newtonWeights = 1024
	mostBends     = 4 << 20
)

func newDescent(loss Loss, l2 float64, classes, width int) *descent {
	d := &descent{loss: loss, l2: l2, side: 1 + width, together: 1, targets: []int32{1}, curvature: diagonal}
	if classes > 2 {
		d.targets = make([]int32, classes)
		for c := range d.targets {
			d.targets[c] = int32(c)
		}
		if loss == LogLoss {
			d.together = classes
		}
	}
	switch {
	case d.together > 1 && d.together*d.side <= newtonWeights:
		d.curvature = allBlocks
	case d.side <= newtonWeights && len(d.targets)*d.side*d.side <= mostBends:
		d.curvature = ownBlocks
	}
	return d
}

// memory returns how many steps a search remembers: fewer where the weights are many.
func (d *descent) memory() int {
	return min(max((1<<20)/(d.side*len(d.targets)), 5), 50)
}

// bytes returns about how much memory the driver and a few tasks need.
func (d *descent) bytes() float64 {
	return 8*float64(d.side)*float64(strideFor(len(d.targets)))*12 + 16*float64(d.side*len(d.targets))*float64(d.memory())
}

// pace sets how often the curvature is measured over so many rows: always, unless that would take most of the time.
// Where the weights outweigh the rows, a job takes one cache line of each feature's, which keeps its tables small.
func (d *descent) pace(rows float64) {
	const cheap, gradientCost, slowest = 2e9, 64, 20
	if d.abreast = len(d.targets); d.side > 1<<15 && rows < 4*float64(d.side) {
		d.abreast = kernel.Padded(1)
	}
	d.rows = rows
	dense := float64(len(d.centre))
	cost := dense * dense
	if d.curvature == allBlocks {
		cost = (cost + gradientCost) * float64(d.together) / 2
	}
	switch {
	case d.curvature == diagonal:
		d.period = 10
	case rows*cost*float64(len(d.targets)) < cheap:
		d.period = 1
	default:
		d.period = min(max(int(cost/(8*(dense+gradientCost))), 1), slowest)
	}
	if d.curvature == ownBlocks && d.together > 1 {
		d.period = max(d.period, 5)
	}
}

// escalate takes up blocks of the Hessian that seemed too costly, once the diagonal has cost about as much.
// Correlated columns slow L-BFGS without bound.
func (d *descent) escalate() {
	const patience, widest = 200, 4096
	if len(d.objectives) == patience && d.curvature == diagonal && d.side <= widest && len(d.targets)*d.side*d.side <= widest*widest &&
		slices.ContainsFunc(d.searches, func(s *staged) bool { return !s.done && !s.hessian.exact }) {
		d.curvature = ownBlocks
		d.pace(d.rows)
	}
}

// start sets the searches at a point that holds one score's weights after another.
func (d *descent) start(point []float64, tolerance float64) {
	d.searches, d.objectives, d.tolerance = nil, nil, tolerance
	for targets := range slices.Chunk(d.targets, d.together) {
		d.searches = append(d.searches, &staged{search: d.searchFrom(point[:d.together*d.side]), targets: targets, penalty: d.penaltyOf(0)})
		point = point[d.together*d.side:]
	}
}

func (d *descent) searchFrom(point []float64) search {
	s := search{trial: slices.Clone(point), tolerance: d.tolerance, memory: d.memory(), smooth: d.loss == LogLoss}
	if d.l2 == 0 {
		s.floor = 1e-7 // The classes are separated, and every probability is as near its limit.
	}
	if d.together > 1 {
		s.project = d.balance
	}
	return s
}

// balance makes each feature's weights add up to zero over the classes. The softmax
// cannot see such a shift, and the penalty is least there.
func (d *descent) balance(v []float64) {
	total := make([]float64, d.side)
	for weights := range slices.Chunk(v, d.side) {
		kernel.AddScaled(total, 1, weights)
	}
	for weights := range slices.Chunk(v, d.side) {
		kernel.AddScaled(weights, -1/float64(d.together), total)
	}
}

// run makes passes, in which read answers a probe, until every search is done or the limit is reached.
func (d *descent) run(limit int, read func(probe) (reading, error), report func()) error {
	for len(d.objectives) < limit {
		open := slices.DeleteFunc(slices.Clone(d.searches), func(s *staged) bool { return s.done })
		if len(open) == 0 {
			break
		}
		for some := range slices.Chunk(open, d.abreast) {
			p := d.probeOf(some)
			r, err := read(p)
			if err != nil {
				return err
			}
			if !number.IsFinite(floats.Sum(r.losses) + floats.Sum(r.bends)) {
				return errors.New("the values are too large to fit")
			}
			d.tell(some, &p, &r)
		}
		if len(d.objectives) == 0 {
			d.flat = open[0].hessian.flat
		}
		total := 0.0
		for _, s := range d.searches {
			total += d.objective(s)
			d.restage(s)
		}
		d.objectives = append(d.objectives, total)
		d.escalate()
		report()
	}
	return nil
}

// tell gives each search its part of a reading.
func (d *descent) tell(searches []*staged, p *probe, r *reading) {
	p.extract(d.byScore, r.gradient, 0)
	kernel.ReturnToPool(r.gradient)
	d.rowValues = float64(r.values) / d.rows
	for i, s := range searches {
		first := i * d.together
		gradient := d.byScore[first*d.side:][:len(s.trial)]
		value := r.losses[i] + s.penalty.add(gradient, s.trial, d.side)
		var measure func() *hessian
		if p.Curvature != noCurvature {
			measure = func() *hessian {
				if len(p.Margins) > 0 && r.margins[i].isWhole() && (!s.unsolved || len(r.margins[i].signs) <= mostFactorised) {
					if least := r.margins[i].least(s.penalty, d.side); least != nil {
						return &hessian{exact: true, least: least}
					}
					s.unsolved = true
				}
				return p.hessianOf(r.bends, first, d.together, s.penalty)
			}
		}
		s.tell(value, gradient, measure)
	}
}

// probeOf returns the probe of some searches' trial points.
func (d *descent) probeOf(searches []*staged) probe {
	p, size := probe{Loss: d.loss}, d.together*d.side
	kernel.Resize(&d.byScore, len(searches)*size)
	for i, s := range searches {
		copy(d.byScore[i*size:], s.trial)
		p.Targets = append(p.Targets, s.targets...)
	}
	staging := slices.ContainsFunc(searches, func(s *staged) bool { return s.started })
	if passes := len(d.objectives); staging || passes%d.period == 0 && (passes > 0 || searches[0].hessian == nil) {
		p.Curvature = d.curvature
	}
	for i := 0; staging && d.curvature == diagonal && i < len(searches); i++ {
		if p.Margins = append(p.Margins, 0); searches[i].started {
			p.Margins[i] = mostMarginValues / len(searches)
		}
	}
	p.scorer = newScorer(&d.weights, d.centre, d.byScore, d.side)
	return p
}

// newScorer lays out in a buffer the weights of one score after another.
func newScorer(buffer *[]float64, centre, byScore []float64, side int) scorer {
	scores := len(byScore) / side
	s := scorer{Centre: centre, Stride: strideFor(scores)}
	s.Weights = kernel.Resize(buffer, side*s.Stride)
	clear(s.Weights)
	kernel.Transpose(kernel.Dense(s.Weights, side, s.Stride).Part(0, 0, side, scores), kernel.Dense(byScore, scores, side))
	return s
}

// best returns the weights that have been reached, one score's after another.
func (d *descent) best() []float64 {
	point := make([]float64, 0, len(d.targets)*d.side)
	for _, s := range d.searches {
		if s.point == nil {
			point = append(point, s.trial...)
		}
		point = append(point, s.point...)
	}
	return point
}
