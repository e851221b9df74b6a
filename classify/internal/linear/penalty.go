package linear

import "github.com/quarry/quarry/internal/kernel"

// A penalty is l2/2·‖w‖². The first weights, of features that have been rescaled, have factors of their own in place of l2.
type penalty struct {
	l2      float64
	factors []float64
}

// penaltyAtLeast returns the true penalty, with each factor raised to at least a minimum.
func (s *solver) penaltyAtLeast(minimum float64) penalty {
	p := penalty{l2: max(s.l2, minimum)}
	for _, unit := range s.units {
		p.factors = append(p.factors, max(s.l2*unit*unit, minimum))
	}
	return p
}

// evaluate returns the penalty of a point that has perScore weights for each score.
// It adds the penalty's gradient to gradient, unless that is nil.
func (p penalty) evaluate(gradient, point []float64, perScore int) (value float64) {
	rescaled := len(p.factors)
	for at := 1; at < len(point); at += perScore {
		for j, w := range point[at:][:rescaled] {
			value += p.factors[j] / 2 * w * w
			if gradient != nil {
				gradient[at+j] += p.factors[j] * w
			}
		}
		weights := point[at+rescaled : at+perScore-1]
		value += p.l2 / 2 * kernel.Dot(weights, weights)
		if gradient != nil {
			kernel.AddScaled(gradient[at+rescaled:at+perScore-1], p.l2, weights)
		}
	}
	return value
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
