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
	return table.Data{Blocks: s.Blocks, Width: s.Width, Sparse: s.IsSparse}
}

// measureColumns finds the columns' deviations, and standardises them if scale is set.
func (s *source) measureColumns(ctx context.Context, scale bool) error {
	if s.rows == 0 {
		return errors.New("there are no complete rows to cluster")
	}
	if s.IsSparse && !scale {
		largest, err := largestCell.Apply(s.Blocks, mr.None{}).One(ctx)
		s.largestColumn, s.magnitude = int(largest.column), largest.magnitude
		return err
	}
	m, err := moments.Of(ctx, s.data(), false)
	if err != nil {
		return err
	}
	s.magnitude = 1
	if !s.IsSparse {
		s.means, s.deviation = m.Mean(), m.Deviation()
		s.largestColumn, s.magnitude = floats.MaxIdx(s.deviation), slices.Max(s.deviation)
	}
	if !scale {
		return moments.CheckWidest(s.deviation, s.columns.Of)
	}
	if err := moments.Check(m.Deviation(), s.columns.Of); err != nil {
		return err
	}
	s.standardised = true
	standard := moments.Standardising(m.Mean(), m.Deviation())
	if s.IsSparse {
		clear(standard.Centre) // Centring would fill in the zeros, and changes no distance but the cosine.
	}
	return s.rescale(ctx, standard)
}

// A cell is the magnitude of a sparse value, with its column.
type cell struct {
	column    uint32
	magnitude float64
}

func (c *cell) keepLarger(other *cell) {
	if other.magnitude > c.magnitude {
		*c = *other
	}
}

var largestCell = mr.Define("cluster.largest", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[cell] {
	return mr.Aggregate(blocks, mr.Aggregator[table.Block, cell]{
		Add: func(_ *mr.Task, largest *cell, blocks []table.Block) {
			for _, b := range blocks {
				for i, x := range b.Sparse.Values {
					largest.keepLarger(&cell{b.Sparse.Columns[i], math.Abs(x)})
				}
			}
		},
		Merge: (*cell).keepLarger,
	})
})

// rescale gives a scaling to rows that have none.
func (s *source) rescale(ctx context.Context, scaling moments.Scaling) error {
	s.scaling = scaling
	s.Blocks = scaling.Data(s.data()).Blocks
	if !s.IsSparse {
		floats.Mul(s.deviation, scaling.Factor)
		s.magnitude = slices.Max(s.deviation)
		return nil
	}
	// A factor for every sparse column is too much to send with each pass, so cache the scaled rows.
	scaled, err := s.Blocks.Cache(ctx)
	if err != nil {
		return err
	}
	s.cached.Release()
	s.cached, s.Blocks = scaled, scaled.Dataset
	s.magnitude = 1
	return nil
}

// rescaleAll multiplies all columns alike, if their squares would overflow or underflow, and returns the factor.
func (s *source) rescaleAll(ctx context.Context) (float64, error) {
	unit := moments.Unit(s.magnitude)
	if unit == 1 {
		return 1, nil
	}
	if err := s.session.Fit("a scale for each column", 64*float64(s.Width)); err != nil {
		return 0, err
	}
	return unit, s.rescale(ctx, moments.Multiplying(slices.Repeat([]float64{unit}, s.Width)))
}

// rescaleEach is rescaleAll for a method that also squares each dense column by itself. It returns each one's factor.
func (s *source) rescaleEach(ctx context.Context) ([]float64, error) {
	if moments.Units(s.deviation) == nil {
		return nil, nil
	}
	units := make([]float64, s.Width)
	shared := moments.Unit(s.magnitude)
	for j, deviation := range s.deviation {
		units[j] = shared
		if deviation*shared == 0 || !moments.IsOrdinary(deviation*shared) {
			units[j] = moments.Unit(deviation)
		}
	}
	return units, s.rescale(ctx, moments.Multiplying(units))
}

// checkSquares refuses rows whose sum of squared distances float64 cannot hold.
func (s *source) checkSquares() error {
	switch {
	case !number.IsFinite(s.totalSquares()) || !number.IsFinite(s.magnitude*s.magnitude):
		return fmt.Errorf("column %s: %w", s.columns.Of(s.largestColumn), errTooLarge)
	case s.magnitude > 0 && s.magnitude < 1e-145:
		return fmt.Errorf("column %s: %w", s.columns.Of(s.largestColumn), errTooSmall)
	}
	return nil
}

func (s *source) totalSquares() float64 {
	return floats.Dot(s.deviation, s.deviation) * float64(s.rows)
}

// dominant returns the name of a column that holds over 95% of the variance of several, or "".
func (s *source) dominant() string {
	varying := floats.Count(func(deviation float64) bool { return deviation > 0 }, s.deviation)
	if varying < 2 || s.standardised || s.magnitude <= math.Sqrt(0.95)*floats.Norm(s.deviation, 2) {
		return ""
	}
	return s.columns.Of(floats.MaxIdx(s.deviation))
}
