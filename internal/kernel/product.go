package kernel

import (
	"slices"
	"unsafe"

	"gonum.org/v1/gonum/floats"
)

// The sizes of the blocks in which a product is taken, so that a block of b stays in the first-level cache.
const (
	productDepth  = 128
	productRows   = 256
	packedWidth   = 64
	narrowProduct = 16
)

// Mul sets c to a·b. Either factor may be a transposed view; a transposed b costs a copy,
// so [Transpose] one that is used often. It is fastest when c's rows fill whole vectors:
// for a narrow c with many rows, compute its transpose. c must not overlap a or b.
func Mul[T Float](c, a, b Matrix[T]) { multiply(c, a, b, false) }

// AddMul adds a·b to c, as [Mul] computes it.
func AddMul[T Float](c, a, b Matrix[T]) { multiply(c, a, b, true) }

func multiply[T Float](c, a, b Matrix[T], add bool) {
	require(c.byRows() && a.inBounds() && b.inBounds() && c.Rows == a.Rows && c.Columns == b.Columns && a.Columns == b.Rows)
	if c.Rows == 0 || c.Columns == 0 {
		return
	}
	product := typed[func(c, a, b []T, rows, columns, depth, cRow, aRow, aColumn, bRow int, add bool)](product64, product32)
	width, step := c.Columns, productDepth
	if c.Columns <= narrowProduct && a.byRows() && b.byRows() {
		step *= 8 // Reading a is then what takes the time, and memory serves long runs best.
	}
	var packed []T
	if !b.byRows() {
		width = packedWidth
		packed = panels[T]().Get(productDepth * packedWidth)
		defer panels[T]().Put(packed)
	}
	for k := 0; k == 0 || k < a.Columns; k += step {
		depth := min(step, a.Columns-k)
		for j := 0; j < c.Columns; j += width {
			panel := b.Part(k, j, depth, min(width, c.Columns-j))
			if packed != nil {
				copied := Dense(packed, depth, panel.Columns)
				Transpose(copied, panel.T())
				panel = copied
			}
			for i := 0; i < c.Rows; i += productRows {
				rows := min(productRows, c.Rows-i)
				product(c.Data[i*c.RowStep+j:], a.Part(i, k, rows, depth).Data, panel.Data,
					rows, panel.Columns, depth, c.RowStep, a.RowStep, a.ColumnStep, panel.RowStep, add || k > 0)
			}
		}
	}
}

var product64, product32 = portable(productPortable[float64]), portable(productPortable[float32])

func productPortable[T Float](c, a, b []T, rows, columns, depth, cRow, aRow, aColumn, bRow int, add bool) {
	for i := range rows {
		row := c[i*cRow:][:columns]
		if !add {
			clear(row)
		}
		k := 0
		for ; k+4 <= depth; k += 4 {
			f := a[i*aRow+k*aColumn:]
			f0, f1, f2, f3 := f[0], f[aColumn], f[2*aColumn], f[3*aColumn]
			b0, b1, b2, b3 := b[k*bRow:][:columns], b[(k+1)*bRow:][:columns], b[(k+2)*bRow:][:columns], b[(k+3)*bRow:][:columns]
			for j := range row {
				row[j] += f0*b0[j] + f1*b1[j] + f2*b2[j] + f3*b3[j]
			}
		}
		for ; k < depth; k++ {
			addScaledPortable(row, a[i*aRow+k*aColumn], b[k*bRow:][:columns])
		}
	}
}

