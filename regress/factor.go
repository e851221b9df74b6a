package regress

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/internal/triangular"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A factor is all that least squares needs of some rows: the R of the QR decomposition of
// the matrix whose rows are √weight·(1, terms − origin, label − origin). The origin is
// one of the rows, or their mean, so an offset costs no precision, and a constant column is exactly zero.
type factor struct {
	rows   int64
	origin []float64
	r      triangular.Matrix
}

// moveTo changes the origin. Only the first row of R sees a multiple of the column of ones.
func (f *factor) moveTo(origin []float64) {
	first := f.r.Row(0)
	for j := 1; j < len(first); j++ {
		first[j] += first[0] * (f.origin[j] - origin[j])
	}
	copy(f.origin, origin)
}

// merge adds the rows of a later factor, which it overwrites.
func (f *factor) merge(later *factor) {
	switch {
	case later.rows == 0:
	case f.rows == 0:
		*f = factor{later.rows, slices.Clone(later.origin), later.r.Clone()}
	default:
		later.moveTo(f.origin)
		f.r.Absorb(later.r.Data)
		f.rows += later.rows
	}
}

// root returns the square root of the total weight.
func (f *factor) root() float64 { return math.Abs(f.r.Data[0]) }

func (f *factor) mean(j int) float64 { return f.origin[j] + f.r.Data[j]/f.r.Data[0] }

// spread returns the length of column j about its mean.
func (f *factor) spread(j int) float64 { return floats.Norm(f.r.Column(j)[1:], 2) }

// A batchFactoriser factors rows a batch at a time, and merges the factors.
type batchFactoriser struct {
	sum, batch    factor
	rows, weights []float64
	ones          []float64
	batchValues   int
}

func (s *batchFactoriser) reset(n int) {
	s.sum = factor{}
	s.batchValues = n * max(minBatchRows.Get(), 2*n)
	if len(s.ones) != n {
		s.batch, s.ones = factor{r: triangular.New(n)}, slices.Repeat([]float64{1}, n)
	}
}

// next returns the place for the terms of a new row.
func (s *batchFactoriser) next(label float64) []float64 {
	n, start := len(s.ones), len(s.rows)
	if start >= s.batchValues {
		s.flush()
		start = 0
	}
	s.rows = slices.Grow(s.rows, n)[:start+n]
	s.rows[start], s.rows[start+n-1] = 1, label
	return s.rows[start+1 : start+n-1]
}

// weigh gives the newest row a weight. Either all rows have one, or none does.
func (s *batchFactoriser) weigh(weight float64) { s.weights = append(s.weights, math.Sqrt(weight)) }

// gramTolerance bounds the cancellation, and so the digits lost, in a factor that comes from AᵀA.
const gramTolerance = 1e-4

func (s *batchFactoriser) flush() {
	b, n := &s.batch, len(s.ones)
	a := kernel.Dense(s.rows, len(s.rows)/n, n)
	if a.Rows == 0 {
		return
	}
	heaviest := 0
	if len(s.weights) > 0 {
		heaviest = floats.MaxIdx(s.weights)
	}
	b.rows, b.origin = int64(a.Rows), append(append(b.origin[:0], 0), a.Row(heaviest)[1:]...)
	kernel.Standardise(s.rows, s.rows, b.origin, s.ones)
	if len(s.weights) > 0 {
		kernel.ScaleRows(a, a, s.weights)
	}
	if a.Rows < minGramRows.Get() || !factorGram(b.r, a) {
		clear(b.r.Data)
		b.r.Absorb(s.rows)
	}
	s.sum.merge(b)
	s.rows, s.weights = s.rows[:0], s.weights[:0]
}

// factorGram finds R from AᵀA, which is several times faster than reflections, and reports whether that was safe.
func factorGram(r triangular.Matrix, a kernel.Matrix[float64]) bool {
	clear(r.Data)
	kernel.AddGram(r.View(), a, nil)
	for _, j := range r.Cholesky(gramTolerance) {
		for i := range a.Rows {
			if a.Row(i)[j] != 0 {
				return false
			}
		}
	}
	return true
}

// MaxTerms is the most terms that a fit may have, since its time grows with their cube.
const MaxTerms = 4000

// ErrTooManyTerms is the error for more than [MaxTerms].
var ErrTooManyTerms = errors.New("too many terms for least squares")

// manyTerms is where merging the batches' factors starts to cost more than finding them.
var manyTerms = threshold.Size{Normal: 128, Tiny: 3}

