// Package metric names the ways to measure how far apart two rows are, for clustering and for nearest neighbours.
package metric

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
)

// A Distance is a way to measure how far apart two rows are. The zero value is [Euclidean].
type Distance string

// The distances.
const (
	Euclidean Distance = "euclidean"
	Manhattan Distance = "manhattan"
	// Cosine is 1 less the cosine of the angle. A row of zeros has no angle, and is at 1 from every other row.
	Cosine Distance = "cosine"
)

// Validate reports a distance that is none of the above.
func (d Distance) Validate() error {
	if d != "" && d != Euclidean && d != Manhattan && d != Cosine {
		return fmt.Errorf("there is no distance called %q", d)
	}
	return nil
}

// Between returns the distance between two rows of the same length. The methods that
// take a Distance measure many rows at once, and agree with this but for rounding.
func (d Distance) Between(a, b []float64) float64 {
	switch d {
	case Manhattan:
		return floats.Distance(a, b, 1)
	case Cosine:
		a, b = slices.Clone(a), slices.Clone(b)
		kernel.Normalise(a)
		kernel.Normalise(b)
		return 1 - floats.Dot(a, b)
	default:
		return floats.Distance(a, b, 2)
	}
}
