package learn

import "slices"

// unitsDiffer reports whether some columns would drown the others in a distance. That is so if numbers stand beside the
// indicators of categories, or if one deviation is over five times another. Among very many columns, such as pixels,
// some are narrow in any case, so there the widest is compared with the median. A sparse table's zeros mean something, and it is left alone.
func (c *Statistics) unitsDiffer() bool {
	const ratio, manyColumns = 5, 32
	deviations := slices.DeleteFunc(slices.Sorted(slices.Values(c.Deviations)), func(d float64) bool { return d == 0 })
	n := len(deviations)
	switch {
	case c.Encoder.Sparse || n == 0:
		return false
	case len(c.Encoder.textColumns()) > 0:
		return true
	case n > manyColumns:
		return deviations[n-1] > ratio*deviations[n/2]
	}
	return deviations[n-1] > ratio*deviations[0]
}
