package classify

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
)

// A scorer gives each row some linear scores.
type scorer struct {
	// Centre is taken from the dense features, so that an offset costs no precision.
	Centre []float64
	// Weights has a row for the intercept and then one for each feature, of Stride values.
	Weights []float64
	Stride  int
}

// strideFor returns the width of a table of so many scores that suits the kernels.
func strideFor(scores int) int {
	if scores == 1 {
		return 1
	}
	return kernel.Padded(scores)
}

// parts views a table with the shape of Weights.
func (s *scorer) parts(table []float64) (intercept []float64, dense, all kernel.Matrix[float64]) {
	all = kernel.Dense(table[s.Stride:], len(table)/s.Stride-1, s.Stride)
	return table[:s.Stride], all.Part(0, 0, len(s.Centre), s.Stride), all
}

// A chunk is a few rows of a block, which stay in the nearest caches.
type chunk struct {
	rows  *learn.Rows
	start int
	// dense holds their dense features, centred.
	dense               kernel.Matrix[float64]
	centred, ones, kept []float64
}

// each visits the chunks of a block.
func (c *chunk) each(rows *learn.Rows, centre []float64, visit func()) {
	d, chunkRows := len(centre), 128
	if d > 256 {
		chunkRows = 64
	}
	if len(c.ones) == 0 {
		c.ones = slices.Repeat([]float64{1}, max(d, chunkRows))
	}
	moved := slices.ContainsFunc(centre, func(x float64) bool { return x != 0 })
	for c.rows, c.start = rows, 0; c.start < rows.Len; c.start += chunkRows {
		n := min(chunkRows, rows.Len-c.start)
		if c.dense = kernel.Dense(rows.Numbers[c.start*d:], n, d); moved {
			kernel.Standardise(kernel.Resize(&c.centred, n*d), c.dense.Data, centre, c.ones[:d])
			c.dense.Data = c.centred
		}
		visit()
	}
}

// eachSparse visits the sparse features of each row, if the block has any.
func (c *chunk) eachSparse(visit func(i int, columns []uint32, values []float64)) {
	for i := 0; i < c.dense.Rows && len(c.rows.Sparse.Columns) > 0; i++ {
		columns, values := c.rows.Sparse.Row(c.start + i)
		visit(i, columns, values)
	}
}

func (s *scorer) score(scores kernel.Matrix[float64], c *chunk) {
	intercept, dense, all := s.parts(s.Weights)
	if s.Stride == 1 {
		kernel.MulVec(scores.Data, c.dense, dense.Data[:dense.Rows])
		floats.AddConst(intercept[0], scores.Data)
		c.eachSparse(func(i int, columns []uint32, values []float64) {
			for k, j := range columns {
				scores.Data[i] += values[k] * all.Data[j]
			}
		})
		return
	}
	for i := range scores.Rows {
		copy(scores.Row(i), intercept)
	}
	kernel.AddMul(scores, c.dense, dense)
	c.eachSparse(func(i int, columns []uint32, values []float64) {
		kernel.AddGathered(scores.Row(i), all, columns, values)
	})
}

// spread is the transpose of score: it adds to a table each row's features times its factors.
// With squares, which is room for them, the features are squared first.
func (s *scorer) spread(table []float64, factors kernel.Matrix[float64], c *chunk, squares *[]float64) {
	squared := func(x []float64) []float64 {
		if squares == nil {
			return x
		}
		return floats.MulTo(kernel.Resize(squares, len(x)), x, x)
	}
	intercept, dense, all := s.parts(table)
	x := kernel.Dense(squared(c.dense.Data), c.dense.Rows, c.dense.Columns)
	if s.Stride == 1 {
		intercept[0] += floats.Sum(factors.Data)
		kernel.AddVecMul(dense.Data[:dense.Rows], factors.Data, x)
		c.eachSparse(func(i int, columns []uint32, values []float64) {
			for k, value := range squared(values) {
				all.Data[columns[k]] += value * factors.Data[i]
			}
		})
		return
	}
	kernel.AddVecMul(intercept, c.ones[:factors.Rows], factors)
	kernel.AddMul(dense, x.T(), factors)
	c.eachSparse(func(i int, columns []uint32, values []float64) {
		kernel.Scatter(all, columns, squared(values), factors.Row(i))
	})
}

// A probe asks for the loss of all rows at some weights, with its derivatives.
type probe struct {
	scorer
	Loss Loss
	// Targets holds the class that each score speaks for.
	Targets   []int32
	Curvature curvature
	// Margins, unless it is empty, holds for each score the most values that the rows in its margin may have to be fetched.
	Margins []int
}

// A reading is the answer to a probe, in summation form.
type reading struct {
	// losses has one sum for each score, or for the softmax just its first.
	losses []float64
	// gradient has the shape of the weights. Bends holds two such tables for a diagonal, and otherwise square blocks.
	gradient, bends []float64
	margins         []margin
	// values counts the features that the rows hold.
	values int
}

func (p *probe) zero() reading {
	return reading{make([]float64, len(p.Targets)), kernel.PooledZeros(len(p.Weights)), make([]float64, p.bendsSize()), make([]margin, len(p.Margins)), 0}
}

func (p *probe) isSoftmax() bool { return p.Loss == LogLoss && len(p.Targets) > 1 }

// A prober adds rows to a reading, with one goroutine's buffers.
type prober struct {
	chunk
	batch
	buffers          [3][]float64
	squares, weights []float64
}

func (w *prober) add(sum *reading, p *probe, blocks []learn.Rows) {
	for b := range blocks {
		sum.values += len(blocks[b].Numbers) + len(blocks[b].Sparse.Values)
		w.each(&blocks[b], p.Centre, func() {
			n := w.dense.Rows
			for i, m := range []*kernel.Matrix[float64]{&w.slopes, &w.bends, &w.chances} {
				*m = kernel.Dense(kernel.Resize(&w.buffers[i], n*p.Stride), n, p.Stride)
			}
			w.classes, w.targets = blocks[b].Classes[w.start:][:n], p.Targets
			clear(w.bends.Data)
			p.score(w.slopes, &w.chunk)
			switch {
			case p.Loss == SquaredHinge:
				w.squaredHinge(sum.losses)
			case p.isSoftmax():
				w.softmax(sum.losses)
			default:
				w.logistic(sum.losses)
			}
			p.spread(sum.gradient, w.slopes, &w.chunk, nil)
			w.addCurvature(sum.bends, p)
			for k, most := range p.Margins {
				sum.margins[k].add(w, k, most)
			}
		})
	}
}

var probeJob = mr.Define("linear.gradient", func(p probe, rows mr.Flow[learn.Rows]) mr.Flow[reading] {
	return mr.Aggregate(rows, mr.Aggregator[learn.Rows, reading]{
		Zero: p.zero,
		Add:  func(t *mr.Task, sum *reading, blocks []learn.Rows) { mr.Scratch[prober](t).add(sum, &p, blocks) },
		Merge: func(sum, later *reading) {
			sum.values += later.values
			kernel.AddScaled(sum.losses, 1, later.losses)
			kernel.AddScaled(sum.gradient, 1, later.gradient)
			kernel.ReturnToPool(later.gradient)
			kernel.AddScaled(sum.bends, 1, later.bends)
			for k, most := range p.Margins {
				sum.margins[k].merge(&later.margins[k], most)
			}
		},
	})
})
