package sparse

import (
	"slices"

	"gonum.org/v1/gonum/mat"
)

// A RowMatrix holds each of its rows as a sparse vector.
type RowMatrix struct {
	rows    []cells
	columns window
}

// NewRowMatrix returns a matrix of zeros.
func NewRowMatrix(rows, columns int) *RowMatrix {
	return &RowMatrix{make([]cells, newWindow(rows).length), newWindow(columns)}
}

// WrapRows returns the matrix whose row i has the indices and values up to ends[i], as in
// a table's sparse rows. Like [Wrap], it reads the slices in place and never writes to them.
func WrapRows(columns int, ends, indices []uint32, values []float64) *RowMatrix {
	m := NewRowMatrix(len(ends), columns)
	var start uint32
	for i, end := range ends {
		m.rows[i] = borrow(columns, indices[start:end], values[start:end])
		start = end
	}
	return m
}

// RowMatrixOf returns a sparse copy of any matrix.
func RowMatrixOf(a mat.Matrix) *RowMatrix {
	rows, columns := a.Dims()
	m := NewRowMatrix(rows, columns)
	switch a := a.(type) {
	case *RowMatrix, *ColumnMatrix:
		a.(mat.NonZeroDoer).DoNonZero(func(i, j int, x float64) { m.rows[i].push(j, x) })
	default:
		for i := range rows {
			for j := range columns {
				m.rows[i].push(j, a.At(i, j))
			}
		}
	}
	return m
}

func asRows(a mat.Matrix) *RowMatrix {
	if m, ok := a.(*RowMatrix); ok {
		return m
	}
	return RowMatrixOf(a)
}

// Dims implements mat.Matrix.
func (m *RowMatrix) Dims() (rows, columns int) { return len(m.rows), m.columns.length }

// At implements mat.Matrix.
func (m *RowMatrix) At(i, j int) float64 { return m.Row(i).AtVec(j) }

// Set implements mat.Mutable.
func (m *RowMatrix) Set(i, j int, x float64) { m.Row(i).SetVec(j, x) }

// T implements mat.Matrix.
func (m *RowMatrix) T() mat.Matrix { return m.Transpose() }

// Transpose returns a view whose columns are the rows of m.
func (m *RowMatrix) Transpose() *ColumnMatrix { return &ColumnMatrix{m} }

// Row returns a view of row i.
func (m *RowMatrix) Row(i int) *Vector {
	if i < 0 || i >= len(m.rows) {
		panic(mat.ErrRowAccess)
	}
	return &Vector{&m.rows[i], m.columns}
}

// Slice returns a view of the rows from i up to k and the columns from j up to l.
func (m *RowMatrix) Slice(i, k, j, l int) *RowMatrix {
	rows := window{length: len(m.rows)}.slice(i, k)
	return &RowMatrix{m.rows[rows.start:][:rows.length], m.columns.slice(j, l)}
}

// SharesCells reports whether a change to m can show in other.
func (m *RowMatrix) SharesCells(other *RowMatrix) bool {
	if len(m.rows) == 0 || len(other.rows) == 0 {
		return false
	}
	// Views of one matrix end their capacity at the same row, and count back from there.
	a, b := m.rows[:cap(m.rows)], other.rows[:cap(other.rows)]
	return &a[len(a)-1] == &b[len(b)-1] && m.columns.overlaps(other.columns) &&
		window{-len(a), len(m.rows)}.overlaps(window{-len(b), len(other.rows)})
}

// Assign sets every cell to that of a.
func (m *RowMatrix) Assign(a mat.Matrix) {
	m.mustMatch(a)
	source := RowMatrixOf(a)
	for i := range m.rows {
		m.AssignRow(i, source.Row(i))
	}
}

// AssignRow sets row i.
func (m *RowMatrix) AssignRow(i int, v mat.Vector) { m.Row(i).Assign(v) }

// AssignColumn sets column j.
func (m *RowMatrix) AssignColumn(j int, v mat.Vector) {
	if v.Len() != len(m.rows) {
		panic(mat.ErrShape)
	}
	source := VectorOf(v) // It may be one of the rows.
	for i := range m.rows {
		m.Set(i, j, source.AtVec(i))
	}
}

func (m *RowMatrix) mustMatch(a mat.Matrix) {
	if rows, columns := a.Dims(); rows != len(m.rows) || columns != m.columns.length {
		panic(mat.ErrShape)
	}
}

