package kernel

import "math"

// Exp sets dst[i] to e to the power src[i], within a few units in the last place.
// A result under twice the least normal number may be zero. dst may be src.
func Exp[T Float](dst, src []T) {
	require(len(dst) == len(src))
	typed[func(dst, src []T)](exp64, exp32)(dst, src)
}

// Log sets dst[i] to the natural logarithm of src[i], within a few units in the last place. dst may be src.
func Log[T Float](dst, src []T) {
	require(len(dst) == len(src))
	typed[func(dst, src []T)](log64, log32)(dst, src)
}

var (
	exp64, exp32 = portable(elementwise[float64](math.Exp)), portable(elementwise[float32](math.Exp))
	log64, log32 = portable(elementwise[float64](math.Log)), portable(elementwise[float32](math.Log))
)

func elementwise[T Float](f func(float64) float64) func(dst, src []T) {
	return func(dst, src []T) {
		for i, x := range src {
			dst[i] = T(f(float64(x)))
		}
	}
}
