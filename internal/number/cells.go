package number

import "math"

// ParseCells sets values[i] to the number in text[starts[i]:ends[i]]. It leaves NaN for
// what is not a plain number, for [Style.Parse] to look at, and reports whether it left none.
func ParseCells(values []float64, text []byte, starts, ends []uint32, mark byte) (all bool) {
	all = true
	for i := range values {
		cell := text[starts[i]:ends[i]]
		x, n := Prefix(cell, mark)
		if n != len(cell) || n == 0 {
			x, all = math.NaN(), false
		}
		values[i] = x
	}
	return all
}
