package learn

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

// MaxNumberedClasses is the most different whole numbers that [ByLabel] takes as classes.
const MaxNumberedClasses = 30

// fewValues is the most different whole numbers that are classes however few rows each has.
const fewValues = 10

// looksMeasured reports whether the first cells of a numeric label are values and not classes.
func looksMeasured(cells []string) bool {
	values := numbersOf(cells)
	return isMeasured(values, len(values))
}

// isMeasured reports whether the values of so many rows have a fraction, are many, or seldom repeat.
func isMeasured(values []float64, rows int) bool {
	distinct := len(slices.Compact(slices.Sorted(slices.Values(values))))
	return distinct > MaxNumberedClasses || distinct > fewValues && 2*distinct > rows ||
		slices.ContainsFunc(values, func(x float64) bool { return x != math.Floor(x) })
}

// provesMeasured counts the values of a numeric label whose first cells looked like classes, unless those
// settle it: a few values in no order are classes, whereas a sorted table shows only its first few.
func provesMeasured(ctx context.Context, examples Examples, firstCells []string) (bool, error) {
	examples.Data = examples.Complete()
	values := numbersOf(firstCells)
	rising := slices.Sorted(slices.Values(values))
	sorted := slices.Equal(values, rising)
	slices.Reverse(values)
	if !sorted && !slices.Equal(values, rising) && len(slices.Compact(rising)) <= fewValues {
		return false, nil
	}
	d, rows, err := stratify(ctx, examples, 0)
	if errors.Is(err, ErrTooManyClasses) {
		return true, nil
	}
	var classes []string
	for _, s := range d.Strata {
		classes = append(classes, s.Class)
	}
	values = numbersOf(classes)
	return len(values) == len(classes) && isMeasured(values, int(rows)), err
}

// numbersOf returns the cells that are numbers, with either decimal mark.
func numbersOf(cells []string) (values []float64) {
	for _, cell := range cells {
		if x, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64); err == nil && !math.IsNaN(x) {
			values = append(values, x)
		}
	}
	return values
}
