package sparse_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/quarry/quarry/sparse"
)

// Small whole numbers make every sum exact, and many of them cancel.
var cell = rapid.SampledFrom([]float64{0, 0, 0, 0, 1, -1, 2, -2, 3})

func drawDense(t *rapid.T, rows, columns int) *mat.Dense {
	return mat.NewDense(rows, columns, rapid.SliceOfN(cell, rows*columns, rows*columns).Draw(t, "cells"))
}

func drawSize(t *rapid.T) int { return rapid.IntRange(1, 7).Draw(t, "size") }

// drawVector returns a view into the middle of a longer vector, and its dense twin.
func drawVector(t *rapid.T, n int) (*sparse.Vector, *mat.VecDense) {
	start := drawSize(t) - 1
	whole := mat.VecDenseCopyOf(drawDense(t, start+n+drawSize(t)-1, 1).ColView(0))
	return sparse.VectorOf(whole).Slice(start, start+n), mat.VecDenseCopyOf(whole.SliceVec(start, start+n))
}

func same(t *rapid.T, what string, got, want mat.Matrix) {
	if !mat.EqualApprox(got, want, 1e-15) {
		t.Fatalf("%s:\n%v\nwant\n%v", what, mat.Formatted(got), mat.Formatted(want))
	}
}

func computed(f func(*mat.Dense)) *mat.Dense {
	var d mat.Dense
	f(&d)
	return &d
}

func TestVectorsAgreeWithGonum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := drawSize(t)
		v, a := drawVector(t, n)
		w, b := drawVector(t, n)
		for _, operand := range []mat.Vector{w, b} {
			same(t, "plus", v.Plus(operand), computed(func(d *mat.Dense) { d.Add(a, b) }))
			same(t, "minus", v.Minus(operand), computed(func(d *mat.Dense) { d.Sub(a, b) }))
			same(t, "times", v.Times(operand), computed(func(d *mat.Dense) { d.MulElem(a, b) }))
			same(t, "outer", v.Outer(operand), computed(func(d *mat.Dense) { d.Outer(1, a, b) }))
			if want := mat.Dot(a, b); v.Dot(operand) != want || v.DotSlice(b.RawVector().Data) != want {
				t.Fatalf("dot %v, want %v", v.Dot(operand), want)
			}
		}
		same(t, "scale", v.Scale(3), computed(func(d *mat.Dense) { d.Scale(3, a) }))
		same(t, "divide", v.Divide(4), computed(func(d *mat.Dense) { d.Scale(0.25, a) }))
		same(t, "normalise", v.Normalise(), computed(func(d *mat.Dense) { d.Scale(1/max(a.Norm(2), 1), a) }))
		same(t, "dense", v.Dense().T(), v.T())
		for _, p := range []float64{1, 2, math.Inf(1)} {
			if math.Abs(mat.Norm(v, p)-a.Norm(p)) > 1e-14 {
				t.Fatalf("L%v norm %v, want %v", p, v.Norm(p), a.Norm(p))
			}
		}
		if v.Sum() != mat.Sum(a) || v.Minus(v).NonZeros() != 0 {
			t.Fatalf("sum %v", v.Sum())
		}
	})
}

type matrix[M any] interface {
	mat.Mutable
	Plus(mat.Matrix) M
	Minus(mat.Matrix) M
	Times(mat.Matrix) M
	Scale(float64) M
	Divide(float64) M
	Slice(i, k, j, l int) M
	Clone() M
	Like() M
	SharesCells(M) bool
	Assign(mat.Matrix)
	AssignRow(int, mat.Vector)
	AssignColumn(int, mat.Vector)
	MulVecTo(*mat.VecDense, bool, mat.Vector)
	Dense() *mat.Dense
	Sum() float64
	NonZeros() int
}

func TestMatricesAgreeWithGonum(t *testing.T) {
	t.Run("rows", rapid.MakeCheck(func(t *rapid.T) { checkMatrix(t, sparse.RowMatrixOf) }))
	t.Run("columns", rapid.MakeCheck(func(t *rapid.T) { checkMatrix(t, sparse.ColumnMatrixOf) }))
}

