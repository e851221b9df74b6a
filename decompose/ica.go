package decompose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/decompose/internal/linalg"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// An ICAResult is what [ICA] found. Each component has a variance of 1 over n, and its largest weight is positive.
type ICAResult struct {
	Projection
	// Shares holds, in falling order, how much of the standardised columns' variance each component explains.
	Shares []float64
	Rank   int
	// Residuals holds how far the directions turned in each pass: 1 − |cos| at the worst.
	model.FitStats
	Warnings []string
}

// ICA finds independent components by symmetric FastICA, with the log cosh contrast.
//
// It whitens the rows to z. Each pass then takes every direction w to mean(z·g(w·z)) − mean(g′(w·z))·w,
// with g = tanh, and makes the directions orthogonal again. The map finds g for each cached row, the
// reduce adds up the two means, and the driver takes the step.
func ICA(ctx context.Context, data table.Data, options Options) (*ICAResult, error) {
	data = data.Complete()
	o := options.withDefaults()
	d := data.Width
	if d == 0 || o.K < 0 {
		return nil, fmt.Errorf("cannot find %d components of %d columns", o.K, d)
	}
	if err := data.Session().Fit("the covariance matrix", 8*float64(d)*float64(d)); err != nil {
		return nil, err
	}
	cached, err := data.Blocks.Cache(ctx)
	if err != nil {
		return nil, err
	}
	defer cached.Release()
	data.Blocks = cached.Dataset
	s, err := measureColumns(ctx, data, true)
	if err == nil {
		err = s.checkEachColumn()
	}
	if err != nil {
		return nil, err
	}
	result := &ICAResult{Projection: Projection{Columns: data.Numbers, Schema: data.Schema, Mean: s.mean}, Rank: s.rank()}
	if o.K > result.Rank {
		result.Warnings = append(result.Warnings, fmt.Sprintf("k is reduced to %d, the rank of the data", result.Rank))
	}
	k := min(cmp.Or(o.K, result.Rank), result.Rank)
	// When no direction is dropped, scaling changes nothing but the rounding, which it lessens.
	whitening, err := s.whitening(k, o.Scale || k == result.Rank)
	if err != nil {
		return nil, err
	}
	data = dense(data)
	rotation, err := firstRotation(ctx, data, Projection{Mean: s.mean, Weights: whitening.Data}, s.rows, o)
	if err == nil {
		rotation, err = result.rotate(ctx, data, rotation, whitening, s.rows, o)
	}
	if err != nil {
		return nil, err
	}
	result.arrange(linalg.Product(rotation, whitening), s)
	return result, nil
}

// whitening returns the rows that take centred data to its k leading components, each of variance 1 over n.
func (s columnStats) whitening(k int, scale bool) (matrix, error) {
	factors := s.factors(scale)
	found, err := linalg.Leading(s.scaled(factors), k)
	if err != nil {
		return matrix{}, err
	}
	if found.Values[k-1] <= 1e-14*found.Values[0] {
		return matrix{}, errors.New("the columns' sizes differ too much to be whitened; scale them, " + moments.ScaleOption)
	}
	for i, variance := range found.Values {
		orient(found.Vectors.Row(i))
		floats.Scale(1/math.Sqrt(variance), found.Vectors.Row(i))
	}
	return linalg.ScaleColumns(found.Vectors, factors), nil
}

// rotate turns a rotation of the whitened data until its axes are the least Gaussian.
func (r *ICAResult) rotate(ctx context.Context, data table.Data, rotation, whitening matrix, rows float64, o Options) (matrix, error) {
	k := whitening.Rows
	for !r.Converged && r.Iterations < o.Iterations {
		next, err := r.newtonStep(ctx, data, rotation, whitening, rows)
		if err != nil {
			return matrix{}, err
		}
		var change float64
		for i := range k {
			change = max(change, 1-math.Abs(floats.Dot(next.Row(i), rotation.Row(i))))
		}
		r.Iterations++
		r.Residuals = append(r.Residuals, change)
		r.Converged = change <= o.Tolerance
		data.Session().ReportPass(mr.Pass{Number: r.Iterations, Measure: "change", Objective: change})
		if !r.Converged && r.Iterations > fullSteps(k) {
			if next, err = halfway(rotation, next); err != nil {
				return matrix{}, err
			}
		}
		rotation = next
	}
	return rotation, nil
}

