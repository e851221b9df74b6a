package decompose

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/quarry/quarry/decompose/internal/linalg"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/table"
)

// The defaults of the options.
const (
	// DefaultWideComponents is how many components a wide table gets.
	DefaultWideComponents = 10
	DefaultIterations     = 200
	DefaultTolerance      = 1e-6
)

// A table with more columns than this is wide: its covariance matrix is not formed.
const (
	maxDenseWidth  = 1024
	maxSparseWidth = 256
)

// Options configure [PCA] and [ICA].
type Options struct {
	// K is the number of components. The default is all that there are, or 10 for a wide table.
	K int
	// Scale divides each column by its deviation over n.
	Scale bool
	// Iterations and Tolerance end ICA, and PCA on a wide table. A negative tolerance is 0.
	Iterations int
	Tolerance  float64
	// Seed decides the random choices.
	Seed uint64
}

func (o Options) withDefaults() Options {
	o.Iterations = cmp.Or(o.Iterations, DefaultIterations)
	o.Tolerance = max(cmp.Or(o.Tolerance, DefaultTolerance), 0)
	return o
}

// A PCAResult is what [PCA] found: components by falling variance.
type PCAResult struct {
	Projection
	// Loadings holds a unit vector over the scaled columns for each component. Its largest entry is positive.
	Loadings [][]float64
	// Variances are over n − 1, and Ratios are their shares of the total.
	Variances, Ratios []float64
	// Rank is the number of independent columns. For a wide table, no more than K are counted.
	Rank int
	// Iterations is the number of passes that a wide table took, and 0 for any other.
	model.FitStats
	Warnings []string
}

// PCA finds principal components: the leading eigenvectors of the covariance C = Σ (x − mean)(x − mean)ᵀ / n.
//
// It takes one pass. Each task adds up the mean and the centred products of its rows, the reduce merges
// those, and the driver solves C. A table too wide for C is cached instead, and each of a few passes
// multiplies some directions by C without forming it.
func PCA(ctx context.Context, data table.Data, options Options) (*PCAResult, error) {
	data = data.Complete()
	o := options.withDefaults()
	d := data.Width
	if d == 0 || o.K < 0 {
		return nil, fmt.Errorf("cannot find %d components of %d columns", o.K, d)
	}
	wide := (d > maxDenseWidth || data.Sparse && d > maxSparseWidth) && o.K <= d/8
	if wide {
		o.K = cmp.Or(o.K, DefaultWideComponents)
		if err := data.Session().Fit("the search for components", 8*float64(d)*3*float64(linalg.KrylovRows(o.K, d))); err != nil {
			return nil, err
		}
		cached, err := data.Blocks.Cache(ctx)
		if err != nil {
			return nil, err
		}
		defer cached.Release()
		data.Blocks = cached.Dataset
	}
	s, err := measureColumns(ctx, data, !wide)
	if err == nil && o.Scale {
		err = s.checkEachColumn()
	}
	if err != nil {
		return nil, err
	}
	result := &PCAResult{FitStats: model.FitStats{Converged: true}}
	factors := s.factors(o.Scale)
	if !o.Scale {
		widest := slices.Max(s.deviation)
		if widest < 1e-150 || widest > 1e150 {
			return nil, fmt.Errorf("column %s: a deviation of %.3g has a variance that float64 cannot hold; scale the columns, %s",
				s.names.Of(slices.Index(s.deviation, widest)), widest, moments.ScaleOption)
		}
		factors = slices.Repeat([]float64{1}, d)
	}
	most := min(d, int(s.rows))
	if o.K > most {
		result.Warnings = append(result.Warnings, fmt.Sprintf("k is reduced to %d, since there are %d columns and %.0f rows", most, d, s.rows))
	}
	o.K = min(cmp.Or(o.K, most), most)

	var found linalg.Eigenpairs
	if wide {
		found, err = searchWide(ctx, data, s, factors, o)
		result.Iterations, result.Converged = found.Passes, found.Converged
	} else {
		found, err = linalg.Leading(s.scaled(factors), o.K)
		result.Rank = s.rank()
	}
	if err != nil {
		return nil, err
	}
	result.fill(found, s, factors, wide)
	result.Columns, result.Schema = data.Numbers, data.Schema
	return result, nil
}

// fill sets the components from the eigenpairs of the scaled columns' covariance.
func (p *PCAResult) fill(found linalg.Eigenpairs, s columnStats, factors []float64, wide bool) {
	var total float64
	for j, deviation := range s.deviation {
		total += (deviation * factors[j]) * (deviation * factors[j])
	}
	for i, variance := range found.Values {
		if wide && variance > 1e-12*total {
			p.Rank++
		}
		if variance < 0 || i >= p.Rank && variance < 1e-14*total {
			variance = 0 // It is only rounding.
		}
		orient(found.Vectors.Row(i))
		p.Loadings = append(p.Loadings, found.Vectors.Row(i))
		p.Variances = append(p.Variances, variance*(s.rows/(s.rows-1)))
		p.Ratios = append(p.Ratios, variance/total)
	}
	p.Mean = s.mean
	p.Weights = linalg.ScaleColumns(found.Vectors, factors).Data
}