func checkMatrix[M matrix[M]](t *rapid.T, of func(mat.Matrix) M) {
	rows, columns, top, left := drawSize(t), drawSize(t), drawSize(t)-1, drawSize(t)-1
	wholeDense := drawDense(t, top+rows+1, left+columns+1)
	whole := of(wholeDense)
	m, a := whole.Slice(top, top+rows, left, left+columns), wholeDense.Slice(top, top+rows, left, left+columns).(*mat.Dense)
	b, c := drawDense(t, rows, columns), drawDense(t, columns, drawSize(t))
	for _, as := range []func(mat.Matrix) mat.Matrix{
		func(x mat.Matrix) mat.Matrix { return x },
		func(x mat.Matrix) mat.Matrix { return sparse.RowMatrixOf(x) },
		func(x mat.Matrix) mat.Matrix { return sparse.ColumnMatrixOf(x) },
	} {
		same(t, "plus", m.Plus(as(b)), computed(func(d *mat.Dense) { d.Add(a, b) }))
		same(t, "minus", m.Minus(as(b)), computed(func(d *mat.Dense) { d.Sub(a, b) }))
		same(t, "times", m.Times(as(c)), computed(func(d *mat.Dense) { d.Mul(a, c) }))
	}
	same(t, "scale", m.Scale(2).Divide(8).Dense(), computed(func(d *mat.Dense) { d.Scale(0.25, a) }))
	same(t, "transpose", m.T(), a.T())
	same(t, "like", m.Like(), mat.NewDense(rows, columns, nil))
	row, denseRow := drawVector(t, columns)
	column, denseColumn := drawVector(t, rows)
	var product, transposed mat.VecDense
	m.MulVecTo(&product, false, row)
	m.MulVecTo(&transposed, true, column)
	same(t, "product with a vector", &product, computed(func(d *mat.Dense) { d.Mul(a, denseRow) }))
	same(t, "transposed product", &transposed, computed(func(d *mat.Dense) { d.Mul(a.T(), denseColumn) }))
	if m.Sum() != mat.Sum(a) || m.Minus(m).NonZeros() != 0 {
		t.Fatalf("sum %v", m.Sum())
	}

	clone, before := m.Clone(), mat.DenseCopyOf(a)
	m.Assign(b)
	a.Copy(b)
	m.AssignRow(rows-1, row)
	a.SetRow(rows-1, denseRow.RawVector().Data)
	m.AssignColumn(0, column)
	a.SetCol(0, denseColumn.RawVector().Data)
	same(t, "the matrix under a changed view", whole, wholeDense)
	same(t, "a clone", clone, before)
	below, beside := whole.Slice(top+rows, top+rows+1, 0, left+columns), whole.Slice(0, top+rows, left+columns, left+columns+1)
	if !m.SharesCells(whole) || m.SharesCells(clone) || m.SharesCells(below) || m.SharesCells(beside) {
		t.Fatal("wrong about shared cells")
	}
}

func TestWrappedSlicesAreNeverWritten(t *testing.T) {
	indices, values := []uint32{1, 999_999, 0}, []float64{2, 3, 4}
	m, v := sparse.WrapRows(1_000_000, []uint32{2, 2, 3}, indices, values), sparse.Wrap(1_000_000, indices[:2], values[:2])
	if m.Row(0).Dot(v) != 13 || m.At(2, 0) != 4 || m.Row(1).NonZeros() != 0 {
		t.Error("wrong cells")
	}
	m.Set(0, 1, 0)
	view := v.Slice(1, 10)
	view.SetVec(4, 7)
	if m.At(0, 1) != 0 || v.AtVec(5) != 7 || !v.SharesCells(view) || view.SharesCells(v.Slice(10, 20)) {
		t.Error("a change was lost")
	}
	if !slices.Equal(indices, []uint32{1, 999_999, 0}) || !slices.Equal(values, []float64{2, 3, 4}) {
		t.Errorf("the slices are now %v, %v", indices, values)
	}
}

func TestNormaliseSurvivesExtremes(t *testing.T) {
	for _, scale := range []float64{1e300, 1e-300} {
		if got := sparse.Wrap(2, []uint32{0, 1}, []float64{3 * scale, 4 * scale}).Normalise().AtVec(1); math.Abs(got-0.8) > 1e-15 {
			t.Errorf("at %g: %v", scale, got)
		}
	}
}

func TestMisusePanicsAsGonumDoes(t *testing.T) {
	v, m := sparse.NewVector(3), sparse.NewRowMatrix(2, 3)
	for i, misuse := range []func(){
		func() { v.AtVec(3) },
		func() { v.Slice(0, 2).SetVec(2, 1) },
		func() { v.Dot(sparse.NewVector(4)) },
		func() { m.Times(m) },
		func() { m.Slice(0, 1, 0, 3).Slice(0, 2, 0, 3) },
		func() { sparse.Wrap(3, []uint32{1, 1}, []float64{1, 2}) },
		func() { sparse.NewVector(-1) },
	} {
		func() {
			defer func() {
				if err, _ := recover().(error); !errors.As(err, new(mat.Error)) {
					t.Errorf("misuse %d: %v", i, err)
				}
			}()
			misuse()
		}()
	}
}

func Example() {
	documents := sparse.NewRowMatrix(2, 1_000_000)
	documents.Set(0, 7, 3)
	documents.Set(0, 500_000, 4)
	documents.Set(1, 7, 1)

	fmt.Println("cosine:", documents.Row(0).Normalise().Dot(documents.Row(1).Normalise()))
	fmt.Println(mat.Formatted(documents.Times(documents.T())))
	// Output:
	// cosine: 0.6
	// ⎡25   3⎤
	// ⎣ 3   1⎦
}

func TestAColumnMatrixSharesItsCellsWithItsViews(t *testing.T) {
	m := sparse.NewColumnMatrix(2, 3)
	m.Column(2).SetVec(0, 5)
	m.Transpose().Set(0, 1, 7)
	if want := mat.NewDense(2, 3, []float64{0, 0, 5, 7, 0, 0}); !mat.Equal(m, want) {
		t.Errorf("got\n%v", mat.Formatted(m))
	}
}
