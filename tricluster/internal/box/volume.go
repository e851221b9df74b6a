package box

import (
	"math/big"
	"math/bits"
)

// Huge stands for a volume that does not fit in an int64.
const Huge = 1 << 63

// Volume returns the product of sizes, or Huge.
func Volume(sizes []uint32) uint64 {
	volume := uint64(1)
	for _, size := range sizes {
		high, low := bits.Mul64(volume, uint64(size))
		if high != 0 || low >= Huge {
			return Huge
		}
		volume = low
	}
	return volume
}

// ExactVolume returns the product of sizes.
func ExactVolume(sizes []uint32) *big.Int {
	volume := big.NewInt(1)
	for _, size := range sizes {
		volume.Mul(volume, big.NewInt(int64(size)))
	}
	return volume
}

// perVolume returns the float that is nearest to n / volume, so that equal fractions tie.
func perVolume(n uint64, sizes []uint32) float64 {
	if volume := Volume(sizes); max(n, volume) <= 1<<53 {
		return float64(int64(n)) / float64(int64(volume))
	}
	nearest, _ := new(big.Rat).SetFrac(new(big.Int).SetUint64(n), ExactVolume(sizes)).Float64()
	return nearest
}

// A MinDensity is an exact fraction from 0 to 1.
type MinDensity struct{ numerator, denominator *big.Int }

// NewMinDensity takes nil for 0.
func NewMinDensity(density *big.Rat) MinDensity {
	if density == nil {
		density = new(big.Rat)
	}
	return MinDensity{density.Num(), density.Denom()}
}

// MinCovered returns ⌈density × volume⌉, or Huge: how many tuples a box with these sizes must cover.
func (d MinDensity) MinCovered(sizes []uint32) uint64 {
	if d.numerator.Sign() == 0 {
		return 0
	}
	if volume := Volume(sizes); volume < Huge && d.denominator.IsUint64() {
		high, low := bits.Mul64(volume, d.numerator.Uint64())
		quotient, remainder := bits.Div64(high, low, d.denominator.Uint64())
		return quotient + min(remainder, 1)
	}
	product := ExactVolume(sizes)
	product.Mul(product, d.numerator)
	quotient, remainder := product.QuoRem(product, d.denominator, new(big.Int))
	if !quotient.IsInt64() {
		return Huge
	}
	return quotient.Uint64() + uint64(remainder.Sign())
}
