package symmetric_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/symmetric"
	"github.com/quarry/quarry/internal/testkit"
)

func TestEigenpairsRebuildTheMatrix(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 100 {
		// Low ranks, empty columns and small whole numbers make repeated and zero eigenvalues.
		d, unit := 1+random.IntN(40), []float64{1, 1e-250, 1e250}[trial%3]
		x := mat.NewDense(d, 1+random.IntN(2*d), nil)
		x.Apply(func(_, _ int, _ float64) float64 { return math.Trunc(random.NormFloat64() * float64(1+trial%4) / 2) }, x)
		var a, overlaps, rebuilt mat.Dense
		a.Mul(x, x.T())
		values, rows, err := symmetric.Eigen(kernel.Dense(floats.ScaleTo(make([]float64, d*d), unit, a.RawMatrix().Data), d, d))
		testkit.Check(t, err)
		floats.Scale(1/unit, values)
		vectors := mat.NewDense(d, d, rows.Data)
		overlaps.Mul(vectors, vectors.T())
		rebuilt.Product(vectors.T(), mat.NewDiagDense(d, values), vectors)
		slices.Reverse(values)
		if !slices.IsSorted(values) || !mat.EqualApprox(&rebuilt, &a, 1e-11) ||
			!mat.EqualApprox(&overlaps, mat.NewDiagDense(d, slices.Repeat([]float64{1}, d)), 1e-13) {
			t.Fatalf("trial %d, of size %d: the eigenvalues are %v", trial, d, values)
		}
	}
}