// AddGram adds xᵀ·diag(weights)·x to the upper triangle of g, and leaves what is below
// the diagonal undefined until [Mirror]. Without weights, each is 1.
func AddGram[T Float](g, x Matrix[T], weights []T) {
	require(x.byRows() && g.Rows == x.Columns && g.Columns == x.Columns && (weights == nil || len(weights) == x.Rows))
	const bandHeight = 8
	if x.Columns > 4*gramPanel[T]() {
		addWideGram(g, x, weights)
		return
	}
	d, step, padded := x.Columns, productDepth, roundUp(x.Columns, 16)
	var scaled []T
	if weights != nil {
		scaled = panels[T]().Get(step * padded)
		defer panels[T]().Put(scaled)
	}
	if d > 16 {
		step /= 2 // Each band of g reads the rows again, so they must stay in the first-level cache.
	}
	for k := 0; k < x.Rows; k += step {
		rows := min(step, x.Rows-k)
		left := x.Part(k, 0, rows, d)
		right := left
		if weights != nil {
			right = Dense(scaled, rows, padded).Part(0, 0, rows, d)
			ScaleRows(right, left, weights[k:k+rows])
		}
		for i := 0; i < d; i += bandHeight {
			height := min(bandHeight, d-i)
			AddMul(g.Part(i, i, height, d-i), left.Part(0, i, rows, height).T(), right.Part(0, i, rows, d-i))
		}
	}
}

// gramPanel is three of the widest vectors, whose tile of sums fills the registers.
func gramPanel[T Float]() int { return 3 * cacheLine / int(unsafe.Sizeof(T(0))) }

// addWideGram first packs the rows into panels of a few columns, any two of which fit the first-level cache.
func addWideGram[T Float](g, x Matrix[T], weights []T) {
	d, width := x.Columns, gramPanel[T]()
	size := productDepth * width
	packed := panels[T]().Get(size * (roundUp(d, width)/width + 1))
	ones := slices.Repeat([]T{1}, productDepth)
	defer panels[T]().Put(packed)
	for k := 0; k < x.Rows; k += productDepth {
		depth := min(productDepth, x.Rows-k)
		panel := func(j int) Matrix[T] {
			return Dense(packed[(1+j/width)*size:], depth, width).Part(0, 0, depth, min(width, d-j))
		}
		for j := 0; j < d; j += width {
			right := panel(j)
			ScaleRows(right, x.Part(k, j, depth, right.Columns), ones[:depth])
			if weights != nil {
				right.Data = packed
				ScaleRows(right, panel(j), weights[k:k+depth])
			}
			for i := 0; i <= j; i += width {
				AddMul(g.Part(i, j, min(width, d-i), right.Columns), panel(i).T(), right)
			}
		}
	}
}

// Mirror copies the upper triangle of a square matrix to the lower.
func Mirror[T Float](g Matrix[T]) {
	for i := range g.Rows {
		for j := range i {
			g.Row(i)[j] = g.Row(j)[i]
		}
	}
}

// MulVec sets y to a·x. The matrix may be a transposed view.
func MulVec[T Float](y []T, a Matrix[T], x []T) {
	require(len(y) == a.Rows && len(x) == a.Columns)
	if !a.byRows() || len(x) == 0 {
		Mul(Dense(y, 1, len(y)), Dense(x, 1, len(x)), a.T())
		return
	}
	typed[func(y, a, x []T, aRow int)](rowDots64, rowDots32)(y, a.Data, x, a.RowStep)
}

// Dot returns the product of two vectors.
func Dot(x, y []float64) float64 {
	require(len(x) == len(y))
	return vectorDot.get()(x, y)
}

var vectorDot = portable(floats.Dot)

// AddVecMul adds xᵀ·a to y: the rows of a, each times its x.
func AddVecMul[T Float](y, x []T, a Matrix[T]) { AddMul(Dense(y, 1, len(y)), Dense(x, 1, len(x)), a) }

var rowDots64, rowDots32 = portable(rowDotsPortable[float64]), portable(rowDotsPortable[float32])

func rowDotsPortable[T Float](y, a, x []T, aRow int) {
	for i := range y {
		var sum T
		for j, value := range a[i*aRow:][:len(x)] {
			sum += value * x[j]
		}
		y[i] = sum
	}
}
