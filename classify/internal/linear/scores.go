package linear

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
)

// A Scorer gives each row x the scores intercept + Weights·(x − Centre).
type Scorer struct {
	// Centre is subtracted from the dense features, so that an offset costs no precision.
	Centre []float64
	// Weights has a row for the intercept and then one for each feature. A row has Stride values: one for each score, and padding.
	Weights []float64
	Stride  int
}

// NewScorer returns the scorer of some weights, which are given score after score, each starting with its intercept.
func NewScorer(centre, weights []float64, features int) Scorer {
	return newScorerIn(new([]float64), centre, weights, 1+features)
}

func newScorerIn(buffer *[]float64, centre, byScore []float64, perScore int) Scorer {
	scores := len(byScore) / perScore
	s := Scorer{Centre: centre, Stride: strideFor(scores)}
	s.Weights = kernel.Resize(buffer, perScore*s.Stride)
	clear(s.Weights)
	kernel.Transpose(kernel.Dense(s.Weights, perScore, s.Stride).Part(0, 0, perScore, scores), kernel.Dense(byScore, scores, perScore))
	return s
}

// strideFor returns the width of a table of so many scores that suits the kernels.
func strideFor(scores int) int {
	if scores == 1 {
		return 1
	}
	return kernel.Padded(scores)
}

// perScore returns the number of weights of one score, with its intercept.
func (s *Scorer) perScore() int { return len(s.Weights) / s.Stride }

// parts views a table with the shape of Weights.
func (s *Scorer) parts(table []float64) (intercept []float64, dense, all kernel.Matrix[float64]) {
	all = kernel.Dense(table[s.Stride:], len(table)/s.Stride-1, s.Stride)
	return table[:s.Stride], all.Part(0, 0, len(s.Centre), s.Stride), all
}

// copyColumns copies the columns of a table with the shape of Weights, from the first on, to a vector that holds one after another.
func (s *Scorer) copyColumns(vector, table []float64, first int) {
	n := s.perScore()
	kernel.Transpose(kernel.Dense(vector, len(vector)/n, n), kernel.Dense(table, n, s.Stride).Part(0, first, n, len(vector)/n))
}

// Score calls visit with the scores of a block's rows, a few rows at a time. Those begin at row start of the block.
func (s *Scorer) Score(t *mr.Task, rows *learn.Rows, visit func(start int, scores kernel.Matrix[float64])) {
	c, buffer := mr.Scratch[chunk](t), mr.Scratch[[]float64](t)
	c.each(rows, s.Centre, func() {
		scores := kernel.Dense(kernel.Resize(buffer, c.dense.Rows*s.Stride), c.dense.Rows, s.Stride)
		s.score(scores, c)
		visit(c.start, scores)
	})
}

// A chunk is a few rows of a block: so few that they stay in the processor's cache.
type chunk struct {
	rows  *learn.Rows
	start int
	// dense holds their dense features, centred.
	dense kernel.Matrix[float64]
	// These are buffers.
	centred, ones, weighted []float64
}

// each makes c each chunk of a block in turn, and calls visit.
func (c *chunk) each(rows *learn.Rows, centre []float64, visit func()) {
	width := len(centre)
	chunkRows := 128
	if width > 256 {
		chunkRows = 64
	}
	if len(c.ones) == 0 {
		c.ones = slices.Repeat([]float64{1}, max(width, chunkRows))
	}
	needsCentring := slices.ContainsFunc(centre, func(x float64) bool { return x != 0 })
	c.rows = rows
	for c.start = 0; c.start < rows.Len; c.start += chunkRows {
		n := min(chunkRows, rows.Len-c.start)
		c.dense = kernel.Dense(rows.Numbers[c.start*width:], n, width)
		if needsCentring {
			kernel.Standardise(kernel.Resize(&c.centred, n*width), c.dense.Data, centre, c.ones[:width])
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

func (s *Scorer) score(scores kernel.Matrix[float64], c *chunk) {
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

// addTransposed is the transpose of score: it adds to a table each row's features times its factors.
// Given a buffer for their squares, the features are squared first.
func (s *Scorer) addTransposed(table []float64, factors kernel.Matrix[float64], c *chunk, squares *[]float64) {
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
