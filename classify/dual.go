package classify

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/internal/triangular"
)

// mostFactorised is the most rows in a margin whose products are factorised. That costs their cube, but cannot fail.
const mostFactorised = 4096

// A dual is the least squares of a margin's rows X, with a penalty P. Its weights
// are P⁻¹Xᵀα, where (XP⁻¹Xᵀ + I/2)α + intercept = signs and the shares α add up to zero.
type dual struct {
	*margin
	// inverses is the diagonal of P⁻¹.
	inverses []float64
}

// least returns the intercept and the weights, or nil if they cannot be found.
func (m *margin) least(p penalty, side int) []float64 {
	d := dual{m, make([]float64, side-1)}
	for j := range d.inverses {
		d.inverses[j] = 1 / p.on(1+j)
	}
	solve := d.factorise
	if len(m.signs) > mostFactorised {
		solve = d.iterate
	}
	shares, intercept := solve()
	if shares == nil {
		return nil
	}
	least := make([]float64, side)
	least[0] = intercept
	d.combine(least[1:], shares)
	return least
}

func (d dual) denseRows() kernel.Matrix[float64] {
	return kernel.Dense(d.dense, len(d.signs), len(d.dense)/len(d.signs))
}

// combine sets weights to P⁻¹Xᵀα.
func (d dual) combine(weights, shares []float64) {
	clear(weights)
	kernel.AddVecMul(weights[:d.denseRows().Columns], shares, d.denseRows())
	for i, share := range shares {
		columns, values := d.sparse.Row(i)
		for k, j := range columns {
			weights[j] += share * values[k]
		}
	}
	floats.Mul(weights, d.inverses)
}

// multiply sets image to (XP⁻¹Xᵀ + I/2)α, by way of the weights.
func (d dual) multiply(image, weights, shares []float64) {
	d.combine(weights, shares)
	kernel.MulVec(image, d.denseRows(), weights[:d.denseRows().Columns])
	for i, share := range shares {
		sum := share / 2
		columns, values := d.sparse.Row(i)
		for k, j := range columns {
			sum += values[k] * weights[j]
		}
		image[i] += sum
	}
}

// iterate is the method of conjugate gradients, in which the intercept takes up each residual's mean.
// It gives up after some seconds' work.
func (d dual) iterate() (shares []float64, intercept float64) {
	const mostSteps, mostWork, accuracy = 10000, 10 << 30, 1e-10
	n, before := len(d.signs), 1.0
	shares, residual, weights := make([]float64, n), slices.Clone(d.signs), make([]float64, len(d.inverses))
	direction, image := make([]float64, n), make([]float64, n)
	for range min(mostSteps, mostWork/(n+len(weights)+len(d.dense)+len(d.sparse.Values))) {
		mean := floats.Sum(residual) / float64(n)
		floats.AddConst(-mean, residual)
		intercept += mean
		size := kernel.Dot(residual, residual)
		if size < accuracy*accuracy*float64(n) {
			return shares, intercept
		}
		floats.AddScaledTo(direction, residual, size/before, direction)
		d.multiply(image, weights, direction)
		length := size / kernel.Dot(direction, image)
		kernel.AddScaled(shares, length, direction)
		kernel.AddScaled(residual, -length, image)
		before = size
	}
	return nil, 0
}

func (d dual) factorise() (shares []float64, intercept float64) {
	products := d.products()
	products.Cholesky(1e-15)
	shares, ones := slices.Clone(d.signs), slices.Repeat([]float64{1}, len(d.signs))
	products.SolveNormal(shares)
	products.SolveNormal(ones)
	intercept = floats.Sum(shares) / floats.Sum(ones)
	kernel.AddScaled(shares, -intercept, ones)
	return shares, intercept
}

// products returns the upper triangle of XP⁻¹Xᵀ + I/2.
func (d dual) products() triangular.Matrix {
	n, width := len(d.signs), d.denseRows().Columns
	products, columns := triangular.New(n), kernel.Dense(make([]float64, width*n), width, n)
	kernel.Transpose(columns, d.denseRows())
	kernel.AddGram(products.View(), columns, d.inverses[:width])

	type cell struct {
		row   int
		value float64
	}
	var cells []radix.Item[cell]
	for i := range n {
		products.Row(i)[i] += 0.5
		columns, values := d.sparse.Row(i)
		for k, j := range columns {
			cells = append(cells, radix.Item[cell]{Key: uint64(j), Value: cell{i, values[k]}})
		}
	}
	radix.Sort(cells, make([]radix.Item[cell], len(cells)))
	for at, first := range cells {
		row, factor := products.Row(first.Value.row), first.Value.value*d.inverses[first.Key]
		for _, second := range cells[at:] {
			if second.Key != first.Key {
				break
			}
			row[second.Value.row] += factor * second.Value.value
		}
	}
	return products
}
