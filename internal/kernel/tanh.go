package kernel

import "math"

// Tanh sets dst[i] to the hyperbolic tangent of src[i], with an absolute error under 1e-15. dst may be src.
func Tanh(dst, src []float64) {
	require(len(dst) == len(src))
	tanh64.get()(dst, src)
}

var tanh64 = portable(elementwise[float64](math.Tanh))
