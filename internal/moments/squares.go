package moments

import (
	"math"
	"slices"
)

// IsOrdinary reports whether numbers of a size can be squared, and their squares summed or
// divided by, with no fear of overflow or underflow. Zero can.
func IsOrdinary(size float64) bool { return size == 0 || size > 1e-100 && size < 1e100 }

// Unit returns a factor that makes a size ordinary at no cost in rounding: a power of two, and 1 if that will do.
func Unit(size float64) float64 {
	if IsOrdinary(size) {
		return 1
	}
	_, exponent := math.Frexp(size)
	return math.Ldexp(1, -min(max(exponent, -1000), 1000))
}

// Units returns the [Unit] of each size, or nil if all are ordinary.
func Units(sizes []float64) (units []float64) {
	if !slices.ContainsFunc(sizes, func(size float64) bool { return !IsOrdinary(size) }) {
		return nil
	}
	for _, size := range sizes {
		units = append(units, Unit(size))
	}
	return units
}

// Squares is a sum of squares that neither overflows nor underflows. The zero value is 0.
type Squares struct {
	// The value is sum·4^exponent, and the exponent is 0 while the terms are ordinary.
	sum      float64
	exponent int
}

// Add adds weight·x².
func (s *Squares) Add(weight, x float64) {
	exponent := 0
	if !IsOrdinary(math.Abs(x)) {
		x, exponent = math.Frexp(x)
	}
	s.Merge(Squares{weight * x * x, exponent})
}

// Merge adds another sum.
func (s *Squares) Merge(other Squares) {
	switch {
	case s.exponent == other.exponent || other.sum == 0:
		s.sum += other.sum
	case s.sum == 0:
		*s = other
	default:
		top := max(s.exponent, other.exponent)
		*s = Squares{math.Ldexp(s.sum, 2*(s.exponent-top)) + math.Ldexp(other.sum, 2*(other.exponent-top)), top}
	}
}

// Root returns the square root of the sum over n.
func (s Squares) Root(n float64) float64 { return math.Ldexp(math.Sqrt(s.sum/n), s.exponent) }

// Over returns the ratio to another sum.
func (s Squares) Over(other Squares) float64 {
	return math.Ldexp(s.sum/other.sum, 2*(s.exponent-other.exponent))
}

// A Spread is the moments of one column, for values that come one at a time.
type Spread struct {
	Count, Mean float64
	// Squares is the sum of squared deviations from the mean.
	Squares Squares
}

// Add adds a value some number of times.
func (s *Spread) Add(times, x float64) { s.Merge(Spread{Count: times, Mean: x}) }

// Merge adds the spread of other values.
func (s *Spread) Merge(other Spread) {
	if other.Count == 0 {
		return
	}
	gap := other.Mean - s.Mean
	share := other.Count / (s.Count + other.Count)
	s.Squares.Merge(other.Squares)
	s.Squares.Add(share*s.Count, gap)
	s.Mean += gap * share
	s.Count += other.Count
}

// Deviation returns the standard deviation over n.
func (s Spread) Deviation() float64 { return s.Squares.Root(s.Count) }
