package cluster

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/sparse"
	"github.com/quarry/quarry/table"
)

// A Space is the columns that a model learnt from, and how they were scaled.
type Space struct {
	// Columns is empty if the table was sparse and its columns had no names.
	Columns []string        `json:"columns,omitempty"`
	Width   int             `json:"width"`
	Scaling moments.Scaling `json:"scaling,omitzero"`
}

func (s *source) space() Space { return Space{s.columns, s.d, s.scaling} }

func (s *Space) isValid() bool {
	return s.Width > 0 && s.Scaling.Fits(s.Width) && (len(s.Columns) == 0 || len(s.Columns) == s.Width)
}

// A Model gives each row the nearest of some centres.
type Model struct {
	Space
	Distance Distance `json:"distance"`
	// Values holds the scaled centres, row after row. If they are sparse, Indices holds the
	// column of each value and Ends where each centre ends.
	Values  model.Floats `json:"values"`
	Indices []uint32     `json:"indices,omitempty"`
	Ends    []uint32     `json:"ends,omitempty"`
}

func (s *source) model(centres points, distance Distance) Model {
	if cells := centres.sparse; s.isSparse {
		return Model{s.space(), distance, cells.Values, cells.Columns, cells.Ends}
	}
	return Model{Space: s.space(), Distance: distance, Values: centres.dense}
}

func (m *Model) points() points {
	if len(m.Ends) == 0 {
		return densePoints(m.Values, m.Width)
	}
	return points{shape: shape{m.Width, true}, n: len(m.Ends), sparse: table.SparseRows{Ends: m.Ends, Columns: m.Indices, Values: m.Values}}
}

// K returns the number of centres.
func (m *Model) K() int { return m.points().n }

// Centres returns the centres in the table's units, or nil if they are sparse.
func (m *Model) Centres() [][]float64 { return inUnits(m.Scaling, m.points().dense, m.Width) }

// SparseCentres returns the centres in the table's units if they are sparse, and otherwise nil.
func (m *Model) SparseCentres() *sparse.RowMatrix {
	if len(m.Ends) == 0 {
		return nil
	}
	cells := rescaled(new([]float64), m.points().sparse, m.Scaling.Factor, func(x, factor float64) float64 { return x / factor })
	return sparse.WrapRows(m.Width, cells.Ends, cells.Columns, cells.Values)
}

// Validate implements model.Validator.
func (m *Model) Validate() error {
	fits := m.isValid() && m.Distance.isKnown()
	if len(m.Ends) == 0 {
		fits = fits && len(m.Values) > 0 && len(m.Values)%m.Width == 0
	} else {
		fits = fits && slices.IsSorted(m.Ends) && int(m.Ends[len(m.Ends)-1]) == len(m.Values) && len(m.Indices) == len(m.Values)
	}
	if !fits {
		return errors.New("its centres do not fit its columns")
	}
	return nil
}

// Predict gives each row's cluster, after its original columns if it has any.
// The cluster of a row with a missing value is missing.
func (m *Model) Predict(data table.Data) (table.Result, error) {
	if len(m.Ends) > 0 && !data.Sparse {
		return table.Result{}, errors.New("the model is of sparse rows, and the data is dense")
	}
	return m.result(data, nearestCentres.Apply(data.Blocks, predicting[Model]{*m, shape{data.Width, data.Sparse}}))
}

type predicting[M any] struct {
	model M
	shape shape
}

func (s *Space) result(data table.Data, batches mr.Dataset[table.Batch]) (table.Result, error) {
	if !data.Sparse && data.Width != s.Width {
		return table.Result{}, fmt.Errorf("the model has %d columns and the data has %d", s.Width, data.Width)
	}
	return table.Result{Fields: append(slices.Clone(data.Original), table.Field{Name: "cluster", Kind: table.Int}), Batches: batches}, nil
}

var nearestCentres = mr.Define("cluster.predict", func(p predicting[Model], blocks mr.Flow[table.Block]) mr.Flow[table.Batch] {
	m := &p.model
	if len(m.Ends) == 0 {
		return m.labelDense(blocks, p.shape, m.Distance.labeller(m.Values, m.Width))
	}
	f := newFinder(m.points())
	return labelBlocks(blocks, func(column *table.Column, b *table.Block, r *labelling) {
		rows := p.shape.of(b)
		rows.sparse = rescaled(&r.scaled, rows.sparse, m.Scaling.Factor, times)
		labels, distances := f.nearest(&rows, &r.room)
		column.Ints = appendLabels(column.Ints, labels)
		for _, distance := range distances {
			column.Missing = append(column.Missing, math.IsNaN(distance))
		}
	})
})

// labelDense labels rows of any shape with a model that is dense.
func (s *Space) labelDense(blocks mr.Flow[table.Block], from shape, label labeller) mr.Flow[table.Batch] {
	return labelBlocks(blocks, func(column *table.Column, b *table.Block, r *labelling) {
		for rows := range denseRows(from.of(b), s.Width, &r.spread) {
			column.Ints = label(column.Ints, s.Scaling.Apply(&r.scaled, rows), r)
			for row := range slices.Chunk(rows, s.Width) {
				column.Missing = append(column.Missing, floats.HasNaN(row))
			}
		}
	})
}

func labelBlocks(blocks mr.Flow[table.Block], fill func(*table.Column, *table.Block, *labelling)) mr.Flow[table.Batch] {
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []table.Block, out *mr.Out[table.Batch]) error {
		column := mr.Scratch[table.Column](t)
		for i := range blocks {
			column.Ints, column.Missing = column.Ints[:0], column.Missing[:0]
			fill(column, &blocks[i], mr.Scratch[labelling](t))
			out.Emit(blocks[i].Extend(*column))
		}
		return nil
	})
}
