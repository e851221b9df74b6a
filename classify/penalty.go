package classify

import (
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
		if value += p.l2 / 2 * kernel.Dot(weights, weights); gradient != nil {
			kernel.AddScaled(gradient[at+own:at+side-1], p.l2, weights)
		}
	}
	return value
}

// penaltyOf returns the true penalty, with each factor raised to at least a stiffness.
func (d *descent) penaltyOf(stiffness float64) penalty {
	p := penalty{l2: max(d.l2, stiffness)}
	for _, unit := range d.units {
		p.factors = append(p.factors, max(d.l2*unit*unit, stiffness))
	}
	return p
}

// A staged search may pass through stiffer penalties on the way to its own.
//
// Where classes are separable and columns are wide, the penalty is next to nothing and the
// squared hinge is a wall that a search cannot see until it has hit it: it finds one support
// vector at a time. As a stiff penalty is relaxed, rows mostly just leave the margin.
type staged struct {
	search
	// targets holds the class that each of its scores speaks for.
	targets []int32
	penalty penalty
	// stiffness is 0 before and after the stages.
	stiffness float64
	started   bool
	// unsolved is set once a margin that is too large to factorise has given no step.
	unsolved bool
	// earlier is the value when its progress was last checked.
	earlier float64
}

// objective returns the value at the search's point under the true penalty.
func (d *descent) objective(s *staged) float64 {
	if s.stiffness == 0 {
		return s.value
	}
	return s.value - s.penalty.add(nil, s.point, d.side) + d.penaltyOf(0).add(nil, s.point, d.side)
}

// isStuck reports whether a search has met the wall: Newton's method by overshooting,
// and L-BFGS by crawling, with few enough rows in the margin for Newton's method to take over.
func (d *descent) isStuck(s *staged) bool {
	const period, late, patience, crawl = 50, 300, 500, 1e-3
	passes := len(d.objectives) + 1
	switch {
	case d.loss != SquaredHinge || d.l2 == 0 || s.done:
		return false
	case d.curvature != diagonal:
		return s.overshot
	case passes%period != 0:
		return false
	}
	slow := s.earlier > s.value*(1+crawl) || passes >= patience
	s.earlier = s.value
	if rows := s.hessian.diagonals[0].total / 2; rows > mostFactorised {
		// Steps from so many rows are dear, and a last resort.
		return slow && passes >= late && rows*d.rowValues < mostMarginValues/4
	}
	return slow
}

// restage starts the stages when a search is stuck, and moves to the next when one is done.
func (d *descent) restage(s *staged) {
	const relaxation, leastShare = 10, 1e-24
	next := s.stiffness / relaxation
	if !s.started && d.isStuck(s) {
		s.started, next = true, d.spread
	} else if s.stiffness == 0 || !s.done {
		return
	}
	if next < leastShare*d.spread || next < 2*d.l2 && d.units == nil {
		if next = 0; s.stiffness == 0 {
			return
		}
	}
	s.search, s.stiffness, s.penalty = d.searchFrom(s.point), next, d.penaltyOf(next)
	s.rough = next > 0
}
