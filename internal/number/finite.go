package number

import "math"

// IsFinite reports whether x is neither NaN nor an infinity.
func IsFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
