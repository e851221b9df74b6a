package classify

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/internal/triangular"
	"github.com/quarry/quarry/table"
)

// The limits on the rows that a pass fetches from inside the margins.
const (
	mostMarginRows   = 4096
	mostMarginValues = 16 << 20
)

// A margin holds the rows on which the squared hinge of one score is not zero, unless they are too many.
// They are all that its Hessian has, so Newton's step costs the cube of their number, however many the features.
type margin struct {
	tooMany bool
	signs   []float64
	// dense holds centred features.
	dense  []float64
	sparse table.SparseRows
}

func (m *margin) isWhole() bool { return !m.tooMany && len(m.signs) > 0 }

// limit drops the rows once they are too many.
func (m *margin) limit(mostValues int) {
	if m.tooMany || len(m.signs) > mostMarginRows || len(m.dense)+len(m.sparse.Values) >= mostValues {
		*m = margin{tooMany: true}
	}
}

// add takes the rows of the prober's chunk that are in the margin of score k.
func (m *margin) add(w *prober, k, mostValues int) {
	for i := 0; i < len(w.classes) && !m.tooMany; i++ {
		if w.bends.Row(i)[k] > 0 {
			m.signs, m.dense = append(m.signs, sign(w.classes[i], w.targets[k])), append(m.dense, w.dense.Row(i)...)
			m.sparse.AppendRow(&w.rows.Sparse, w.start+i)
		}
	}
	m.limit(mostValues)
}

func (m *margin) merge(later *margin, mostValues int) {
	m.tooMany, m.signs, m.dense = m.tooMany || later.tooMany, append(m.signs, later.signs...), append(m.dense, later.dense...)
	for i := range later.signs {
		m.sparse.AppendRow(&later.sparse, i)
	}
	m.limit(mostValues)
}

// hessian finds the least of the penalty P plus the squared errors of just these rows X. Its weights
// are P⁻¹Xᵀα, where (XP⁻¹Xᵀ + I/2)α + intercept = signs and the α add up to zero.
func (m *margin) hessian(p penalty, side int) *hessian {
	n := len(m.signs)
	products := m.products(p)
	products.Cholesky(1e-15)
	shares, ones := slices.Clone(m.signs), slices.Repeat([]float64{1}, n)
	products.SolveNormal(shares)
	products.SolveNormal(ones)
	least := make([]float64, side)
	least[0] = floats.Sum(shares) / floats.Sum(ones)
	kernel.AddScaled(shares, -least[0], ones)
	weights, d := least[1:], len(m.dense)/n
	kernel.AddVecMul(weights[:d], shares, kernel.Dense(m.dense, n, d))
	for i, share := range shares {
		columns, values := m.sparse.Row(i)
		for k, j := range columns {
			weights[j] += share * values[k]
		}
	}
	for j := range weights {
		weights[j] /= p.on(1 + j)
	}
	return &hessian{exact: true, least: least}
}

// products returns the upper triangle of XP⁻¹Xᵀ + I/2.
func (m *margin) products(p penalty) triangular.Matrix {
	n := len(m.signs)
	products, d := triangular.New(n), len(m.dense)/n
	columns, inverses := kernel.Dense(make([]float64, d*n), d, n), make([]float64, d)
	for j := range inverses {
		inverses[j] = 1 / p.on(1+j)
	}
	kernel.Transpose(columns, kernel.Dense(m.dense, n, d))
	kernel.AddGram(products.View(), columns, inverses)

	type cell struct {
		row   int
		value float64
	}
	var cells []radix.Item[cell]
	for i := range n {
		products.Row(i)[i] += 0.5
		columns, values := m.sparse.Row(i)
		for k, j := range columns {
			cells = append(cells, radix.Item[cell]{Key: uint64(j), Value: cell{i, values[k]}})
		}
	}
	radix.Sort(cells, make([]radix.Item[cell], len(cells)))
	for at, first := range cells {
		row, factor := products.Row(first.Value.row), first.Value.value/p.on(1+int(first.Key))
		for _, second := range cells[at:] {
			if second.Key != first.Key {
				break
			}
			row[second.Value.row] += factor * second.Value.value
		}
	}
	return products
}
