package kernel

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestProducts(t *testing.T) {
	trials(t, 150, func(r *rand.Rand) {
		checkProduct[float64](t, r, anySize(r), anySize(r), anySize(r))
		checkProduct[float32](t, r, anySize(r), anySize(r), anySize(r))
		checkGram[float64](t, r)
		checkGram[float32](t, r)
		checkVectorProducts[float64](t, r)
		checkVectorProducts[float32](t, r)
		x, _ := guarded[float64](r, 2, anySize(r), false)
		if got, want := Dot(x.Row(0), x.Row(1)), dot(x, x.T(), 0, 1); got != want {
			t.Errorf("Dot of %d values is %v, want %v", x.Columns, got, want)
		}
	})
}

func TestNarrowProductsOfSeveralBlocks(t *testing.T) {
	trials(t, 12, func(r *rand.Rand) { checkProduct[float64](t, r, 5, narrowProduct, 20*productDepth) })
}

func dot[T Float](a, b Matrix[T], i, j int) (sum T) {
	for k := range a.Columns {
		sum += a.at(i, k) * b.at(k, j)
	}
	return sum
}

func checkProduct[T Float](t *testing.T, r *rand.Rand, m, n, depth int) {
	a, _ := guarded[T](r, m, depth, r.IntN(2) == 0)
	b, _ := guarded[T](r, depth, n, r.IntN(2) == 0)
	c, intact := guarded[T](r, m, n, false)
	check := expect(t, "AddMul", c, intact, func(i, j int) T { return c.at(i, j) + dot(a, b, i, j) })
	AddMul(c, a, b)
	check()
	check = expect(t, "Mul", c, intact, func(i, j int) T { return dot(a, b, i, j) })
	Mul(c, a, b)
	check()
}

func checkGram[T Float](t *testing.T, r *rand.Rand) {
	n, d := anySize(r), anySize(r)%130
	x, _ := guarded[T](r, n, d, false)
	g, intact := guarded[T](r, d, d, false)
	var weights []T
	if r.IntN(2) == 0 {
		weights, _ = guardedVector[T](r, n)
	}
	check := expect(t, "AddGram", g, intact, func(i, j int) T {
		sum := g.at(min(i, j), max(i, j))
		for k := range n {
			term := x.at(k, i) * x.at(k, j)
			if weights == nil {
				sum += term
			} else {
				sum += term * weights[k]
			}
		}
		return sum
	})
	AddGram(g, x, weights)
	Mirror(g)
	check()
}

func checkVectorProducts[T Float](t *testing.T, r *rand.Rand) {
	m, n := anySize(r), anySize(r)
	a, _ := guarded[T](r, m, n, r.IntN(2) == 0)
	x, _ := guardedVector[T](r, n)
	y, intact := guardedVector[T](r, m)
	check := expect(t, "MulVec", Dense(y, m, 1), intact, func(i, _ int) T { return dot(a, Dense(x, n, 1), i, 0) })
	MulVec(y, a, x)
	check()
	check = expect(t, "AddVecMul", Dense(y, m, 1), intact, func(i, _ int) T { return 2 * y[i] })
	AddVecMul(y, x, a.T())
	check()
}

func TestAMatrixPastItsSliceIsRefused(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	square := Dense(make([]float64, 4), 2, 2)
	Mul(square, square, Matrix[float64]{make([]float64, 3), 2, 2, 2, 1})
}

func BenchmarkProducts(b *testing.B) {
	benchmarkProducts[float64](b)
	benchmarkProducts[float32](b)
}

func benchmarkProducts[T Float](b *testing.B) {
	matrix := func(rows, columns int) Matrix[T] { return Dense(Resize(new([]T), rows*columns), rows, columns) }
	measure := func(name string, multiplications int, f func()) {
		b.Run(fmt.Sprintf("%T/%s", T(0), name), func(b *testing.B) {
			for b.Loop() {
				f()
			}
			b.ReportMetric(2*float64(multiplications*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
	}
	for _, d := range []int{32, 256} {
		const n = 512
		x, y, w, v := matrix(n, d), matrix(n, d), matrix(d, d), make([]T, n)
		measure(fmt.Sprint("XW/", d), n*d*d, func() { Mul(y, x, w) })
		measure(fmt.Sprint("XWt/", d), n*d*d, func() { Mul(y, x, w.T()) })
		measure(fmt.Sprint("XtY/", d), n*d*d, func() { Mul(w, x.T(), y) })
		measure(fmt.Sprint("Gram/", d), n*d*d, func() { AddGram(w, x, v) })
		measure(fmt.Sprint("Xv/", d), n*d, func() { MulVec(v, x, w.Row(0)) })
		measure(fmt.Sprint("vX/", d), n*d, func() { AddVecMul(w.Row(0), v, x) })
	}
}
