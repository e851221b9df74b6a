package regress

import "math"

// A double is the sum of two floats, which holds about 32 digits.
type double struct{ high, low float64 }

func single(x float64) double { return double{high: x} }

// exactSum is Knuth's two-sum.
func exactSum(a, b float64) double {
	sum := a + b
	fromB := sum - a
	return double{sum, (a - (sum - fromB)) + (b - fromB)}
}

func (a double) plus(b double) double {
	sum := exactSum(a.high, b.high)
	return exactSum(sum.high, sum.low+(a.low+b.low))
}

func (a double) minus(b double) double { return a.plus(double{-b.high, -b.low}) }

func (a double) times(b double) double {
	// The conversion keeps the compiler from fusing this product into a later sum.
	product := float64(a.high * b.high)
	return exactSum(product, math.FMA(a.high, b.high, -product)+(a.high*b.low+a.low*b.high))
}

func rounded(values []double) []float64 {
	floats := make([]float64, len(values))
	for i, x := range values {
		floats[i] = x.high
	}
	return floats
}
