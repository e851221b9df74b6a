package cocluster

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/quarry/quarry/internal/adjacency"
	"github.com/quarry/quarry/internal/kernel"
)

// Alternation from random groups mostly ends with two true groups merged. So it starts from
// an embedding in the matrix's leading singular vectors, in which lines of a kind lie together.

const (
	maxDimensions = 32
	// The embedding has converged when two more products change the mean logarithm of its leading singular values by less.
	embedTolerance = 0.01
	maxProducts    = 40
	// negligible is the share of the largest squared singular value under which a direction is only rounding.
	negligible = 1e-6
)

// points holds a row of coordinates for each line.
type points = kernel.Matrix[float32]

// dimensionsFor allows a little more than the rank of a matrix of so many blocks each way.
func dimensionsFor(groups int) int { return min(kernel.Padded(groups+2), maxDimensions) }

// embed projects the lines of each axis on the leading directions of the other, which subspace iteration finds.
func (m *matrix) embed(ctx context.Context, random *rand.Rand) (embedded [2]points, err error) {
	for a, x := range m.axes {
		embedded[a] = kernel.Dense(make([]float32, x.lines*m.dimensions), x.lines, m.dimensions)
	}
	for i := range embedded[Column].Data {
		embedded[Column].Data[i] = random.Float32() - 0.5
	}
	buffer := make([]float32, max(len(embedded[Row].Data), len(embedded[Column].Data)))
	var logScales []float64
	for n := range maxProducts {
		a := Axis(n % 2)
		from := embedded[a.other()]
		basis := kernel.Dense(buffer[:len(from.Data)], from.Rows, from.Columns)
		logScale, err := orthonormalise(basis, from, min(m.axes[Row].groups, m.axes[Column].groups))
		if err != nil {
			return embedded, err
		}
		logScales = append(logScales, logScale)
		if n > 3 && math.Abs(logScale-logScales[n-2]) < embedTolerance {
			break
		}
		err = project.Apply(ctx, m.axes[a].ones, basis.Data, func(run adjacency.Segment[float32]) {
			copy(embedded[a].Data[run.First*m.dimensions:], run.Values)
		})
		if err != nil {
			return embedded, err
		}
	}
	return embedded, nil
}

// orthonormalise sets basis to orthonormal columns that span those of p, and zeros past their
// rank. It returns the mean logarithm of the leading singular values.
func orthonormalise(basis, p points, leading int) (logScale float64, err error) {
	const chunk = 1024 // Longer sums would lose too many of a float32's digits.
	d := p.Columns
	gram := make([]float64, d*d)
	part := kernel.Dense(make([]float32, d*d), d, d)
	for start := 0; start < p.Rows; start += chunk {
		rows := p.Part(start, 0, min(chunk, p.Rows-start), d)
		kernel.Mul(part, rows.T(), rows)
		for i, product := range part.Data {
			gram[i] += float64(product)
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(d, gram), true) {
		return 0, errors.New("the search for a start did not converge; try another seed")
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	values := eigen.Values(nil)
	counted := 0
	clear(part.Data)
	for j, value := range values {
		if value > negligible*values[d-1] {
			if j >= d-leading {
				counted++
				logScale += math.Log(value) / 2
			}
			for i := range d {
				part.Row(i)[j] = float32(vectors.At(i, j) / math.Sqrt(value))
			}
		}
	}
	kernel.Mul(basis, p, part)
	return logScale / float64(counted), nil
}

// project multiplies the matrix by a basis: each line gets the sum of the points of the lines that it shares a one with.
var project = adjacency.DefineMatVec("cocluster.project", func(sums, basis []float32, dimensions int, tile *adjacency.Tile) {
	kernel.AddLinked(sums, basis, dimensions, tile.Cells, tile.Packing.Bits())
}, adjacency.MergeSums)
