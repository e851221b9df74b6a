package regress

import "math"

// A doubleDouble is the sum of two floats, which holds about 32 digits.
type doubleDouble struct{ high, low float64 }

func widen(x float64) doubleDouble { return doubleDouble{high: x} }

// exactSum is Knuth's two-sum.
func exactSum(a, b float64) doubleDouble {
	sum := a + b
	fromB := sum - a
	return doubleDouble{sum, (a - (sum - fromB)) + (b - fromB)}
}

func (a doubleDouble) plus(b doubleDouble) doubleDouble {
	sum := exactSum(a.high, b.high)
	return exactSum(sum.high, sum.low+(a.low+b.low))
}

func (a doubleDouble) minus(b doubleDouble) doubleDouble {
	return a.plus(doubleDouble{-b.high, -b.low})
}

func (a doubleDouble) times(b doubleDouble) doubleDouble {
	// The conversion keeps the compiler from fusing this product into a later sum.
	product := float64(a.high * b.high)
	return exactSum(product, math.FMA(a.high, b.high, -product)+(a.high*b.low+a.low*b.high))
}

func rounded(values []doubleDouble) []float64 {
	floats := make([]float64, len(values))
	for i, x := range values {
		floats[i] = x.high
	}
	return floats
}
