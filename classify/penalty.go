package classify

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
)

// A penalty is half the sum of the squared weights, each times l2. The first ones have factors of their own instead.
type penalty struct {
	l2      float64
	factors []float64
}

// on returns the factor of a score's weight j. The first is the intercept, which is free.
func (p penalty) on(j int) float64 {
	switch {
	case j == 0:
		return 0
	case j <= len(p.factors):
		return p.factors[j-1]
	}
	return p.l2
}

// add adds the penalty's gradient, if there is room, at a point whose scores have side weights each, and returns its value.
func (p penalty) add(gradient, point []float64, side int) (value float64) {
	own := len(p.factors)
	for at := 1; at < len(point); at += side {
		for j, w := range point[at:][:own] {
			if value += p.factors[j] / 2 * w * w; gradient != nil {
				gradient[at+j] += p.factors[j] * w
			}
		}
		weights := point[at+own : at+side-1]
		if value += p.l2 / 2 * floats.Dot(weights, weights); gradient != nil {
			kernel.AddScaled(gradient[at+own:at+side-1], p.l2, weights)
		}
	}
	return value
}

// penaltyAt returns the true penalty, or one that is raised to a stiffness in units of each column's variance.
func (d *descent) penaltyAt(stiffness float64) penalty {
	p := penalty{l2: d.l2}
	for j := 0; j < len(d.variances) && (stiffness > 0 || d.units != nil); j++ {
		factor := d.l2
		if d.units != nil {
			factor = d.l2 * d.units[j] * d.units[j]
		}
		p.factors = append(p.factors, max(factor, stiffness*d.variances[j]))
	}
	return p
}

// A staged search may pass through stiffer penalties on the way to its own.
//
// Where classes are separable and columns are wide, the penalty is next to nothing and the
// squared hinge is a wall that Newton's method cannot see until it has hit it: it finds
// one support vector at a time. As a stiff penalty is relaxed, rows only leave the margin.
type staged struct {
	search
	penalty penalty
	// stiffness is 0 before and after the stages.
	stiffness float64
	started   bool
}

// objective returns the value at the search's point under the true penalty.
func (d *descent) objective(s *staged) float64 {
	if s.stiffness == 0 {
		return s.value
	}
	return s.value - s.penalty.add(nil, s.point, d.side) + d.penaltyAt(0).add(nil, s.point, d.side)
}

// restage starts the stages when a search first hits the wall, and moves to the next when one is done.
func (d *descent) restage(s *staged) {
	const relaxation, leastStiffness, stageTolerance = 5, 1e-13, 1e-8
	next := s.stiffness / relaxation
	if !s.started && s.overshot && !s.done && d.loss == SquaredHinge && d.l2 > 0 {
		s.started, next = true, 1
	} else if s.stiffness == 0 || !s.done {
		return
	}
	if next < leastStiffness || !slices.ContainsFunc(d.variances, func(v float64) bool { return next*v > 4*d.l2 }) && d.units == nil {
		if next = 0; s.stiffness == 0 {
			return
		}
	}
	s.search, s.stiffness, s.penalty = d.searchFrom(s.point), next, d.penaltyAt(next)
	if next > 0 {
		s.tolerance = max(s.tolerance, stageTolerance)
	}
}
