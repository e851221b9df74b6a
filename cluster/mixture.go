package cluster

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/number"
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
func (m *Mixture) Centres() [][]float64 { return inUnits(m.Scaling, m.Means, m.Width) }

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
	return m.result(data, likeliest.Apply(data.Blocks, predicting[Mixture]{*m, shape{data.Width, data.Sparse}}))
}

var likeliest = mr.Define("gmm.predict", func(p predicting[Mixture], blocks mr.Flow[table.Block]) mr.Flow[table.Batch] {
	f, err := newDensity(&p.model)
	if err != nil {
		return mr.Fail[table.Batch](err)
	}
	return p.model.label(blocks, p.shape, false, func(labels []int64, rows points, r *labelling) []int64 {
		for some := range slices.Chunk(rows.dense, densityRows*f.Width) {
			labels = appendFirstGreatest(labels, f.logs(some, &r.densityRoom))
		}
		return labels
	})
})

// appendFirstGreatest appends, for each column, the first row that holds its greatest value. It overwrites the first row.
func appendFirstGreatest(labels []int64, logs kernel.Matrix[float64]) []int64 {
	labels = append(labels, make([]int64, logs.Columns)...)
	added, greatest := labels[len(labels)-logs.Columns:], logs.Row(0)
	for c := 1; c < logs.Rows; c++ {
		for i, x := range logs.Row(c) {
			if x > greatest[i] {
				greatest[i], added[i] = x, int64(c)
			}
		}
	}
	return labels
}

// A density is a mixture made ready to be evaluated.
type density struct {
	*Mixture
	// whitening holds what gives each component's centred rows unit variance: a matrix, or a factor for each column.
	whitening [][]float64
	// peaks holds the logarithm of each component's weighted density at its mean.
	peaks []float64
	ones  []float64
}

func newDensity(m *Mixture) (*density, error) {
	d := m.Width
	f := &density{Mixture: m, ones: slices.Repeat([]float64{1}, max(d, len(m.Weights), densityRows))}
	for c, weight := range m.Weights {
		w, step, ok := slices.Clone(m.covariance(c)), 1, true
		if m.Covariance == Diagonal {
			for j, variance := range w {
				w[j] = 1 / math.Sqrt(variance)
			}
		} else if step, ok = d+1, cholesky(w, d); ok {
			ok = lapack64.Trtri(blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: d, Stride: d, Data: w})
		}
		peak := math.Log(weight) - float64(d)/2*math.Log(2*math.Pi)
		for j := range d {
			peak += math.Log(w[j*step])
		}
		if !ok || !number.IsFinite(peak) {
			return nil, errors.New("a component's weight or covariance is not positive")
		}
		f.whitening, f.peaks = append(f.whitening, append(kernel.Resize(new([]float64), len(w))[:0], w...)), append(f.peaks, peak)
	}
	return f, nil
}

// cholesky replaces a symmetric matrix with its upper triangular factor, if it is positive definite.
func cholesky(a []float64, d int) bool {
	for i := range d {
		clear(a[i*d:][:i])
	}
	_, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: d, Stride: d, Data: a})
	return ok
}

// densityRows is how many rows are evaluated at once, so that they stay in the nearest cache.
const densityRows = 128

type densityRoom struct{ centred, white, lengths, logs []float64 }

// logs returns, on loan, a row for each component with the logarithm of its weighted density at each of the rows.
func (f *density) logs(rows []float64, r *densityRoom) kernel.Matrix[float64] {
	n, d, k := len(rows)/f.Width, f.Width, len(f.Weights)
	logs := kernel.Dense(kernel.Resize(&r.logs, k*n), k, n)
	centred, white, lengths := kernel.Resize(&r.centred, n*d), kernel.Resize(&r.white, n*d), kernel.Resize(&r.lengths, n)
	clear(logs.Data)
	for c, w := range f.whitening {
		if f.Covariance == Diagonal {
			kernel.Standardise(white, rows, f.mean(c), w)
		} else {
			kernel.Standardise(centred, rows, f.mean(c), f.ones[:d])
			kernel.Mul(kernel.Dense(white, n, d), kernel.Dense(centred, n, d), kernel.Dense(w, d, d))
		}
		kernel.SquaredLengths(lengths, white, d)
		kernel.AddScaled(logs.Row(c), f.peaks[c], f.ones[:n])
		kernel.AddScaled(logs.Row(c), -0.5, lengths)
	}
	return logs
}
