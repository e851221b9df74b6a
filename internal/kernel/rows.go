package kernel

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// AddScaled adds factor·x to y.
func AddScaled[T Float](y []T, factor T, x []T) {
	require(len(y) == len(x))
	typed[func(y []T, factor T, x []T)](addScaled64, addScaled32)(y, factor, x)
}

var addScaled64, addScaled32 = portable(addScaledPortable[float64]), portable(addScaledPortable[float32])

func addScaledPortable[T Float](y []T, factor T, x []T) {
	for i, value := range x[:len(y)] {
		y[i] += factor * value
	}
}

// Rotate turns each pair (x[i], y[i]) to (cosine·x + sine·y, cosine·y − sine·x).
func Rotate(x, y []float64, cosine, sine float64) {
	require(len(y) == len(x))
	rotate.get()(x, y, cosine, sine)
}

var rotate = portable(func(x, y []float64, cosine, sine float64) {
	for i, a := range x[:len(y)] {
		x[i], y[i] = cosine*a+sine*y[i], cosine*y[i]-sine*a
	}
})

// ScaleRows sets each row of dst to that of src times its factor. dst may be src.
func ScaleRows[T Float](dst, src Matrix[T], factors []T) {
	require(dst.byRows() && src.byRows() && dst.Rows == len(factors) && src.Rows == len(factors) && dst.Columns == src.Columns)
	scale := typed[func(dst, src, factors []T, columns, dstRow, srcRow int)](scaleRows64, scaleRows32)
	scale(dst.Data, src.Data, factors, src.Columns, dst.RowStep, src.RowStep)
}

var scaleRows64, scaleRows32 = portable(scaleRowsPortable[float64]), portable(scaleRowsPortable[float32])

func scaleRowsPortable[T Float](dst, src, factors []T, columns, dstRow, srcRow int) {
	for i, factor := range factors {
		for j := range columns {
			dst[i*dstRow+j] = factor * src[i*srcRow+j]
		}
	}
}

// Standardise sets each row of dst to that of src, less the centre, times the factors.
// Rows are as long as the centre. dst may be src.
func Standardise(dst, src, centre, factors []float64) {
	require(len(dst) == len(src) && len(factors) == len(centre))
	standardise.get()(dst, src, centre, factors, wholeRows(src, centre), len(centre))
}

var standardise = portable(func(dst, src, centre, factors []float64, rows, columns int) {
	for i := range rows {
		for j, c := range centre {
			dst[i*columns+j] = (src[i*columns+j] - c) * factors[j]
		}
	}
})

// AddDeviations adds up each column's differences from the centre, and their squares.
// Rows are as long as the centre.
func AddDeviations(sums, squares, rows, centre []float64) {
	require(len(sums) == len(centre) && len(squares) == len(centre))
	addDeviations.get()(sums, squares, rows, centre, wholeRows(rows, centre), len(centre))
}

var addDeviations = portable(func(sums, squares, src, centre []float64, rows, columns int) {
	for i := range rows {
		for j, c := range centre {
			deviation := src[i*columns+j] - c
			sums[j] += deviation
			squares[j] += deviation * deviation
		}
	}
})

// DropNegligible leaves out the rows whose weights are at most limit in size, if they are enough to repay
// copying the others to scratch. It overwrites the weights.
func DropNegligible(scratch, rows, weights []float64, limit float64) (kept, keptWeights []float64) {
	if 3*floats.Count(func(weight float64) bool { return math.Abs(weight) <= limit }, weights) < len(weights) {
		return rows, weights
	}
	d := len(rows) / max(1, len(weights))
	kept, keptWeights = scratch[:0], weights[:0]
	for i, weight := range weights {
		if !(math.Abs(weight) <= limit) {
			kept = append(kept, rows[i*d:][:d]...)
			keptWeights = append(keptWeights, weight)
		}
	}
	return kept, keptWeights
}

// wholeRows returns how many rows of the length of row the values hold.
func wholeRows(values, row []float64) int {
	rows := len(values) / max(1, len(row))
	require(rows*len(row) == len(values))
	return rows
}

// Normalise gives a vector unit length, unless it is zero, and returns the length that it had.
func Normalise(v []float64) float64 {
	length := math.Sqrt(floats.Dot(v, v))
	if !(length > 1e-140 && length < 1e140) {
		length = floats.Norm(v, 2) // This is slower, but cannot overflow or underflow.
	}
	for i := 0; length > 0 && i < len(v); i++ {
		v[i] /= length
	}
	return length
}
