package testkit

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// ExtremeUnits are factors that make the squares of ordinary numbers underflow, lose digits, or overflow.
var ExtremeUnits = []float64{1e-200, 1e-160, 1e200}

// InUnits returns a copy of rows whose first columns are multiplied by the units.
func InUnits(rows [][]float64, units ...float64) (scaled [][]float64) {
	for i, row := range rows {
		scaled = append(scaled, slices.Clone(row))
		floats.Mul(scaled[i][:len(units)], units)
	}
	return scaled
}
