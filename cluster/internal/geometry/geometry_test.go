package geometry_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/cluster/internal/geometry"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/metric"
)

// randomPoints returns n rows, in which a cell is set with the given probability, both as slices and as points.
func randomPoints(r *rand.Rand, n int, shape geometry.Shape, density float64) ([][]float64, geometry.Points) {
	rows := make([][]float64, n)
	points := geometry.Points{Shape: shape}
	for i := range rows {
		rows[i] = make([]float64, shape.Width)
		for j := range rows[i] {
			if r.Float64() < density {
				rows[i][j] = r.NormFloat64()
			}
		}
		points.AppendDense(rows[i])
	}
	return rows, points
}

// The sparse cases have rows of several lookup batches, and centres with far fewer cells than columns.
func TestDistancesAndLabelsEqualThePlainOnes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		shape                     geometry.Shape
		rowDensity, centreDensity float64
	}{
		{geometry.Shape{Width: 9}, 1, 1},
		{geometry.Shape{Width: 400, IsSparse: true}, 0.5, 0.5},
		{geometry.Shape{Width: 4000, IsSparse: true}, 0.3, 0.003},
	} {
		plainRows, rows := randomPoints(r, 37, c.shape, c.rowDensity)
		plainCentres, centres := randomPoints(r, 6, c.shape, c.centreDensity)
		for _, distance := range []metric.Distance{metric.Euclidean, metric.Manhattan, metric.Cosine} {
			got := geometry.NewTargets(distance, centres).From(rows)
			labels := geometry.Labels(distance, centres, rows)
			for i, row := range plainRows {
				var want []float64
				for _, centre := range plainCentres {
					want = append(want, geometry.Reduced(distance, distance.Between(row, centre)))
				}
				if !floats.EqualApprox(got.Row(i), want, 1e-12) || int(labels[i]) != floats.MinIdx(want) {
					t.Fatalf("%s, %+v: row %d is at %v and has label %d, want %v", distance, c, i, got.Row(i), labels[i], want)
				}
			}
		}
	}
}

func TestSparseSumsGiveThePlainMeansWhenSortedOften(t *testing.T) {
	threshold.Shrink(t)
	const n, k, width = 300, 4, 200
	r := rand.New(rand.NewPCG(3, 4))
	shape := geometry.Shape{Width: width, IsSparse: true}
	plainRows, rows := randomPoints(r, n, shape, 0.02)
	plainCentres, centres := randomPoints(r, k, shape, 0.3)

	// The last cluster gets no rows, and keeps its centre.
	parts := [2]geometry.SparseSums{{Weights: make([]float64, k)}, {Weights: make([]float64, k)}}
	want, weights := make([]float64, k*width), make([]float64, k)
	for i, row := range plainRows {
		c, weight := r.IntN(k-1), 1+r.Float64()
		parts[2*i/n].Add(&rows, i, int32(c), weight)
		floats.AddScaled(want[c*width:][:width], weight, row)
		weights[c] += weight
	}
	wantGain := 0.0
	for c, weight := range weights[:k-1] {
		floats.Scale(1/weight, want[c*width:][:width])
		wantGain += weight * math.Pow(floats.Distance(want[c*width:][:width], plainCentres[c], 2), 2)
	}
	copy(want[(k-1)*width:], plainCentres[k-1])

	parts[0].Merge(&parts[1])
	means, gain := parts[0].Means(centres)
	var got []float64
	for values := range means.DenseRows(width, new([]float64)) {
		got = slices.Concat(got, values)
	}
	if !floats.EqualApprox(got, want, 1e-12) || math.Abs(gain/wantGain-1) > 1e-12 {
		t.Errorf("the means differ, or the gain of %v is not %v", gain, wantGain)
	}
}
