package decompose

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/decompose/internal/linalg"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/internal/triangular"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// columnStats say how a table's columns vary, over n.
type columnStats struct {
	names           moments.Names
	rows            float64
	mean, deviation []float64
	// covariance is that of the columns times their units, if they have any. A wide table has none.
	covariance matrix
	units      []float64
}

// measureColumns takes one pass, and a second if the covariance must be taken in other units.
func measureColumns(ctx context.Context, data table.Data, withCovariance bool) (columnStats, error) {
	if withCovariance {
		data = dense(data)
	}
	m, err := moments.Of(ctx, data, withCovariance)
	s := columnStats{names: data.Numbers, rows: float64(m.Count), mean: m.Mean(), deviation: m.Deviation()}
	if err != nil {
		return s, err
	}
	if err := s.check(); err != nil || !withCovariance {
		return s, err
	}
	s.units = moments.Units(s.deviation)
	if s.units != nil {
		if m, err = moments.Of(ctx, moments.Multiplying(s.units).Data(data), true); err != nil {
			return s, err
		}
	}
	s.covariance = kernel.Dense(m.Covariance(), data.Width, data.Width)
	return s, nil
}

func (s columnStats) check() error {
	switch {
	case s.rows < 2:
		return errors.New("at least 2 complete rows are needed")
	case slices.Max(s.deviation) == 0:
		return errors.New("all the rows are the same, so there are no components")
	}
	return moments.CheckWidest(s.deviation, s.names.Of)
}

// checkEachColumn is for a method that divides each column by its own deviation.
func (s columnStats) checkEachColumn() error { return moments.Check(s.deviation, s.names.Of) }

// factors returns what each column is multiplied by: the inverse of its deviation, or else one unit for all.
func (s columnStats) factors(scale bool) []float64 {
	if scale {
		return moments.Standardising(s.mean, s.deviation).Factor
	}
	return slices.Repeat([]float64{moments.Unit(slices.Max(s.deviation))}, len(s.mean))
}

// scaled returns the covariance of the columns once multiplied by factors.
func (s columnStats) scaled(factors []float64) matrix {
	if s.units != nil {
		factors = floats.DivTo(make([]float64, len(factors)), factors, s.units)
	}
	c := linalg.ScaleColumns(s.covariance, factors)
	kernel.ScaleRows(c, c, factors)
	return c
}

// correlations standardises the columns in their units, where even the narrowest can be divided by its deviation.
func (s columnStats) correlations() matrix {
	if s.units != nil {
		s.deviation = floats.MulTo(make([]float64, len(s.units)), s.deviation, s.units)
		s.mean = floats.MulTo(make([]float64, len(s.units)), s.mean, s.units)
		s.units = nil
	}
	return s.scaled(s.factors(true))
}

// rankTolerance is the share of its own variance that a column must keep, after
// the others have explained what they can, to count as independent of them.
const rankTolerance = 1e-9

// rank counts the independent columns by their correlations, so units do not matter.
func (s columnStats) rank() int {
	correlations := s.correlations()
	d := correlations.Rows
	// Where no column comes near to depending on earlier ones, the slower search for pivots is not needed.
	dropped := triangular.Matrix{N: d, Data: slices.Clone(correlations.Data)}.Cholesky(1e-4)
	if !slices.ContainsFunc(dropped, func(j int) bool { return s.deviation[j] > 0 }) {
		return d - len(dropped)
	}
	return linalg.PivotedCholesky(correlations, rankTolerance).Rows
}

// dense returns a table whose rows have all their zeros.
func dense(data table.Data) table.Data {
	if data.Sparse {
		data.Blocks = fillZeros.Apply(data.Blocks, data.Width)
		data.Sparse = false
	}
	return data
}

// filledRows is the most sparse rows that are made dense at once.
var filledRows = threshold.Size{Normal: 256, Tiny: 7}

var fillZeros = mr.Define("decompose.dense", func(width int, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
	rows := filledRows.Get()
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []table.Block, out *mr.Out[table.Block]) error {
		for _, b := range blocks {
			for start := 0; start < b.Len; start += rows {
				filled := table.Block{Len: min(rows, b.Len-start)}
				filled.Numbers = kernel.Resize(mr.Scratch[[]float64](t), filled.Len*width)
				b.Sparse.Fill(filled.Numbers, start, width)
				out.Emit(filled)
			}
		}
		return nil
	})
})
