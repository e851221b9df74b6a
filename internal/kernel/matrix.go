package kernel

import "unsafe"

// A Matrix is a view of a slice: element (i, j) is Data[i*RowStep+j*ColumnStep].
type Matrix[T Float] struct {
	Data                []T
	Rows, Columns       int
	RowStep, ColumnStep int
}

// Dense views the start of data as a matrix, row after row.
func Dense[T Float](data []T, rows, columns int) Matrix[T] {
	return Matrix[T]{data[:rows*columns], rows, columns, columns, 1}
}

// T returns the transposed view.
func (m Matrix[T]) T() Matrix[T] {
	return Matrix[T]{m.Data, m.Columns, m.Rows, m.ColumnStep, m.RowStep}
}

// Part returns the view of the given size that starts at element (i, j).
func (m Matrix[T]) Part(i, j, rows, columns int) Matrix[T] {
	require(min(i, j, rows, columns) >= 0 && i+rows <= m.Rows && j+columns <= m.Columns)
	return Matrix[T]{m.Data[min(i*m.RowStep+j*m.ColumnStep, len(m.Data)):], rows, columns, m.RowStep, m.ColumnStep}
}

// Row returns row i of a view that is not transposed.
func (m Matrix[T]) Row(i int) []T { return m.Data[i*m.RowStep:][:m.Columns:m.Columns] }

// inBounds reports whether assembly may touch every element.
func (m Matrix[T]) inBounds() bool {
	return min(m.Rows, m.Columns, m.RowStep, m.ColumnStep) >= 0 &&
		(m.Rows == 0 || m.Columns == 0 || (m.Rows-1)*m.RowStep+(m.Columns-1)*m.ColumnStep < len(m.Data))
}

// byRows reports whether the view is in bounds and each row is a slice.
func (m Matrix[T]) byRows() bool { return m.inBounds() && (m.ColumnStep == 1 || m.Columns <= 1) }

const cacheLine = 64

// Resize gives a reusable buffer a length, without keeping its contents, and returns it.
// A new buffer of numbers starts on a cache line, which is where vectors load fastest.
func Resize[T any](buffer *[]T, n int) []T {
	if cap(*buffer) < n {
		size := unsafe.Sizeof(*new(T))
		memory := make([]T, n+int(cacheLine/size))
		*buffer = memory[-uintptr(unsafe.Pointer(&memory[0]))%cacheLine/size:]
	}
	*buffer = (*buffer)[:n]
	return *buffer
}

// Aligned returns a matrix of zeros whose rows each start on a cache line.
func Aligned(rows, columns int) Matrix[float64] {
	stride := Padded(columns)
	return Dense(Resize(new([]float64), rows*stride), rows, stride).Part(0, 0, rows, columns)
}

// Transpose sets dst to the transpose of src. Neither may be a transposed view.
func Transpose[T Float](dst, src Matrix[T]) {
	require(dst.byRows() && src.byRows() && dst.Rows == src.Columns && dst.Columns == src.Rows)
	transposeBlocks := typed[func(dst, src []T, rows, columns, dstRow, srcRow int)](transpose64, transpose32)
	side := 16 / int(unsafe.Sizeof(T(0)))
	rows, columns := src.Rows-src.Rows%(2*side), src.Columns-src.Columns%side
	transposeBlocks(dst.Data, src.Data, rows, columns, dst.RowStep, src.RowStep)
	// The edges that do not fill a block are left to the portable version.
	for _, edge := range [2][4]int{{rows, 0, src.Rows - rows, columns}, {0, columns, src.Rows, src.Columns - columns}} {
		i, j, m, n := edge[0], edge[1], edge[2], edge[3]
		if m > 0 && n > 0 {
			transposePortable(dst.Part(j, i, n, m).Data, src.Part(i, j, m, n).Data, m, n, dst.RowStep, src.RowStep)
		}
	}
}

var transpose64, transpose32 = portable(transposePortable[float64]), portable(transposePortable[float32])

func transposePortable[T Float](dst, src []T, rows, columns, dstRow, srcRow int) {
	for j := range columns {
		row := dst[j*dstRow:][:rows]
		for i := range row {
			row[i] = src[i*srcRow+j]
		}
	}
}
