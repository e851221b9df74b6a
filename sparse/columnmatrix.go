package sparse

import "gonum.org/v1/gonum/mat"

// A ColumnMatrix holds each of its columns as a sparse vector.
type ColumnMatrix struct{ transposed *RowMatrix }

// NewColumnMatrix returns a matrix of zeros.
func NewColumnMatrix(rows, columns int) *ColumnMatrix { return NewRowMatrix(columns, rows).Transpose() }

// ColumnMatrixOf returns a sparse copy of any matrix.
func ColumnMatrixOf(a mat.Matrix) *ColumnMatrix { return RowMatrixOf(a.T()).Transpose() }

// Dims implements mat.Matrix.
func (m *ColumnMatrix) Dims() (rows, columns int) {
	columns, rows = m.transposed.Dims()
	return rows, columns
}

// At implements mat.Matrix.
func (m *ColumnMatrix) At(i, j int) float64 { return m.transposed.At(j, i) }

// Set implements mat.Mutable.
func (m *ColumnMatrix) Set(i, j int, x float64) { m.transposed.Set(j, i, x) }

// T implements mat.Matrix.
func (m *ColumnMatrix) T() mat.Matrix { return m.transposed }

// Transpose returns a view whose rows are the columns of m.
func (m *ColumnMatrix) Transpose() *RowMatrix { return m.transposed }

// Column returns a view of column j.
func (m *ColumnMatrix) Column(j int) *Vector { return m.transposed.Row(j) }

// Slice returns a view of the rows from i up to k and the columns from j up to l.
func (m *ColumnMatrix) Slice(i, k, j, l int) *ColumnMatrix {
	return m.transposed.Slice(j, l, i, k).Transpose()
}

// SharesCells reports whether a change to m can show in other.
func (m *ColumnMatrix) SharesCells(other *ColumnMatrix) bool {
	return m.transposed.SharesCells(other.transposed)
}

// Assign sets every cell to that of a.
func (m *ColumnMatrix) Assign(a mat.Matrix) { m.transposed.Assign(a.T()) }

// AssignRow sets row i.
func (m *ColumnMatrix) AssignRow(i int, v mat.Vector) { m.transposed.AssignColumn(i, v) }

// AssignColumn sets column j.
func (m *ColumnMatrix) AssignColumn(j int, v mat.Vector) { m.transposed.AssignRow(j, v) }

// DoNonZero implements mat.NonZeroDoer, column after column.
func (m *ColumnMatrix) DoNonZero(f func(i, j int, x float64)) {
	m.transposed.DoNonZero(func(j, i int, x float64) { f(i, j, x) })
}

// NonZeros returns the number of cells that are not zero.
func (m *ColumnMatrix) NonZeros() int { return m.transposed.NonZeros() }

// Sum returns the sum of the cells.
func (m *ColumnMatrix) Sum() float64 { return m.transposed.Sum() }

// Clone returns a copy that shares nothing.
func (m *ColumnMatrix) Clone() *ColumnMatrix { return ColumnMatrixOf(m) }

// Like returns a matrix of zeros in the same shape.
func (m *ColumnMatrix) Like() *ColumnMatrix { return NewColumnMatrix(m.Dims()) }

// Dense returns a dense copy.
func (m *ColumnMatrix) Dense() *mat.Dense { return dense(m, m.DoNonZero) }

// Plus returns m + a.
func (m *ColumnMatrix) Plus(a mat.Matrix) *ColumnMatrix { return m.transposed.Plus(a.T()).Transpose() }

// Minus returns m − a.
func (m *ColumnMatrix) Minus(a mat.Matrix) *ColumnMatrix {
	return m.transposed.Minus(a.T()).Transpose()
}

// Scale returns alpha × m.
func (m *ColumnMatrix) Scale(alpha float64) *ColumnMatrix {
	return m.transposed.Scale(alpha).Transpose()
}

// Divide returns m / divisor.
func (m *ColumnMatrix) Divide(divisor float64) *ColumnMatrix {
	return m.transposed.Divide(divisor).Transpose()
}

// Times returns the matrix product m × a.
func (m *ColumnMatrix) Times(a mat.Matrix) *ColumnMatrix {
	return asRows(a.T()).Times(m.transposed).Transpose()
}

// MulVecTo sets dst to m × x, or to mᵀ × x if trans is set. An empty dst is given the length it needs.
func (m *ColumnMatrix) MulVecTo(dst *mat.VecDense, trans bool, x mat.Vector) {
	m.transposed.MulVecTo(dst, !trans, x)
}