// minBatchRows is the least size of a full batch, and minGramRows the fewest rows that are factored by way of AᵀA.
var (
	minBatchRows = threshold.Size{Normal: 1024, Tiny: 16}
	minGramRows  = threshold.Size{Normal: 256, Tiny: 16}
)

// factorise returns the factor of all the rows, in one pass, or in two if many terms turn out nearly dependent.
func factorise(ctx context.Context, rows mr.Dataset[learn.Rows], b basis, weighted bool) (*factor, error) {
	if b.terms() > MaxTerms {
		return nil, fmt.Errorf("%w: there would be %d, and the limit is %d", ErrTooManyTerms, b.terms(), MaxTerms)
	}
	n := float64(b.terms() + 2)
	if err := rows.Session().Fit("the factors of least squares", 8*6*n*n); err != nil {
		return nil, err
	}
	if b.terms() > manyTerms.Get() && len(b.Centre) == 0 {
		if f, err := factorSparse(ctx, rows, b.Width); err != nil || f != nil {
			return f, err
		}
	}
	if b.terms() > manyTerms.Get() && !weighted {
		m, err := moments.Of(ctx, table.Data{Blocks: termsJob.Apply(rows, b), Width: b.terms() + 1}, true)
		if f := factorMoments(&m); err != nil || f != nil {
			return f, err
		}
	}
	f, err := factorJob.Apply(rows, b).One(ctx)
	switch {
	case err != nil:
		return nil, err
	case f.rows == 0:
		return nil, learn.ErrNoRows
	case !number.IsFinite(floats.Sum(f.r.Data)):
		return nil, errors.New("the values are too large to fit")
	}
	return &f, nil
}

var termsJob = mr.Define("regress.terms", func(b basis, rows mr.Flow[learn.Rows]) mr.Flow[table.Block] {
	width := b.terms() + 1
	return mr.MapBlocks(rows, func(t *mr.Task, blocks []learn.Rows, out *mr.Out[table.Block]) error {
		s := mr.Scratch[struct{ row, features []float64 }](t)
		for _, block := range blocks {
			for i, label := range block.Values {
				b.expand(kernel.Resize(&s.row, width), block.Dense(&s.features, i, i+1, b.Width))
				s.row[width-1] = label
				out.Emit(table.Block{Len: 1, Numbers: s.row})
			}
		}
		return nil
	})
})

// factorMoments is factorGram for the covariance of the terms and the label. It returns nil if that is not safe.
func factorMoments(m *moments.Moments) *factor {
	deviations, n := m.Deviation(), float64(m.Count)
	if m.Count == 0 || moments.Units(deviations) != nil {
		return nil
	}
	d := len(deviations)
	f := &factor{m.Count, append([]float64{0}, m.Mean()...), triangular.New(1 + d)}
	f.r.Data[0] = n
	kernel.ScaleRows(f.r.View().Part(1, 1, d, d), kernel.Dense(m.Covariance(), d, d), slices.Repeat([]float64{n}, d))
	if slices.ContainsFunc(f.r.Cholesky(gramTolerance), func(j int) bool { return deviations[j-1] > 0 }) {
		return nil
	}
	floats.ScaleTo(f.r.Row(0)[1:], f.r.Data[0], m.MeanError())
	return f
}

// factorJob maps each partition to the R of its rows. Its reduce stacks two factors and takes the R of that.
var factorJob = mr.Define("regress.factor", func(b basis, rows mr.Flow[learn.Rows]) mr.Flow[factor] {
	parts := mr.MapPartitions(rows, func(t *mr.Task, in mr.In[learn.Rows], out *mr.Out[factor]) error {
		s, buffer := mr.Scratch[batchFactoriser](t), mr.Scratch[[]float64](t)
		s.reset(b.terms() + 2)
		for block := range in.Borrowed() {
			for i, label := range block.Values {
				if len(block.Weights) > 0 && block.Weights[i] == 0 {
					continue
				}
				b.expand(s.next(label), block.Dense(buffer, i, i+1, b.Width))
				if len(block.Weights) > 0 {
					s.weigh(block.Weights[i])
				}
			}
		}
		s.flush()
		out.Emit(s.sum)
		return nil
	})
	return mr.Aggregate(parts, mr.Aggregator[factor, factor]{
		// A partition has one factor, and merging it into nothing only copies it.
		Add:   func(_ *mr.Task, sum *factor, part []factor) { sum.merge(&part[0]) },
		Merge: (*factor).merge,
	})
})
