package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRowKernels(t *testing.T) {
	trials(t, 100, func(r *rand.Rand) {
		checkRows[float64](t, r)
		checkRows[float32](t, r)
		checkDeviations(t, r)
	})
}

func TestNegligibleRowsAreDroppedOnlyWhenMany(t *testing.T) {
	rows, scratch := []float64{1, 2, 3, 4, 5, 6, 7, 8}, make([]float64, 8)
	if kept, weights := DropNegligible(scratch, rows, []float64{0.1, -2, 0, 3}, 0.1); !slices.Equal(kept, []float64{3, 4, 7, 8}) || !slices.Equal(weights, []float64{-2, 3}) {
		t.Errorf("kept %v with weights %v", kept, weights)
	}
	if kept, weights := DropNegligible(scratch, rows, []float64{0.1, -2, 0, 3}, 0); &kept[0] != &rows[0] || len(weights) != 4 {
		t.Errorf("one negligible row of four left a copy, %v", kept)
	}
}

func checkRows[T Float](t *testing.T, r *rand.Rand) {
	m, n := anySize(r), anySize(r)
	src, _ := guarded[T](r, m, n, false)
	factors, _ := guardedVector[T](r, m)
	dst, intact := guarded[T](r, m, n, false)
	check := expect(t, "ScaleRows", dst, intact, func(i, j int) T { return factors[i] * src.at(i, j) })
	ScaleRows(dst, src, factors)
	check()

	dst, intact = guarded[T](r, n, m, false)
	check = expect(t, "Transpose", dst, intact, src.T().at)
	Transpose(dst, src)
	check()

	y, intact := guardedVector[T](r, m)
	check = expect(t, "AddScaled", Dense(y, m, 1), intact, func(i, _ int) T { return y[i] + 3*factors[i] })
	AddScaled(y, 3, factors)
	check()
}

func checkDeviations(t *testing.T, r *rand.Rand) {
	m, n := anySize(r), anySize(r)
	src, _ := guardedVector[float64](r, m*n)
	centre, _ := guardedVector[float64](r, n)
	factors, _ := guardedVector[float64](r, n)
	dst, intact := guardedVector[float64](r, m*n)
	check := expect(t, "Standardise", Dense(dst, m, n), intact, func(i, j int) float64 { return (src[i*n+j] - centre[j]) * factors[j] })
	Standardise(dst, src, centre, factors)
	check()

	pair, intact := guarded[float64](r, 2, n, false)
	check = expect(t, "Rotate", pair, intact, func(i, j int) float64 { return 3*pair.at(i, j) + float64(2-4*i)*pair.at(1-i, j) })
	Rotate(pair.Row(0), pair.Row(1), 3, 2)
	check()

	totals, intact := guarded[float64](r, 2, n, false)
	check = expect(t, "AddDeviations", totals, intact, func(squared, j int) float64 {
		sum := totals.at(squared, j)
		for i := range m {
			deviation := src[i*n+j] - centre[j]
			sum += deviation * []float64{1, deviation}[squared]
		}
		return sum
	})
	AddDeviations(totals.Row(0), totals.Row(1), src, centre)
	check()
}
