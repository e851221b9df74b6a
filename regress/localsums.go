package regress

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/internal/triangular"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
)

// This file makes local fits from their normal equations, which is fast. Every query's normal equations are weighted
// sums of the same products of a row's values, so all of them are one matrix product.

// maxPassValues bounds the sums of one pass, and so how many queries share it.
var maxPassValues = threshold.Size{Normal: 1 << 20, Tiny: 128}

const (
	// A tile of weights stays in the nearest cache.
	tileRows, tileQueries = 128, 32
	// leastWeight is that of one row 8 bandwidths away. A query with less in all is far from the data.
	leastWeight = 1.27e-14
	// sumsTolerance bounds the cancellation in sums that are about the centre of all rows, not about the query.
	sumsTolerance = 1e-5
)

// products returns the size of the upper triangle of the products of (1, kept features, label), less the label's square.
func (f *frame) products() int {
	n := len(f.Kept) + 2
	return n*(n+1)/2 - 1
}

// terms appends 1 and the kept features of a centred point.
func (f *frame) terms(to, centred []float64) []float64 {
	to = append(to, 1)
	for _, j := range f.Kept {
		to = append(to, centred[j])
	}
	return to
}

type sumsPlan struct {
	frame
	// Exponents has a column for each query, whose product with (x, ‖x‖², 1) is the logarithm of row x's weight.
	Exponents []float64
}

// fitByNormalEquations answers the queries whose normal equations lose few digits.
func (m *Local) fitByNormalEquations(ctx context.Context, queries []query) error {
	width, products := len(m.frame.Centre), m.frame.products()
	centred, r := make([]float64, width), triangular.New(len(m.frame.Kept)+2)
	for batch := range slices.Chunk(queries, max(tileQueries, maxPassValues.Get()/max(products, width+2))) {
		// Padding keeps the rows of a tile on whole cache lines, and an odd number of those keeps them in different cache sets.
		columns := kernel.Padded(len(batch)) | 8
		exponents := make([]float64, (width+2)*columns)
		for k, q := range batch {
			precision := 1 / (q.Bandwidth * q.Bandwidth)
			for j, x := range floats.SubTo(centred, q.Point, m.frame.Centre) {
				exponents[j*columns+k] = x * precision
			}
			exponents[width*columns+k], exponents[(width+1)*columns+k] = -precision/2, -precision/2*floats.Dot(centred, centred)
		}
		sums, err := sumsJob.Apply(m.training.Rows, sumsPlan{m.frame, exponents}).One(ctx)
		if err != nil {
			return err
		}
		for k := range batch {
			at := k
			for i := range r.N - 1 {
				for j := i; j < r.N; j++ {
					r.Row(i)[j], at = sums[at], at+columns
				}
			}
			m.solveSums(&batch[k], r, centred)
		}
	}
	return nil
}

// solveSums answers a query from its normal equations, if they are sound. It overwrites them.
func (m *Local) solveSums(q *query, r triangular.Matrix, centred []float64) {
	label := r.N - 1
	r.Row(label)[label] = 0 // So the label's column is always dropped, and last.
	floats.SubTo(centred, q.Point, m.frame.Centre)
	cancels := floats.Dot(centred, centred)*sumsTolerance > 100*q.Bandwidth*q.Bandwidth
	if cancels || !(r.Data[0] >= leastWeight) || r.Cholesky(sumsTolerance)[0] != label {
		return
	}
	terms := m.frame.terms(nil, centred)
	r.SolveTransposed(terms)
	q.answered, q.answer, q.leverage = true, m.frame.Level+floats.Dot(terms, r.Column(label)[:label]), floats.Dot(terms, terms)
}

// A tile holds what some rows bring to the sums.
type tile struct{ features, points, terms, products, weights []float64 }

var sumsJob = mr.Define("lwlr.sums", func(p sumsPlan, rows mr.Flow[learn.Rows]) mr.Flow[[]float64] {
	depth, products := len(p.Centre)+2, p.products()
	queries := len(p.Exponents) / depth
	return mr.Aggregate(rows, mr.Aggregator[learn.Rows, []float64]{
		Zero: func() []float64 { return kernel.Resize(new([]float64), products*queries) },
		Add: func(t *mr.Task, sums *[]float64, blocks []learn.Rows) {
			w := mr.Scratch[tile](t)
			for b := range blocks {
				for start := 0; start < blocks[b].Len && t.Context().Err() == nil; start += tileRows {
					n := min(tileRows, blocks[b].Len-start)
					w.fill(&p.frame, &blocks[b], start, n)
					for k := 0; k < queries; k += tileQueries {
						some := min(tileQueries, queries-k)
						weights := kernel.Dense(kernel.Resize(&w.weights, n*some), n, some)
						kernel.Mul(weights, kernel.Dense(w.points, n, depth), kernel.Dense(p.Exponents, depth, queries).Part(0, k, depth, some))
						kernel.Exp(w.weights, w.weights)
						kernel.AddMul(kernel.Dense(*sums, products, queries).Part(0, k, products, some), kernel.Dense(w.products, n, products).T(), weights)
					}
				}
			}
			t.Fail(context.Cause(t.Context()))
		},
		Merge: func(sums, later *[]float64) { kernel.AddScaled(*sums, 1, *later) },
	})
})

// fill takes n rows of a block.
func (w *tile) fill(f *frame, block *learn.Rows, start, n int) {
	width := len(f.Centre)
	features, points := block.Dense(&w.features, start, start+n, width), kernel.Dense(kernel.Resize(&w.points, n*(width+2)), n, width+2)
	w.products = w.products[:0]
	for i := range n {
		point := points.Row(i)
		centred := floats.SubTo(point[:width], features[i*width:][:width], f.Centre)
		point[width], point[width+1] = floats.Dot(centred, centred), 1
		w.terms = append(f.terms(w.terms[:0], centred), block.Values[start+i]-f.Level)
		for j, a := range w.terms[:len(w.terms)-1] {
			a *= block.Weight(start + i)
			for _, b := range w.terms[j:] {
				w.products = append(w.products, a*b)
			}
		}
	}
}
