package linear

// A continuation reaches the true penalty by way of stronger ones, each a tenth of the last.
//
// A [MarginLoss] needs it where the classes are separable and the columns are in large units. The penalty is
// then next to nothing, and a row outside the margin adds no curvature until a step has brought it in, so a
// search finds one support vector at a time. As a strong penalty is relaxed, rows mostly just leave the margin.
type continuation struct {
	started bool
	// strength is the least factor of the present penalty. It is 0 before and after the continuation.
	strength float64
	// checkedValue is the search's value when its progress was last checked.
	checkedValue float64
}

// objective returns the value at a subproblem's point under the true penalty.
func (s *solver) objective(sub *subproblem) float64 {
	if sub.continuation.strength == 0 {
		return sub.Value
	}
	return sub.Value - sub.penalty.evaluate(nil, sub.Point, s.perScore) + s.penaltyAtLeast(0).evaluate(nil, sub.Point, s.perScore)
}

// needsContinuation reports whether Newton's method has overshot, or L-BFGS is slow
// and has few enough rows in the margin for Newton's method to take over.
func (s *solver) needsContinuation(sub *subproblem) bool {
	const checkPeriod, latePasses, tooManyPasses, slowShare = 50, 300, 500, 1e-3
	passes := len(s.objectives) + 1
	switch {
	case s.marginLoss == nil || s.l2 == 0 || sub.Done:
		return false
	case s.curvature != diagonal:
		return sub.Overshot
	case passes%checkPeriod != 0:
		return false
	}
	// A search that still gains this share after so many passes is far from its end.
	slow := sub.continuation.checkedValue > sub.Value*(1+slowShare) || passes >= tooManyPasses
	sub.continuation.checkedValue = sub.Value
	marginRows := sub.hessian.diagonals[0].total / 2 // Each has a second derivative of 2.
	if marginRows > float64(s.marginLoss.MaxDirectRows()) {
		// Steps from so many rows are costly, and a last resort.
		return slow && passes >= latePasses && marginRows*s.valuesPerRow < float64(maxMarginValues.Get()/4)
	}
	return slow
}

// advanceContinuation starts one if it is needed, and relaxes the penalty each time that the search is done.
func (s *solver) advanceContinuation(sub *subproblem) {
	const relaxation, leastShare = 10, 1e-24
	c := &sub.continuation
	next := c.strength / relaxation
	if !c.started && s.needsContinuation(sub) {
		c.started = true
		next = s.totalVariance
	} else if c.strength == 0 || !sub.Done {
		return
	}
	if next < leastShare*s.totalVariance || next < 2*s.l2 && s.units == nil {
		if c.strength == 0 {
			return
		}
		next = 0
	}
	c.strength = next
	sub.penalty = s.penaltyAtLeast(next)
	sub.Search, sub.hessian = s.newSearch(sub.Point, next > 0), nil
}
