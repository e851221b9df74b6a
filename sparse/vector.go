package sparse

import (
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// A Vector is a sparse column vector. Getting a cell takes logarithmic time; setting one
// takes linear time, unless cells are set in rising order.
type Vector struct {
	cells *cells
	window
}

// cells is the storage that a vector shares with its views.
type cells struct {
	indices []uint32 // rising
	values  []float64
	// borrowed slices belong to the caller, and are copied before the first change.
	borrowed bool
}

// A window is the run of indices that a view shows.
type window struct{ start, length int }

func newWindow(length int) window {
	if length < 0 {
		panic(mat.ErrNegativeDimension)
	}
	if int64(length) > math.MaxUint32 {
		panic(mat.ErrShape)
	}
	return window{length: length}
}

func (w window) slice(i, k int) window {
	if i < 0 || k < i || k > w.length {
		panic(mat.ErrIndexOutOfRange)
	}
	return window{w.start + i, k - i}
}

func (w window) overlaps(other window) bool {
	return max(w.start, other.start) < min(w.start+w.length, other.start+other.length)
}

// NewVector returns a vector of n zeros. N must be below 2³².
func NewVector(n int) *Vector { return &Vector{new(cells), newWindow(n)} }

// Wrap returns the vector of length n that has the given values at the given rising
// indices. It reads the slices in place and never writes to them.
func Wrap(n int, indices []uint32, values []float64) *Vector {
	c := borrow(n, indices, values)
	return &Vector{&c, newWindow(n)}
}

func borrow(n int, indices []uint32, values []float64) cells {
	if len(indices) != len(values) {
		panic(mat.ErrShape)
	}
	for k, i := range indices {
		if int(i) >= n || k > 0 && i <= indices[k-1] {
			panic(mat.ErrIndexOutOfRange)
		}
	}
	return cells{indices, values, true}
}

// VectorOf returns a sparse copy of any vector.
func VectorOf(v mat.Vector) *Vector {
	copied := NewVector(v.Len())
	if s, ok := v.(*Vector); ok {
		for i, x := range s.All() {
			copied.cells.push(i, x)
		}
		return copied
	}
	for i := range v.Len() {
		copied.cells.push(i, v.AtVec(i))
	}
	return copied
}

func asVector(v mat.Vector) *Vector {
	if s, ok := v.(*Vector); ok {
		return s
	}
	return VectorOf(v)
}

// push adds a cell after all the others, unless it is zero.
func (c *cells) push(i int, x float64) {
	if x != 0 {
		c.indices = append(c.indices, uint32(i))
		c.values = append(c.values, x)
	}
}

// replace puts other cells in the place of those from low up to high.
func (c *cells) replace(low, high int, indices []uint32, values []float64) {
	if c.borrowed {
		*c = cells{indices: slices.Clone(c.indices), values: slices.Clone(c.values)}
	}
	c.indices = slices.Replace(c.indices, low, high, indices...)
	c.values = slices.Replace(c.values, low, high, values...)
}

// span returns where the cells that a window shows are stored.
func (c *cells) span(w window) (low, high int) {
	high = len(c.indices)
	if w.start > 0 {
		low, _ = slices.BinarySearch(c.indices, uint32(w.start))
	}
	if end := uint32(w.start + w.length); high > 0 && c.indices[high-1] >= end {
		high, _ = slices.BinarySearch(c.indices, end)
	}
	return low, high
}

// stored returns the vector's cells. Their indices still count from before its window.
func (v *Vector) stored() ([]uint32, []float64) {
	low, high := v.cells.span(v.window)
	return v.cells.indices[low:high], v.cells.values[low:high]
}

// Len returns the number of cells, zero or not.
func (v *Vector) Len() int { return v.length }

// Dims implements mat.Matrix.
func (v *Vector) Dims() (rows, columns int) { return v.length, 1 }

// T implements mat.Matrix.
func (v *Vector) T() mat.Matrix { return mat.TransposeVec{Vector: v} }

// At implements mat.Matrix.
func (v *Vector) At(i, j int) float64 {
	if j != 0 {
		panic(mat.ErrColAccess)
	}
	return v.AtVec(i)
}

// AtVec returns cell i.
func (v *Vector) AtVec(i int) float64 {
	if low, high := v.cells.span(v.slice(i, i+1)); low < high {
		return v.cells.values[low]
	}
	return 0
}

// SetVec sets cell i.
func (v *Vector) SetVec(i int, x float64) {
	low, high := v.cells.span(v.slice(i, i+1))
	if x == 0 {
		v.cells.replace(low, high, nil, nil)
		return
	}
	v.cells.replace(low, high, []uint32{uint32(v.start + i)}, []float64{x})
}

// Assign sets every cell to that of w.
func (v *Vector) Assign(w mat.Vector) {
	v.mustMatch(w)
	source := VectorOf(w).cells
	for k := range source.indices {
		source.indices[k] += uint32(v.start)
	}
	low, high := v.cells.span(v.window)
	v.cells.replace(low, high, source.indices, source.values)
}

func (v *Vector) mustMatch(w mat.Vector) {
	if v.length != w.Len() {
		panic(mat.ErrShape)
	}
}

// All yields the cells that are not zero, by rising index.
func (v *Vector) All() iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		indices, values := v.stored()
		for k, x := range values {
			if x != 0 && !yield(int(indices[k])-v.start, x) {
				return
			}
		}
	}
}

// DoNonZero implements mat.NonZeroDoer.
func (v *Vector) DoNonZero(f func(i, j int, x float64)) {
	for i, x := range v.All() {
		f(i, 0, x)
	}
}

// NonZeros returns the number of cells that are not zero.
func (v *Vector) NonZeros() (n int) {
	for range v.All() {
		n++
	}
	return n
}

// Slice returns a view of the cells from i up to k.
func (v *Vector) Slice(i, k int) *Vector { return &Vector{v.cells, v.slice(i, k)} }

// SharesCells reports whether a change to v can show in w.
func (v *Vector) SharesCells(w *Vector) bool { return v.cells == w.cells && v.overlaps(w.window) }

// Clone returns a copy that shares nothing.
func (v *Vector) Clone() *Vector { return VectorOf(v) }

// Like returns a vector of as many zeros.
func (v *Vector) Like() *Vector { return NewVector(v.length) }

// Dense returns a dense copy.
func (v *Vector) Dense() *mat.VecDense {
	if v.length == 0 {
		return new(mat.VecDense)
	}
	dense := make([]float64, v.length)
	v.AddScaledTo(dense, 1)
	return mat.NewVecDense(v.length, dense)
}
