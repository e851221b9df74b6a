package sparse

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Dot returns the inner product of v and w, in time that follows their non-zero cells.
func (v *Vector) Dot(w mat.Vector) (sum float64) {
	v.mustMatch(w)
	switch w := w.(type) {
	case *Vector:
		v.merge(w, func(_ int, x, y float64) { sum += product(x, y) })
	default:
		for i, x := range v.All() {
			sum += x * w.AtVec(i)
		}
	}
	return sum
}

// DotSlice is Dot for a dense vector that is held in a slice.
func (v *Vector) DotSlice(w []float64) (sum float64) {
	if len(w) != v.length {
		panic(mat.ErrShape)
	}
	for i, x := range v.All() {
		sum += x * w[i]
	}
	return sum
}

// AddScaledTo adds alpha × v to a dense vector.
func (v *Vector) AddScaledTo(dst []float64, alpha float64) {
	if len(dst) != v.length {
		panic(mat.ErrShape)
	}
	for i, x := range v.All() {
		dst[i] += alpha * x
	}
}

// Plus returns v + w.
func (v *Vector) Plus(w mat.Vector) *Vector {
	return v.combine(w, func(x, y float64) float64 { return x + y })
}

// Minus returns v − w.
func (v *Vector) Minus(w mat.Vector) *Vector {
	return v.combine(w, func(x, y float64) float64 { return x - y })
}

// Times returns the product of v and w, cell by cell.
func (v *Vector) Times(w mat.Vector) *Vector { return v.combine(w, product) }

// Scale returns alpha × v.
func (v *Vector) Scale(alpha float64) *Vector {
	return v.Map(func(x float64) float64 { return alpha * x })
}

// Divide returns v / divisor.
func (v *Vector) Divide(divisor float64) *Vector {
	return v.Map(func(x float64) float64 { return x / divisor })
}

// Normalise returns v scaled to a Euclidean length of 1. A vector of zeros stays as it is.
func (v *Vector) Normalise() *Vector { return v.Divide(v.Norm(2)) }

// Map returns the vector of f of each cell that is not zero.
func (v *Vector) Map(f func(float64) float64) *Vector {
	mapped := v.Like()
	for i, x := range v.All() {
		mapped.cells.push(i, f(x))
	}
	return mapped
}

// Norm returns the Lp norm, where p may be +Inf. It implements mat.Normer.
func (v *Vector) Norm(p float64) float64 {
	_, values := v.stored()
	return floats.Norm(values, p)
}

// Sum returns the sum of the cells.
func (v *Vector) Sum() (sum float64) {
	for _, x := range v.All() {
		sum += x
	}
	return sum
}

// Outer returns the matrix v × wᵀ.
func (v *Vector) Outer(w mat.Vector) *RowMatrix {
	m := NewRowMatrix(v.length, w.Len())
	row := asVector(w)
	for i, x := range v.All() {
		m.rows[i] = *row.Scale(x).cells
	}
	return m
}

func product(x, y float64) float64 {
	if x == 0 || y == 0 {
		return 0
	}
	return x * y
}

func (v *Vector) combine(w mat.Vector, f func(x, y float64) float64) *Vector {
	v.mustMatch(w)
	combined := v.Like()
	v.merge(asVector(w), func(i int, x, y float64) { combined.cells.push(i, f(x, y)) })
	return combined
}

// merge calls f, by rising index, wherever either vector stores a cell.
func (v *Vector) merge(w *Vector, f func(i int, x, y float64)) {
	indices, values := w.stored()
	k := 0
	upTo := func(i int) {
		for ; k < len(indices) && int(indices[k])-w.start < i; k++ {
			f(int(indices[k])-w.start, 0, values[k])
		}
	}
	for i, x := range v.All() {
		upTo(i)
		y := 0.0
		if k < len(indices) && int(indices[k])-w.start == i {
			y = values[k]
			k++
		}
		f(i, x, y)
	}
	upTo(w.length)
}
