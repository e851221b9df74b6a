// Package optimize minimises a convex function from its value, gradient and curvature.
//
//nolint:misspell // The package has the name of its counterpart in gonum.
package optimize

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	gonum "gonum.org/v1/gonum/optimize"

	"github.com/quarry/quarry/internal/kernel"
)

// A Hessian is the function's matrix of second derivatives at a point, or an approximation of it.
type Hessian interface {
	// Solve replaces v with H⁻¹v.
	Solve(v []float64)
	// Exact reports whether this is the true Hessian.
	Exact() bool
	// NewtonPoint returns the point to which Newton's step leads, if that is known already, and otherwise nil.
	NewtonPoint() []float64
}

// Options configure a [Search].
type Options struct {
	// Tolerance is the share of the value that may be left to gain, and Floor a value that is low enough.
	Tolerance, Floor float64
	// Smooth is set if the Hessian has no jumps, so that a short Newton step needs no check.
	Smooth bool
	// Rough is set if the minimum is only a start for another search.
	Rough bool
	// Memory is how many steps L-BFGS remembers.
	Memory int
	// Project, if set, keeps steps in a subspace that holds the minimum.
	Project func(v []float64)
}

// A Search is L-BFGS with a line search, preconditioned by the latest Hessian that it was given.
// Given an exact one at every point, it has nothing to remember, and is Newton's method.
//
// It does not call the function. The caller evaluates it at Trial and calls [Search.Update], which
// moves Trial, until Done is set. So many searches can share each pass over the rows.
type Search struct {
	// Trial is where the function is to be evaluated next.
	Trial []float64
	// Point is the best so far, and Value the function's value there. Point is nil before the first update.
	Point           []float64
	Value           float64
	Done, Converged bool
	// Diverging is set if Newton's method ended without speeding up, as it does when the minimum is at infinity.
	Diverging bool
	// Overshot is set once a step has been far too long.
	Overshot bool

	options    Options
	gradient   []float64
	hessian    Hessian
	history    []step
	direction  []float64
	lineSearch gonum.MoreThuente
	// expectedGain is the fall in value that the quadratic model predicts along the direction.
	expectedGain float64
}

// A step is a move s and the change y in the gradient that came with it. Product is s·y.
type step struct {
	move, change []float64
	product      float64
}

// NewSearch returns a search from a copy of the start.
func NewSearch(start []float64, options Options) *Search {
	return &Search{Trial: slices.Clone(start), options: options}
}

// Precondition sets the Hessian that serves until an update brings another.
func (s *Search) Precondition(h Hessian) { s.hessian = h }

// Update takes the value and the gradient at the trial point. If hessian is not nil, it is
// called for the Hessian there, but only if the point is accepted.
func (s *Search) Update(value float64, gradient []float64, hessian func() Hessian) {
	if s.Point == nil {
		s.Point = slices.Clone(s.Trial)
		s.gradient = slices.Clone(gradient)
		s.direction = make([]float64, len(gradient))
	} else if !s.advanceLineSearch(value, gradient) {
		return
	}
	s.Value = value
	newton := false
	if hessian != nil {
		s.hessian = hessian()
		newton = s.hessian.Exact()
	}
	if newton {
		s.history = s.history[:0]
	}
	s.startStep(newton)
}

// advanceLineSearch moves to the trial point if that ends the line search, and reports whether it did.
func (s *Search) advanceLineSearch(value float64, gradient []float64) bool {
	operation, length, err := s.lineSearch.Iterate(value, kernel.Dot(gradient, s.direction))
	switch {
	case err == nil && operation != gonum.MajorIteration:
		s.Overshot = s.Overshot || length < 0.1
		floats.AddScaledTo(s.Trial, s.Point, length, s.direction)
		return false
	case !(value < s.Value):
		// Rounding hides any further fall.
		s.Done, s.Converged = true, s.expectedGain <= 1e-8*s.Value
		return false
	}
	var latest step
	if len(s.history) == s.options.Memory {
		latest = s.history[0] // The oldest step is dropped, and its vectors are used again.
		s.history = slices.Delete(s.history, 0, 1)
	}
	floats.SubTo(kernel.Resize(&latest.move, len(gradient)), s.Trial, s.Point)
	floats.SubTo(kernel.Resize(&latest.change, len(gradient)), gradient, s.gradient)
	latest.product = kernel.Dot(latest.move, latest.change)
	if latest.product > 0 {
		s.history = append(s.history, latest)
	}
	copy(s.Point, s.Trial)
	copy(s.gradient, gradient)
	return true
}

// startStep chooses the next direction and starts a line search along it, unless too little is left to gain.
func (s *Search) startStep(newton bool) {
	s.chooseDirection()
	previousGain := min(s.expectedGain, s.Value)
	gain := -kernel.Dot(s.gradient, s.direction) / 2
	s.expectedGain = gain
	floats.AddTo(s.Trial, s.Point, s.direction)

	// On a smooth function, Newton's last step is taken without a pass to check it. It converges faster
	// than linearly, so the share of the gain that it leaves is at most that which the step before left.
	unchecked := newton && s.options.Smooth
	shareLeft := 1.0
	if unchecked && gain < previousGain {
		shareLeft = gain / previousGain
	}
	const epsilon = 0x1p-53
	if gain*shareLeft > s.tolerance(newton)*s.Value && gain > epsilon*s.Value && s.Value > s.options.Floor {
		s.lineSearch = gonum.MoreThuente{DecreaseFactor: 1e-4, CurvatureFactor: 0.9}
		s.lineSearch.Init(s.Value, -2*gain, 1)
		return
	}
	s.Done, s.Converged = true, gain >= -1e-8*s.Value
	if unchecked && gain > 0 {
		s.Diverging = shareLeft > 0.1 && shareLeft < 1
		copy(s.Point, s.Trial)
		s.Value = max(0, s.Value-gain)
	}
}

func (s *Search) tolerance(newton bool) float64 {
	switch {
	case !s.options.Rough:
		return s.options.Tolerance
	case newton:
		return 1e-3 // Its expected gain can be trusted, which that of L-BFGS cannot.
	}
	return 1e-6
}

// chooseDirection sets the direction to −H⁻¹g, by the two-loop recursion of L-BFGS.
func (s *Search) chooseDirection() {
	d := s.direction
	if target := s.hessian.NewtonPoint(); target != nil {
		floats.SubTo(d, target, s.Point)
		return
	}
	alphas := make([]float64, len(s.history))
	floats.ScaleTo(d, -1, s.gradient)
	for i, past := range slices.Backward(s.history) {
		alphas[i] = kernel.Dot(past.move, d) / past.product
		kernel.AddScaled(d, -alphas[i], past.change)
	}
	s.solve(d)
	if len(s.history) > 0 && !s.hessian.Exact() {
		// The latest step corrects the scale of an approximate Hessian, by s·y / y·H⁻¹y. Trial is free to be a buffer.
		latest := s.history[len(s.history)-1]
		copy(s.Trial, latest.change)
		s.solve(s.Trial)
		if size := kernel.Dot(s.Trial, latest.change); size > 0 {
			floats.Scale(latest.product/size, d)
		}
	}
	for i, past := range s.history {
		kernel.AddScaled(d, alphas[i]-kernel.Dot(past.change, d)/past.product, past.move)
	}
}

func (s *Search) solve(v []float64) {
	s.hessian.Solve(v)
	if s.options.Project != nil {
		s.options.Project(v)
	}
}
