package kernel

// The products of a sparse vector, given as rows and values, with a dense table.
// The table's columns must be a number that Padded returns.

// Padded returns the least number of columns, from n up, that fills whole vectors at every level.
func Padded(n int) int { return (n + 7) &^ 7 }

// GatherDots sets dots[i] to the product of x with the table's row rows[i].
func GatherDots(dots []float64, table Matrix[float64], rows []uint32, x []float64) {
	clear(dots)
	gather(addGatheredDots, x, table, rows, dots)
}

// AddGathered adds to y the table's row rows[i] times weights[i], for each i.
func AddGathered(y []float64, table Matrix[float64], rows []uint32, weights []float64) {
	gather(addGathered, y, table, rows, weights)
}

// Scatter adds x times weights[i] to the table's row rows[i], for each i.
func Scatter(table Matrix[float64], rows []uint32, weights, x []float64) {
	gather(scatter, x, table, rows, weights)
}

type gatherKernel = func(v, table []float64, stride int, rows []uint32, values []float64)

func gather(kernel *variants[gatherKernel], v []float64, table Matrix[float64], rows []uint32, values []float64) {
	var last uint32
	for _, row := range rows {
		last = max(last, row)
	}
	require(table.byRows() && len(v) == table.Columns && len(v) == Padded(len(v)) && len(values) == len(rows))
	require(len(rows) == 0 || int(last)*table.RowStep+len(v) <= len(table.Data))
	kernel.get()(v, table.Data, table.RowStep, rows, values)
}

var addGatheredDots = portable(func(x, table []float64, stride int, rows []uint32, dots []float64) {
	for i, row := range rows {
		var dot float64
		for j, value := range table[int(row)*stride:][:len(x)] {
			dot += value * x[j]
		}
		dots[i] += dot
	}
})

var addGathered = portable(func(y, table []float64, stride int, rows []uint32, weights []float64) {
	for i, row := range rows {
		addScaledPortable(y, weights[i], table[int(row)*stride:])
	}
})

var scatter = portable(func(x, table []float64, stride int, rows []uint32, weights []float64) {
	for i, row := range rows {
		addScaledPortable(table[int(row)*stride:][:len(x)], weights[i], x)
	}
})