// newtonStep makes one pass, and returns the next rotation.
func (r *ICAResult) newtonStep(ctx context.Context, data table.Data, rotation, whitening matrix, rows float64) (matrix, error) {
	k, d := whitening.Rows, whitening.Columns
	unmixing := Projection{Mean: r.Mean, Weights: linalg.Product(rotation, whitening).Data}
	sums, err := contrast.Apply(data.Blocks, unmixing).One(ctx)
	if err != nil {
		return matrix{}, err
	}
	// Each direction w becomes Σ z·g − Σ g′·w, where g′ = 1 − g².
	next := linalg.Product(kernel.Dense(sums, k, d), whitening.T())
	for i, squares := range sums[k*d+kernel.Padded(k):][:k] {
		kernel.AddScaled(next.Row(i), squares-rows, rotation.Row(i))
	}
	return linalg.NearestRotation(next)
}

var minFullSteps = threshold.Size{Normal: 25, Tiny: 1}

// fullSteps is the number of passes after which Newton's steps for k directions are more likely oscillating than converging.
func fullSteps(k int) int { return minFullSteps.Get() + k/8 }

// halfway returns the rotation between two, whose rows may differ in sign.
func halfway(from, to matrix) (matrix, error) {
	for i := range to.Rows {
		kernel.AddScaled(to.Row(i), math.Copysign(1, floats.Dot(to.Row(i), from.Row(i))), from.Row(i))
	}
	return linalg.NearestRotation(to)
}

// contrast adds up, for g = tanh of the scores, gᵀ·x over centred rows; then g; then g².
var contrast = mr.Define("ica.step", func(p Projection, blocks mr.Flow[table.Block]) mr.Flow[[]float64] {
	k, d := p.K(), len(p.Mean)
	onto := newProjector(p.weights(), p.Mean)
	width := onto.directions.Columns
	zeros := make([]float64, width)
	// A narrow batch stays in the first-level cache. A wide one needs rows enough to repay its walk over the sums.
	batchRows := max(96, 2048/d)
	return mr.Aggregate(blocks, mr.VectorSum(k*d+2*width, func(t *mr.Task, sums []float64, blocks []table.Block) {
		s := mr.Scratch[projectScratch](t)
		for _, b := range blocks {
			for numbers := range slices.Chunk(b.Numbers, batchRows*d) {
				n := len(numbers) / d
				g := onto.scores(&table.Block{Len: n, Numbers: numbers}, s)
				kernel.Tanh(g.Data, g.Data)
				kernel.AddMul(kernel.Dense(sums, k, d), g.Part(0, 0, n, k).T(), kernel.Dense(s.centred, n, d))
				kernel.AddDeviations(sums[k*d:][:width], sums[k*d+width:], g.Data, zeros)
			}
		}
	}))
})

// arrange fixes the order and the signs, which the method leaves open.
func (r *ICAResult) arrange(unmixing matrix, s columnStats) {
	// A component's covariance with the columns is how it mixes into them.
	mixing := linalg.Product(linalg.ScaleColumns(unmixing, s.deviation), s.correlations())
	varying := float64(floats.Count(func(deviation float64) bool { return deviation > 0 }, s.deviation))
	order, shares := make([]int, unmixing.Rows), make([]float64, unmixing.Rows)
	for i := range order {
		order[i] = i
		shares[i] = floats.Dot(mixing.Row(i), mixing.Row(i)) / varying
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(shares[b], shares[a]) })
	for _, i := range order {
		orient(unmixing.Row(i))
		r.Weights = append(r.Weights, unmixing.Row(i)...)
		r.Shares = append(r.Shares, shares[i])
	}
}
