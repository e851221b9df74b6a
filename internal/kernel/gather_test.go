package kernel_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
)

func TestSparseProductsMatchTheirDefinitions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(n int) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = random.NormFloat64()
		}
		return values
	}
	kernel.EachLevel(func() {
		for width := 8; width <= 120; width += 8 {
			table := kernel.Dense(draw(9*(width+8)), 9, width+8).Part(0, 8, 9, width)
			rows := []uint32{8, 0, 3, 3, 5}[:width/8%6]
			x, weights, dots := draw(width), draw(len(rows)), draw(len(rows))
			wantDots, wantSum, sum, wantTable := draw(len(rows)), slices.Clone(x), slices.Clone(x), slices.Clone(table.Data)
			for i, row := range rows {
				wantDots[i] = floats.Dot(table.Row(int(row)), x)
				floats.AddScaled(wantSum, weights[i], table.Row(int(row)))
				floats.AddScaled(wantTable[int(row)*table.RowStep:][:width], weights[i], x)
			}
			kernel.GatherDots(dots, table, rows, x)
			kernel.AddGathered(sum, table, rows, weights)
			kernel.Scatter(table, rows, weights, x)
			if !floats.EqualApprox(slices.Concat(dots, sum, table.Data), slices.Concat(wantDots, wantSum, wantTable), 1e-12) {
				t.Errorf("%v is wrong at width %d", kernel.Level(), width)
			}
		}
	})
}

func TestTanhMatchesTheLibrary(t *testing.T) {
	x := append(floats.Span(make([]float64, 1001), -25, 25), 1e-300, -1e300, 1e300, 400)
	kernel.EachLevel(func() {
		got := make([]float64, len(x))
		kernel.Tanh(got, x)
		for i := range x {
			if !(math.Abs(got[i]-math.Tanh(x[i])) < 1e-15) {
				t.Errorf("%v: tanh(%v) = %v", kernel.Level(), x[i], got[i])
			}
		}
	})
}
