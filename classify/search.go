package classify

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/quarry/quarry/internal/kernel"
)

// A search minimises a convex function. It is told the function's value at its trial point
// and then moves that point, so that many searches can share each pass over the rows.
//
// It is L-BFGS, starting from the latest Hessian that it was given. Given an exact one
// at every point, it has nothing to remember, and is Newton's method.
type search struct {
	// tolerance is the share of the value that may be left to gain, and floor a value that is low enough.
	tolerance, floor float64
	// smooth is set if the Hessian has no jumps, so that a short step needs no check.
	smooth bool
	// rough is set if the minimum is only a start for another search.
	rough bool
	// memory is how many steps are remembered.
	memory int
	// project, if set, keeps steps in a subspace that holds the minimum.
	project func(v []float64)

	trial []float64
	// point is the best so far, with its value and gradient.
	point, gradient []float64
	value           float64
	done, converged bool
	// drifts is set if Newton's method ended without speeding up, as it does when the minimum is at infinity.
	drifts bool
	// overshot is set once a step has been far too long.
	overshot bool

	hessian   *hessian
	history   []step
	direction []float64
	line      optimize.MoreThuente
	// gap is the fall in value that the direction promises.
	gap float64
}

// A step is a move, and the change in the gradient that came with it.
type step struct {
	move, change []float64
	product      float64
}

// tell gives the value and the gradient at the trial point, and a way to get the Hessian there, or nil.
func (s *search) tell(value float64, gradient []float64, measure func() *hessian) {
	if s.point == nil {
		s.point, s.gradient, s.direction = slices.Clone(s.trial), slices.Clone(gradient), make([]float64, len(gradient))
	} else if !s.accepts(value, gradient) {
		return
	}
	s.value = value
	newton := false
	if measure != nil {
		s.hessian = measure()
		if newton = s.hessian.exact; newton {
			s.history = s.history[:0]
		}
	}
	s.aim(newton)
}

// accepts moves to the trial point if that ends the line search, and otherwise chooses another.
func (s *search) accepts(value float64, gradient []float64) bool {
	operation, length, err := s.line.Iterate(value, kernel.Dot(gradient, s.direction))
	switch {
	case err == nil && operation != optimize.MajorIteration:
		s.overshot = s.overshot || length < 0.1
		floats.AddScaledTo(s.trial, s.point, length, s.direction)
		return false
	case !(value < s.value):
		// Rounding hides any further fall.
		s.done, s.converged = true, s.gap <= 1e-8*s.value
		return false
	}
	var latest step
	if len(s.history) == s.memory {
		latest, s.history = s.history[0], slices.Delete(s.history, 0, 1)
	}
	floats.SubTo(kernel.Resize(&latest.move, len(gradient)), s.trial, s.point)
	floats.SubTo(kernel.Resize(&latest.change, len(gradient)), gradient, s.gradient)
	if latest.product = kernel.Dot(latest.move, latest.change); latest.product > 0 {
		s.history = append(s.history, latest)
	}
	copy(s.point, s.trial)
	copy(s.gradient, gradient)
	return true
}

// aim chooses the next direction and starts along it, unless too little is left to gain.
func (s *search) aim(newton bool) {
	s.chooseDirection()
	before := min(s.gap, s.value)
	s.gap = -kernel.Dot(s.gradient, s.direction) / 2
	floats.AddTo(s.trial, s.point, s.direction)
	// Newton's last step is taken unchecked, and leaves of the gap at most the share that the one before left.
	shrink, tolerance := 1.0, s.tolerance
	if s.rough {
		if tolerance = 1e-6; newton {
			tolerance = 1e-3 // Its gap is no mere estimate.
		}
	}
	if newton = newton && s.smooth; newton && s.gap < before {
		shrink = s.gap / before
	}
	const unnoticed = 0x1p-53
	if s.gap*shrink > tolerance*s.value && s.gap > unnoticed*s.value && s.value > s.floor {
		s.line = optimize.MoreThuente{DecreaseFactor: 1e-4, CurvatureFactor: 0.9}
		s.line.Init(s.value, -2*s.gap, 1)
		return
	}
	s.done, s.converged = true, s.gap >= -1e-8*s.value
	if newton && s.gap > 0 {
		s.drifts = shrink > 0.1 && shrink < 1
		copy(s.point, s.trial)
		s.value = max(0, s.value-s.gap)
	}
}

// chooseDirection is the two-loop recursion.
func (s *search) chooseDirection() {
	d, shares := s.direction, make([]float64, len(s.history))
	if s.hessian.least != nil {
		floats.SubTo(d, s.hessian.least, s.point)
		return
	}
	floats.ScaleTo(d, -1, s.gradient)
	for i, past := range slices.Backward(s.history) {
		shares[i] = kernel.Dot(past.move, d) / past.product
		kernel.AddScaled(d, -shares[i], past.change)
	}
	s.divide(d)
	if len(s.history) > 0 && !s.hessian.exact {
		// The latest step says how far out the Hessian's scale is. The trial point is free to hold the sum.
		latest := s.history[len(s.history)-1]
		copy(s.trial, latest.change)
		s.divide(s.trial)
		if size := kernel.Dot(s.trial, latest.change); size > 0 {
			floats.Scale(latest.product/size, d)
		}
	}
	for i, past := range s.history {
		kernel.AddScaled(d, shares[i]-kernel.Dot(past.change, d)/past.product, past.move)
	}
}

func (s *search) divide(v []float64) {
	if s.hessian.solve(v); s.project != nil {
		s.project(v)
	}
}
