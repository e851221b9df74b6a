// Package moments adds up the means, deviations and covariances of columns. Sums are
// centred, so that a large offset costs no precision, and merge in any grouping.
package moments

import (
	"context"
	"math"
	"slices"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/reblock"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// Moments describe some rows. The zero value describes none.
type Moments struct {
	Count int64
	// The mean is origin + offset, which holds more of its digits than one float can.
	origin, offset []float64
	// squares holds each column's sum of squared deviations from its mean.
	squares []Squares
	// products, if kept, holds the same for each pair of columns, in its upper triangle.
	// They can be trusted only for columns whose deviation passes [IsOrdinary].
	products []float64
}

// Options say which moments are kept.
type Options struct {
	Width int
	// Covariance keeps the co-moments as well, at a cost that grows with the square of Width.
	Covariance bool
}

// Of returns the moments of a table, in one pass. A sparse one has no covariance.
func Of(ctx context.Context, data table.Data, covariance bool) (Moments, error) {
	if data.Sparse {
		return ofSparse(ctx, data)
	}
	if covariance {
		if err := data.Session().Fit("the covariance matrix", 8*float64(data.Width)*float64(data.Width)); err != nil {
			return Moments{}, err
		}
	}
	return job.Apply(data.Blocks, Options{data.Width, covariance}).One(ctx)
}

var job = mr.Define("moments", func(o Options, blocks mr.Flow[table.Block]) mr.Flow[Moments] {
	if o.Covariance {
		blocks = JoinBlocks(blocks, o.Width)
	}
	return mr.Aggregate(blocks, mr.Aggregator[table.Block, Moments]{
		Add: func(t *mr.Task, sum *Moments, blocks []table.Block) {
			for i := range blocks {
				sum.Add(blocks[i].Numbers, o, mr.Scratch[Scratch](t))
			}
		},
		Merge: (*Moments).Merge,
	})
})

// Blocks of more than joinedWidth columns are joined until they have joinedRows.
var (
	joinedWidth = threshold.Size{Normal: 128, Tiny: 2}
	joinedRows  = threshold.Size{Normal: 256, Tiny: 24}
)

// JoinBlocks joins a partition's blocks if they are wide. Each block costs a walk over the
// whole covariance matrix, and a wide one has too few rows to repay that.
func JoinBlocks(blocks mr.Flow[table.Block], width int) mr.Flow[table.Block] {
	if width <= joinedWidth.Get() {
		return blocks
	}
	return reblock.Join(blocks, joinedRows.Get())
}

// Scratch holds the buffers that [Moments.Add] needs. The zero value is ready.
type Scratch struct {
	block                                  Moments
	centred, ones, squares, factors, zeros []float64
}

// Add adds rows of o.Width values each.
func (m *Moments) Add(rows []float64, o Options, s *Scratch) {
	if len(rows) == 0 {
		return
	}
	d := o.Width
	b := &s.block
	b.Count = int64(len(rows) / d)
	n := float64(b.Count)
	// The first round finds the mean roughly, and the second measures from there.
	copy(kernel.Resize(&b.origin, d), rows)
	clear(kernel.Resize(&b.offset, d))
	for range 2 {
		kernel.AddScaled(b.origin, 1/n, b.offset)
		clear(b.offset)
		clear(kernel.Resize(&s.squares, d))
		kernel.AddDeviations(b.offset, s.squares, rows, b.origin)
	}
	s.finishBlock(rows)
	if m.Count == 0 {
		*m = Moments{origin: slices.Clone(b.origin), offset: make([]float64, d), squares: make([]Squares, d)}
		if o.Covariance {
			m.products = kernel.PooledZeros(d * d)
		}
	}
	if o.Covariance {
		if len(s.ones) != d {
			s.ones = slices.Repeat([]float64{1}, d)
		}
		kernel.Standardise(kernel.Resize(&s.centred, len(rows)), rows, b.origin, s.ones)
		kernel.AddGram(kernel.Dense(m.products, d, d), kernel.Dense(s.centred, int(b.Count), d), nil)
		for j, offset := range b.offset {
			if math.Abs(offset) > 1e-9*b.squares[j].Root(n) { // Only under a large offset is the origin so far from the mean.
				m.addOuter(-n, b.offset)
				break
			}
		}
	}
	m.mergeMeans(b)
}

// finishBlock turns the block's sums about its origin into its moments. Columns whose squares may
// have overflowed or underflowed are measured again, shifted by a power of two.
func (s *Scratch) finishBlock(rows []float64) {
	b := &s.block
	d := len(s.squares)
	measureAgain := false
	kernel.Resize(&b.squares, d)
	kernel.Resize(&s.factors, d)
	for j, squares := range s.squares {
		b.squares[j].exponent, s.factors[j] = 0, 1
		switch {
		case squares > 1e200:
			b.squares[j].exponent, s.factors[j] = 600, 0x1p-600
			measureAgain = true
		case squares < 1e-200 && math.Abs(b.origin[j]) < 1e-80:
			b.squares[j].exponent, s.factors[j] = -600, 0x1p600
			measureAgain = true
		}
	}
	if measureAgain {
		clear(s.squares)
		clear(kernel.Resize(&s.zeros, 2*d))
		kernel.Standardise(kernel.Resize(&s.centred, len(rows)), rows, b.origin, s.factors)
		kernel.AddDeviations(s.zeros[d:], s.squares, s.centred, s.zeros[:d])
	}
	for j, sum := range b.offset {
		b.offset[j] = sum / float64(b.Count)
		b.squares[j].sum = max(0, s.squares[j]-(sum*s.factors[j])*(b.offset[j]*s.factors[j]))
	}
}

// Merge adds the moments of other rows, which must not be used again.
func (m *Moments) Merge(other *Moments) {
	switch {
	case other.Count == 0:
	case m.Count == 0:
		*m = *other
	default:
		kernel.AddScaled(m.products, 1, other.products)
		m.mergeMeans(other)
		kernel.ReturnToPool(other.products)
	}
}

// mergeMeans merges all but the other's products, by the update of Chan, Golub and LeVeque.
func (m *Moments) mergeMeans(other *Moments) {
	share := float64(other.Count) / float64(m.Count+other.Count)
	weight := float64(m.Count) * share
	gap := other.offset // The difference of the means takes its place.
	for j := range gap {
		gap[j] = (other.origin[j] - m.origin[j]) + (other.offset[j] - m.offset[j])
		m.offset[j] += share * gap[j]
		m.squares[j].Merge(other.squares[j])
		m.squares[j].Add(weight, gap[j])
	}
	m.addOuter(weight, gap)
	m.Count += other.Count
}

// addOuter adds weight·vvᵀ to the products, if they are kept.
func (m *Moments) addOuter(weight float64, v []float64) {
	d := len(v)
	if len(m.products) > 0 {
		for i, x := range v {
			kernel.AddScaled(m.products[i*d+i:(i+1)*d], weight*x, v[i:])
		}
	}
}

// Mean returns each column's mean.
func (m *Moments) Mean() []float64 {
	mean := slices.Clone(m.origin)
	kernel.AddScaled(mean, 1, m.offset)
	return mean
}

// MeanError returns what rounding has taken from each value of [Moments.Mean].
func (m *Moments) MeanError() []float64 {
	lost := m.Mean()
	for j, mean := range lost {
		lost[j] = (m.origin[j] - mean) + m.offset[j]
	}
	return lost
}

// Deviation returns each column's standard deviation over n. That of a constant column is exactly zero.
func (m *Moments) Deviation() []float64 {
	deviation := make([]float64, len(m.squares))
	for j, squares := range m.squares {
		deviation[j] = squares.Root(float64(m.Count))
	}
	return deviation
}

// Squares returns column j's sum of squared deviations.
func (m *Moments) Squares(j int) Squares { return m.squares[j] }

// Covariance returns the covariance matrix over n, row after row, if it was kept.
func (m *Moments) Covariance() []float64 {
	covariance := make([]float64, len(m.products))
	for i, sum := range m.products {
		covariance[i] = sum / float64(m.Count)
	}
	if len(covariance) > 0 {
		d := len(m.origin)
		kernel.Mirror(kernel.Dense(covariance, d, d))
	}
	return covariance
}
