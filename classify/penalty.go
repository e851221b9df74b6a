package classify

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
)

// A penalty is half the sum of the squared weights, each times l2 and the first ones times extra as well.
type penalty struct {
	l2    float64
	extra []float64
}

// on returns the factor of a score's weight j. The first is the intercept, which is free.
func (p penalty) on(j int) float64 {
	switch {
	case j == 0:
		return 0
	case j <= len(p.extra):
		return p.l2 + p.extra[j-1]
	}
	return p.l2
}

// add adds the penalty's gradient at a point, whose scores have side weights each, and returns its value.
func (p penalty) add(gradient, point []float64, side int) (value float64) {
	for at := 1; at < len(point); at += side {
		weights := point[at:][:side-1]
		value += p.l2 / 2 * floats.Dot(weights, weights)
		kernel.AddScaled(gradient[at:][:side-1], p.l2, weights)
	}
	for j, factor := range p.extra {
		gradient[1+j] += factor * point[1+j]
	}
	return value + p.excess(point)
}

// excess returns what the extra factors add to the value.
func (p penalty) excess(point []float64) (value float64) {
	for j, factor := range p.extra {
		value += factor / 2 * point[1+j] * point[1+j]
	}
	return value
}

// A staged search may pass through stiffer penalties on the way to its own.
//
// Where classes are separable and columns are wide, the penalty is next to nothing and the
// squared hinge is a wall that Newton's method cannot see until it has hit it: it finds
// one support vector at a time. As a stiff penalty is relaxed, rows only leave the margin.
type staged struct {
	search
	penalty penalty
	// stiffness is the penalty in units of each column's variance, or 0 before the first stage.
	stiffness float64
}

// restage starts the stages when a search first hits the wall, and moves to the next when one is done.
func (d *descent) restage(s *staged) {
	const relaxation, leastStiffness, stageTolerance = 5, 1e-13, 1e-8
	switch {
	case s.stiffness == 0 && s.overshot && !s.done && d.loss == SquaredHinge && d.l2 > 0:
		s.stiffness = 1
	case s.penalty.extra != nil && s.done:
		s.stiffness /= relaxation
	default:
		return
	}
	var extra []float64
	if s.stiffness > leastStiffness && slices.ContainsFunc(d.variances, func(v float64) bool { return s.stiffness*v > 4*d.l2 }) {
		for _, variance := range d.variances {
			extra = append(extra, max(0, s.stiffness*variance-d.l2))
		}
	}
	if extra == nil && s.penalty.extra == nil {
		return
	}
	s.search, s.penalty.extra = d.searchFrom(s.point), extra
	if extra != nil {
		s.tolerance = max(s.tolerance, stageTolerance)
	}
}
