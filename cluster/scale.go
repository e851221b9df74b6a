package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

func (s *source) data() table.Data {
	return table.Data{Blocks: s.blocks, Width: s.d, Sparse: s.isSparse}
}

func (s *source) measureColumns(ctx context.Context, scale bool) error {
	if s.n == 0 {
		return errors.New("there are no complete rows to cluster")
	}
	if s.isSparse && !scale {
		largest, err := largestCell.Apply(s.blocks, mr.None{}).One(ctx)
		s.widest, s.size = int(largest.column), largest.size
		return err
	}
	m, err := moments.Of(ctx, s.data(), false)
	if err != nil {
		return err
	}
	if s.size = 1; !s.isSparse {
		s.deviation = m.Deviation()
		s.widest, s.size = floats.MaxIdx(s.deviation), slices.Max(s.deviation)
	}
	if !scale {
		return moments.CheckWidest(s.deviation, s.columns.Of)
	}
	if err := moments.Check(m.Deviation(), s.columns.Of); err != nil {
		return err
	}
	standard := moments.Standardising(m.Mean(), m.Deviation())
	if s.isSparse {
		clear(standard.Centre) // Centring would fill in the zeros, and changes no distance but the cosine.
	}
	return s.rescale(ctx, standard)
}

// A cell is the magnitude of a sparse value, with its column.
type cell struct {
	column uint32
	size   float64
}

func (c *cell) raiseTo(other *cell) {
	if other.size > c.size {
		*c = *other
	}
}

var largestCell = mr.Define("cluster.largest", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[cell] {
	return mr.Aggregate(blocks, mr.Aggregator[table.Block, cell]{
		Add: func(_ *mr.Task, largest *cell, blocks []table.Block) {
			for _, b := range blocks {
				for i, x := range b.Sparse.Values {
					largest.raiseTo(&cell{b.Sparse.Columns[i], math.Abs(x)})
				}
			}
		},
		Merge: (*cell).raiseTo,
	})
})

// rescale gives a scaling to rows that have none.
func (s *source) rescale(ctx context.Context, scaling moments.Scaling) error {
	s.scaling, s.blocks = scaling, scaling.Data(s.data()).Blocks
	if !s.isSparse {
		floats.Mul(s.deviation, scaling.Factor)
		s.size = slices.Max(s.deviation)
		return nil
	}
	// A factor for every column is too much to send with each pass.
	scaled, err := s.blocks.Cache(ctx)
	if err == nil {
		s.cached.Release()
		s.cached, s.blocks, s.size = scaled, scaled.Dataset, 1
	}
	return err
}

// shareUnit multiplies all columns alike, if their squares would overflow or underflow, and returns the factor.
func (s *source) shareUnit(ctx context.Context) (float64, error) {
	unit := moments.Unit(s.size)
	if unit == 1 {
		return 1, nil
	}
	if err := s.session.Fit("a scale for each column", 64*float64(s.d)); err != nil {
		return 0, err
	}
	return unit, s.rescale(ctx, moments.Multiplying(slices.Repeat([]float64{unit}, s.d)))
}

// ownUnits is shareUnit for a method that also squares each dense column by itself. It returns each one's factor.
func (s *source) ownUnits(ctx context.Context) ([]float64, error) {
	if moments.Units(s.deviation) == nil {
		return nil, nil
	}
	units, shared := make([]float64, s.d), moments.Unit(s.size)
	for j, deviation := range s.deviation {
		if units[j] = shared; deviation*shared == 0 || !moments.IsOrdinary(deviation*shared) {
			units[j] = moments.Unit(deviation)
		}
	}
	return units, s.rescale(ctx, moments.Multiplying(units))
}

// checkSquares refuses rows whose sum of squared distances float64 cannot hold.
func (s *source) checkSquares() error {
	switch {
	case !number.IsFinite(s.totalSquares()) || !number.IsFinite(s.size*s.size):
		return fmt.Errorf("column %s: %w", s.columns.Of(s.widest), errTooLarge)
	case s.size > 0 && s.size < 1e-145:
		return fmt.Errorf("column %s: %w", s.columns.Of(s.widest), errTooSmall)
	}
	return nil
}

func (s *source) totalSquares() float64 { return floats.Dot(s.deviation, s.deviation) * float64(s.n) }

// dominant returns the name of a column that holds over 95% of the variance of several, or "".
func (s *source) dominant() string {
	varying := floats.Count(func(deviation float64) bool { return deviation > 0 }, s.deviation)
	if varying < 2 || s.size <= math.Sqrt(0.95)*floats.Norm(s.deviation, 2) {
		return ""
	}
	return s.columns.Of(floats.MaxIdx(s.deviation))
}
