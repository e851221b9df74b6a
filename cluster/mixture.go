package cluster

import (
	"errors"
	"slices"

	"github.com/quarry/quarry/cluster/internal/geometry"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A Covariance is the form of a mixture's covariance matrices.
type Covariance string

// The forms of covariance.
const (
	Full     Covariance = "full"
	Diagonal Covariance = "diagonal"
)

// values returns how many numbers hold one matrix of d columns.
func (c Covariance) values(d int) int {
	if c == Diagonal {
		return d
	}
	return d * d
}

// A Mixture is a weighted sum of Gaussians.
type Mixture struct {
	Space
	Covariance Covariance   `json:"covariance"`
	Weights    model.Floats `json:"weights"`
	// Means and Covariances hold those of each component in turn, for scaled rows.
	// A covariance is a matrix, row after row, or just its diagonal.
	Means       model.Floats `json:"means"`
	Covariances model.Floats `json:"covariances"`
}

// Centres returns the means in the table's units.
func (m *Mixture) Centres() [][]float64 { return unscaled(m.Scaling, m.Means, m.Width) }

func (m *Mixture) mean(c int) []float64 { return m.Means[c*m.Width:][:m.Width] }

func (m *Mixture) covariance(c int) []float64 {
	size := m.Covariance.values(m.Width)
	return m.Covariances[c*size:][:size]
}

// Validate implements model.Validator.
func (m *Mixture) Validate() error {
	k := len(m.Weights)
	if !m.isValid() || k == 0 || m.Covariance != Full && m.Covariance != Diagonal ||
		m.Width > len(m.Means) || len(m.Means) != k*m.Width || len(m.Covariances) != k*m.Covariance.values(m.Width) {
		return errors.New("its components do not fit its columns")
	}
	_, err := newDensity(m)
	return err
}

// Predict gives each row's likeliest component as its cluster, after its original columns
// if it has any. The cluster of a row with a missing value is missing.
func (m *Mixture) Predict(data table.Data) (table.Result, error) {
	return m.labelled(data, likeliest.Apply(data.Blocks, prediction[Mixture]{*m, geometry.ShapeOf(data)}))
}

var likeliest = mr.Define("gmm.predict", func(p prediction[Mixture], blocks mr.Flow[table.Block]) mr.Flow[table.Batch] {
	f, err := newDensity(&p.model)
	if err != nil {
		return mr.Fail[table.Batch](err)
	}
	return p.model.labelBlocks(blocks, p.shape, false, func(t *mr.Task, labels []int64, rows geometry.Points) []int64 {
		for batch := range slices.Chunk(rows.Dense, f.batchRows()*f.Width) {
			labels = appendFirstGreatest(labels, f.logDensities(batch, mr.Scratch[densityScratch](t)))
		}
		return labels
	})
})

// appendFirstGreatest appends, for each column, the first row that holds its greatest value. It overwrites the first row.
func appendFirstGreatest(labels []int64, logs kernel.Matrix[float64]) []int64 {
	labels = append(labels, make([]int64, logs.Columns)...)
	added := labels[len(labels)-logs.Columns:]
	greatest := logs.Row(0)
	for c := 1; c < logs.Rows; c++ {
		for i, x := range logs.Row(c) {
			if x > greatest[i] {
				greatest[i], added[i] = x, int64(c)
			}
		}
	}
	return labels
}
