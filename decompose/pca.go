package decompose

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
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
	widestDense  = 1024
	widestSparse = 256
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

func (o Options) completed() Options {
	o.Iterations, o.Tolerance = cmp.Or(o.Iterations, DefaultIterations), max(cmp.Or(o.Tolerance, DefaultTolerance), 0)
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

// PCA finds principal components in one pass of merged centred moments. A table too wide
// for its covariance matrix is cached, and searched from a random start in a few passes.
func PCA(ctx context.Context, data table.Data, options Options) (*PCAResult, error) {
	o, d := options.completed(), data.Width
	if d == 0 || o.K < 0 {
		return nil, fmt.Errorf("cannot find %d components of %d columns", o.K, d)
	}
	wide := (d > widestDense || data.Sparse && d > widestSparse) && o.K <= d/8
	if wide {
		o.K = cmp.Or(o.K, DefaultWideComponents)
		if err := data.Session().Fit("the search for components", 8*float64(d)*3*krylovBlocks*float64(krylovBlock(o.K, d))); err != nil {
			return nil, err
		}
		cached, err := data.Blocks.Cache(ctx)
		if err != nil {
			return nil, err
		}
		defer cached.Release()
		data.Blocks = cached.Dataset
	}
	s, err := spreadOf(ctx, data, !wide)
	if err == nil && o.Scale {
		err = s.checkEach()
	}
	if err != nil {
		return nil, err
	}
	result, factors := &PCAResult{FitStats: model.FitStats{Converged: true}}, s.factors(o.Scale)
	if widest := slices.Max(s.deviation); !o.Scale {
		if widest < 1e-150 || widest > 1e150 {
			return nil, fmt.Errorf("column %s: a deviation of %.3g has a variance that float64 cannot hold; scale the columns, with --scale",
				s.names.Of(slices.Index(s.deviation, widest)), widest)
		}
		factors = slices.Repeat([]float64{1}, d)
	}
	most := min(d, int(s.rows))
	if o.K > most {
		result.Warnings = append(result.Warnings, fmt.Sprintf("k is reduced to %d, since there are %d columns and %.0f rows", most, d, s.rows))
	}
	o.K = min(cmp.Or(o.K, most), most)

	var found eigenpairs
	if wide {
		found, err = searchTable(ctx, data, s, factors, o)
		result.Iterations, result.Converged = found.passes, found.converged
	} else {
		found, err = leading(s.scaled(factors), o.K)
		result.Rank = s.rank()
	}
	if err != nil {
		return nil, err
	}
	result.fill(found, s, factors, wide)
	result.Columns = data.Numbers
	return result, nil
}

func (p *PCAResult) fill(found eigenpairs, s spread, factors []float64, wide bool) {
	var total float64
	for j, deviation := range s.deviation {
		total += (deviation * factors[j]) * (deviation * factors[j])
	}
	for i, variance := range found.values {
		if wide && variance > 1e-12*total {
			p.Rank++
		}
		if variance < 0 || i >= p.Rank && variance < 1e-14*total {
			variance = 0 // It is only rounding.
		}
		orient(found.vectors.Row(i))
		p.Loadings = append(p.Loadings, found.vectors.Row(i))
		p.Variances, p.Ratios = append(p.Variances, variance*(s.rows/(s.rows-1))), append(p.Ratios, variance/total)
	}
	p.Mean, p.Weights = s.mean, timesColumns(found.vectors, factors).Data
}

func searchTable(ctx context.Context, data table.Data, s spread, factors []float64, o Options) (eigenpairs, error) {
	return krylov{
		size: data.Width, wanted: o.K, passes: o.Iterations, tolerance: o.Tolerance, seed: o.Seed,
		multiply: func(rows matrix) (matrix, error) { return timesCovariance(ctx, data.Blocks, s, factors, rows) },
		report: func(pass int, residual float64) {
			data.Session().ReportPass(mr.Pass{Number: pass, Measure: "residual", Objective: residual})
		},
	}.solve()
}

// leading returns the k leading eigenpairs of a covariance matrix. A search finds a few of many sooner than a full solution.
func leading(covariance matrix, k int) (found eigenpairs, err error) {
	if d := covariance.Rows; d > 4*krylovBlocks*krylovBlock(k, d) {
		largest := floats.Max(covariance.Data)
		found, err = krylov{
			size: d, wanted: k, passes: DefaultIterations, tolerance: 1e-11,
			multiply: func(rows matrix) (matrix, error) { return product(rows, covariance), nil },
			report:   func(int, float64) {},
		}.solve()
		if err != nil || found.converged && found.values[k-1] > trustedShare*largest {
			return found, err
		}
	}
	found.values, found.vectors, err = eigen(covariance, k)
	if err == nil && found.values[k-1] < trustedShare*found.values[0] && covariance.Rows <= widestDense && isGraded(covariance) {
		found.values, found.vectors = jacobi(covariance, k)
	}
	return found, err
}