// DoNonZero implements mat.NonZeroDoer, row after row.
func (m *RowMatrix) DoNonZero(f func(i, j int, x float64)) {
	for i := range m.rows {
		for j, x := range m.Row(i).All() {
			f(i, j, x)
		}
	}
}

// NonZeros returns the number of cells that are not zero.
func (m *RowMatrix) NonZeros() (n int) {
	m.DoNonZero(func(int, int, float64) { n++ })
	return n
}

// Sum returns the sum of the cells.
func (m *RowMatrix) Sum() (sum float64) {
	m.DoNonZero(func(_, _ int, x float64) { sum += x })
	return sum
}

// Clone returns a copy that shares nothing.
func (m *RowMatrix) Clone() *RowMatrix { return RowMatrixOf(m) }

// Like returns a matrix of zeros in the same shape.
func (m *RowMatrix) Like() *RowMatrix { return NewRowMatrix(m.Dims()) }

// Dense returns a dense copy.
func (m *RowMatrix) Dense() *mat.Dense { return dense(m, m.DoNonZero) }

func dense(shape mat.Matrix, nonZeros func(func(i, j int, x float64))) *mat.Dense {
	rows, columns := shape.Dims()
	if rows == 0 || columns == 0 {
		return new(mat.Dense)
	}
	d := mat.NewDense(rows, columns, nil)
	nonZeros(d.Set)
	return d
}

// Plus returns m + a.
func (m *RowMatrix) Plus(a mat.Matrix) *RowMatrix { return m.combine(a, (*Vector).Plus) }

// Minus returns m − a.
func (m *RowMatrix) Minus(a mat.Matrix) *RowMatrix { return m.combine(a, (*Vector).Minus) }

// Scale returns alpha × m.
func (m *RowMatrix) Scale(alpha float64) *RowMatrix {
	return m.mapRows(func(i int) *Vector { return m.Row(i).Scale(alpha) })
}

// Divide returns m / divisor.
func (m *RowMatrix) Divide(divisor float64) *RowMatrix {
	return m.mapRows(func(i int) *Vector { return m.Row(i).Divide(divisor) })
}

func (m *RowMatrix) combine(a mat.Matrix, f func(*Vector, mat.Vector) *Vector) *RowMatrix {
	m.mustMatch(a)
	other := asRows(a)
	return m.mapRows(func(i int) *Vector { return f(m.Row(i), other.Row(i)) })
}

func (m *RowMatrix) mapRows(newRow func(i int) *Vector) *RowMatrix {
	mapped := m.Like()
	for i := range mapped.rows {
		mapped.rows[i] = *newRow(i).cells
	}
	return mapped
}

// Times returns the matrix product m × a. Each of its rows is summed from the rows of a
// in one dense buffer, so the time follows the products that are not zero.
func (m *RowMatrix) Times(a mat.Matrix) *RowMatrix {
	inner, columns := a.Dims()
	if inner != m.columns.length {
		panic(mat.ErrShape)
	}
	other := asRows(a)
	result := NewRowMatrix(len(m.rows), columns)
	sums := make([]float64, columns)
	var touched []int
	for i := range m.rows {
		for k, x := range m.Row(i).All() {
			for j, y := range other.Row(k).All() {
				if sums[j] == 0 {
					touched = append(touched, j)
				}
				sums[j] += x * y
			}
		}
		slices.Sort(touched)
		for _, j := range touched {
			result.rows[i].push(j, sums[j])
			sums[j] = 0
		}
		touched = touched[:0]
	}
	return result
}

// MulVecTo sets dst to m × x, or to mᵀ × x if trans is set. An empty dst is given the length it needs.
func (m *RowMatrix) MulVecTo(dst *mat.VecDense, trans bool, x mat.Vector) {
	rows, columns := m.Dims()
	if trans {
		rows, columns = columns, rows
	}
	if x.Len() != columns || !dst.IsEmpty() && dst.Len() != rows {
		panic(mat.ErrShape)
	}
	if rows == 0 {
		return
	}
	sums := make([]float64, rows) // Dst may be x.
	m.DoNonZero(func(i, j int, cell float64) {
		if trans {
			i, j = j, i
		}
		sums[i] += cell * x.AtVec(j)
	})
	if dst.IsEmpty() {
		dst.ReuseAsVec(rows)
	}
	dst.CopyVec(mat.NewVecDense(rows, sums))
}
