package kernel

// ZeroUnlessPositive clears dst[i] wherever signs[i] is not above zero. With dst as signs it is
// a network's rectifier, and with gradients as dst it is that rectifier's derivative.
func ZeroUnlessPositive[T Float](dst, signs []T) {
	require(len(dst) == len(signs))
	typed[func(dst, signs []T)](zeroUnlessPositive64, zeroUnlessPositive32)(dst, signs)
}

var zeroUnlessPositive64, zeroUnlessPositive32 = portable(zeroUnlessPositivePortable[float64]), portable(zeroUnlessPositivePortable[float32])

func zeroUnlessPositivePortable[T Float](dst, signs []T) {
	for i, sign := range signs {
		if !(sign > 0) { //nolint:staticcheck // A NaN is not positive either.
			dst[i] = 0
		}
	}
}
