package cluster

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/cluster/internal/geometry"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/metric"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/sparse"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/table/column"
)

// A Space is the columns that a model learnt from, and how they were scaled.
type Space struct {
	// Columns is empty if the table was sparse and its columns had no names.
	Columns []string        `json:"columns,omitempty"`
	Width   int             `json:"width"`
	Scaling moments.Scaling `json:"scaling,omitzero"`
	// Schema says how the columns were read, and ColumnMeans fill the numbers that new rows lack.
	Schema      column.Schema `json:"schema,omitempty"`
	ColumnMeans model.Floats  `json:"column_means,omitempty"`
}

func (s *source) space() Space { return Space{s.columns, s.Width, s.scaling, s.schema, s.means} }

func (s *Space) isValid() bool {
	return s.Width > 0 && s.Scaling.Fits(s.Width) && (len(s.Columns) == 0 || len(s.Columns) == s.Width)
}

// A Model gives each row the nearest of some centres.
type Model struct {
	Space
	Distance metric.Distance `json:"distance"`
	// Values holds the scaled centres, row after row. If they are sparse, Indices holds the
	// column of each value and Ends where each centre ends.
	Values  model.Floats `json:"values"`
	Indices []uint32     `json:"indices,omitempty"`
	Ends    []uint32     `json:"ends,omitempty"`
}

func (s *source) model(centres geometry.Points, distance metric.Distance) Model {
	if s.IsSparse {
		return Model{s.space(), distance, centres.Sparse.Values, centres.Sparse.Columns, centres.Sparse.Ends}
	}
	return Model{Space: s.space(), Distance: distance, Values: centres.Dense}
}

func (m *Model) points() geometry.Points {
	if len(m.Ends) == 0 {
		return geometry.FromDense(m.Values, m.Width)
	}
	return geometry.Points{
		Shape:  geometry.Shape{Width: m.Width, IsSparse: true},
		Len:    len(m.Ends),
		Sparse: table.SparseRows{Ends: m.Ends, Columns: m.Indices, Values: m.Values},
	}
}

// K returns the number of centres.
func (m *Model) K() int { return m.points().Len }

// Centres returns the centres in the table's units, or nil if they are sparse.
func (m *Model) Centres() [][]float64 { return unscaled(m.Scaling, m.points().Dense, m.Width) }

// SparseCentres returns the centres in the table's units if they are sparse, and otherwise nil.
func (m *Model) SparseCentres() *sparse.RowMatrix {
	if len(m.Ends) == 0 {
		return nil
	}
	values := slices.Clone(m.Values)
	for i, column := range m.Indices {
		if int(column) < len(m.Scaling.Factor) {
			values[i] /= m.Scaling.Factor[column]
		}
	}
	return sparse.WrapRows(m.Width, m.Ends, m.Indices, values)
}

// Validate implements model.Validator.
func (m *Model) Validate() error {
	fits := m.isValid() && m.Distance.Validate() == nil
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
	return m.labelled(data, nearestCentres.Apply(data.Blocks, prediction[Model]{*m, geometry.ShapeOf(data)}))
}

// prediction is the parameters of a job that applies a model to rows of some shape.
type prediction[M any] struct {
	model M
	shape geometry.Shape
}

// labelled returns the table of a prediction.
func (s *Space) labelled(data table.Data, batches mr.Dataset[table.Batch]) (table.Result, error) {
	if !data.Sparse && data.Width != s.Width {
		return table.Result{}, fmt.Errorf("the model has %d columns and the data has %d", s.Width, data.Width)
	}
	return table.Result{Fields: append(slices.Clone(data.Original), table.Field{Name: "cluster", Kind: table.Int}), Batches: batches}, nil
}

var nearestCentres = mr.Define("cluster.predict", func(p prediction[Model], blocks mr.Flow[table.Block]) mr.Flow[table.Batch] {
	centres := p.model.points()
	labeller := geometry.NewLabeller(p.model.Distance, centres)
	return p.model.labelBlocks(blocks, p.shape, centres.IsSparse, func(t *mr.Task, labels []int64, rows geometry.Points) []int64 {
		return labeller.Append(labels, rows, mr.Scratch[geometry.LabelScratch](t))
	})
})

// A labelFunc appends the cluster of each scaled row to labels.
type labelFunc func(t *mr.Task, labels []int64, rows geometry.Points) []int64

type predictScratch struct {
	column            table.Column
	densified, scaled []float64
}

// labelBlocks scales and labels rows of any shape. It first makes them dense, unless the model is sparse.
func (s *Space) labelBlocks(blocks mr.Flow[table.Block], shape geometry.Shape, modelIsSparse bool, label labelFunc) mr.Flow[table.Batch] {
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []table.Block, out *mr.Out[table.Batch]) error {
		scratch := mr.Scratch[predictScratch](t)
		column := &scratch.column
		add := func(rows geometry.Points) {
			column.Ints = label(t, column.Ints, rows)
			for i := range rows.Len {
				column.Missing = append(column.Missing, floats.HasNaN(rows.Row(i)))
			}
		}
		for i := range blocks {
			column.Ints, column.Missing = column.Ints[:0], column.Missing[:0]
			rows := geometry.FromBlock(&blocks[i], shape)
			if modelIsSparse {
				rows.Sparse = s.Scaling.ApplySparse(&scratch.scaled, rows.Sparse)
				add(rows)
			} else {
				for values := range rows.DenseRows(s.Width, &scratch.densified) {
					add(geometry.FromDense(s.Scaling.Apply(&scratch.scaled, values), s.Width))
				}
			}
			out.Emit(blocks[i].Extend(*column))
		}
		return nil
	})
}
