package kernel

import "math"

// Tanh sets dst[i] to the hyperbolic tangent of src[i], within a few units in the last place of 1. dst may be src.
func Tanh[T Float](dst, src []T) {
	require(len(dst) == len(src))
	typed[func(dst, src []T)](tanh64, tanh32)(dst, src)
}

var tanh64, tanh32 = portable(elementwise[float64](math.Tanh)), portable(elementwise[float32](math.Tanh))
