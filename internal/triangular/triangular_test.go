package triangular_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/triangular"
)

func TestBothFactorsSolveLeastSquaresWithoutADependentColumn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 30 {
		n := 3 + random.IntN(120)
		rows := n + 5 + random.IntN(400)
		a, independent := mat.NewDense(rows, n, nil), mat.NewDense(rows, n-2, nil)
		a.Apply(func(_, _ int, _ float64) float64 { return random.NormFloat64() }, a)
		for i := range rows {
			row := a.RawRowView(i)
			row[1] = 3 * row[0]
			independent.SetRow(i, append(row[:1:1], row[2:n-1]...))
		}
		var solved mat.VecDense
		testkit.Check(t, solved.SolveVec(independent, a.ColView(n-1)))
		want := slices.Insert(solved.RawVector().Data, 1, 0)

		byGram, byReflection := triangular.New(n), triangular.New(n)
		mat.NewDense(n, n, byGram.Data).Mul(a.T(), a)
		if dropped := byGram.Cholesky(1e-11); !slices.Equal(dropped, []int{1}) {
			t.Fatalf("columns %v were dropped", dropped)
		}
		byReflection.Absorb(a.RawMatrix().Data)
		byReflection.Drop(1)
		for _, r := range []triangular.Matrix{byGram, byReflection} {
			if got := r.Regress(n - 1); !floats.EqualApprox(got, want, 1e-9) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	}
}

func TestInverseAndGramAgreeWithPlainProducts(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 30 {
		n := 2 + random.IntN(160)
		r, left := triangular.New(n), random.IntN(n)
		for i := range n {
			for j := i; j < n && i != left; j++ {
				r.Row(i)[j] = random.NormFloat64()
			}
			r.Row(i)[i] *= 1e-3
			if i != left {
				r.Row(i)[i] += 10
			}
		}
		plain := mat.NewDense(n, n, r.Data)

		var product mat.Dense
		product.Mul(plain.T(), plain)
		gram := r.Gram()
		for i := range n {
			if !floats.EqualApprox(gram.Row(i)[i:], product.RawRowView(i)[i:], 1e-12) {
				t.Fatalf("row %d of %d of the Gram matrix is wrong", i, n)
			}
		}

		m := 1 + random.IntN(n)
		identity := mat.NewDense(m, m, nil)
		for i := range m {
			if i != left {
				identity.Set(i, i, 1)
			}
		}
		product.Reset()
		product.Mul(plain.Slice(0, m, 0, m), mat.NewDense(m, m, r.Inverse(m).Data))
		if !mat.EqualApprox(&product, identity, 1e-12) {
			t.Fatalf("the inverse of %d of %d columns, without column %d, is wrong", m, n, left)
		}
	}
}
