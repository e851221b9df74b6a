package decompose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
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

// ICA whitens a table and then runs symmetric FastICA with the log cosh contrast. Each pass is one sum over the cached rows.
func ICA(ctx context.Context, data table.Data, options Options) (*ICAResult, error) {
	o, d := options.completed(), data.Width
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
	s, err := spreadOf(ctx, data, true)
	if err == nil {
		err = s.checkEach()
	}
	if err != nil {
		return nil, err
	}
	result := &ICAResult{Projection: Projection{Columns: data.Numbers, Mean: s.mean}, Rank: s.rank()}
	if o.K > result.Rank {
		result.Warnings = append(result.Warnings, fmt.Sprintf("k is reduced to %d, the rank of the data", result.Rank))
	}
	k := min(cmp.Or(o.K, result.Rank), result.Rank)
	// When no direction is dropped, scaling changes nothing but the rounding, which it lessens.
	whitening, err := s.whitening(k, o.Scale || k == result.Rank)
	if err != nil {
		return nil, err
	}
	rotation, err := result.rotate(ctx, dense(data), whitening, s.rows, o)
	if err != nil {
		return nil, err
	}
	result.arrange(product(rotation, whitening), s)
	return result, nil
}

// whitening returns the rows that take centred data to its k leading components, each of variance 1 over n.
func (s spread) whitening(k int, scale bool) (matrix, error) {
	factors := s.factors(scale)
	found, err := leading(s.scaled(factors), k)
	if err != nil {
		return matrix{}, err
	}
	if found.values[k-1] <= 1e-14*found.values[0] {
		return matrix{}, errors.New("the columns' sizes differ too much to be whitened; scale them, with --scale")
	}
	for i, variance := range found.values {
		orient(found.vectors.Row(i))
		floats.Scale(1/math.Sqrt(variance), found.vectors.Row(i))
	}
	return timesColumns(found.vectors, factors), nil
}

// rotate finds the rotation of the whitened data whose axes are the least Gaussian.
func (r *ICAResult) rotate(ctx context.Context, data table.Data, whitening matrix, rows float64, o Options) (matrix, error) {
	k, d := whitening.Rows, whitening.Columns
	rotation, err := nearestRotation(randomMatrix(rand.New(rand.NewPCG(o.Seed, 0)), k, k))
	for err == nil && !r.Converged && len(r.Residuals) < o.Iterations {
		var sums []float64
		if sums, err = contrast.Apply(data.Blocks, Projection{Mean: r.Mean, Weights: product(rotation, whitening).Data}).One(ctx); err != nil {
			break
		}
		// Newton's step for each direction w is the mean of z·g(w·z) − g′(w·z)·w, and g′ is 1 − g².
		next := product(kernel.Dense(sums, k, d), whitening.T())
		for i, squares := range sums[k*d+kernel.Padded(k):][:k] {
			kernel.AddScaled(next.Row(i), squares-rows, rotation.Row(i))
		}
		if next, err = nearestRotation(next); err != nil {
			break
		}
		var change float64
		for i := range k {
			change = max(change, 1-math.Abs(floats.Dot(next.Row(i), rotation.Row(i))))
		}
		if r.Residuals, r.Converged = append(r.Residuals, change), change <= o.Tolerance; len(r.Residuals) > fullSteps(k) && !r.Converged {
			next, err = halfway(rotation, next)
		}
		rotation = next
		r.Iterations++
		data.Session().ReportPass(mr.Pass{Number: len(r.Residuals), Measure: "change", Objective: change})
	}
	return rotation, err
}

// fullSteps is the number of passes after which Newton's steps for k directions are more likely swinging about the answer than nearing it.
func fullSteps(k int) int { return 25 + k/8 }

// halfway returns the rotation between two, whose rows may differ in sign.
func halfway(from, to matrix) (matrix, error) {
	for i := range to.Rows {
		kernel.AddScaled(to.Row(i), math.Copysign(1, floats.Dot(to.Row(i), from.Row(i))), from.Row(i))
	}
	return nearestRotation(to)
}

// contrast adds up, for g = tanh of the scores, gᵀ·x over centred rows; then g; then g².
var contrast = mr.Define("ica.step", func(p Projection, blocks mr.Flow[table.Block]) mr.Flow[[]float64] {
	k, d, onto := p.K(), len(p.Mean), newBasis(p.weights(), p.Mean)
	width := onto.directions.Columns
	zeros, piece := make([]float64, width), max(16, 2048/d) // A piece stays in the first-level cache.
	return mr.Aggregate(blocks, mr.VectorSum(k*d+2*width, func(t *mr.Task, sums []float64, blocks []table.Block) {
		s := mr.Scratch[projecting](t)
		for _, b := range blocks {
			for numbers := range slices.Chunk(b.Numbers, piece*d) {
				n := len(numbers) / d
				g := onto.scores(&table.Block{Len: n, Numbers: numbers}, s)
				kernel.Tanh(g.Data, g.Data)
				kernel.AddMul(kernel.Dense(sums, k, d), g.Part(0, 0, n, k).T(), kernel.Dense(s.centred, n, d))
				kernel.AddDeviations(sums[k*d:][:width], sums[k*d+width:], g.Data, zeros)
			}
		}
	}))
})

// nearestRotation returns the orthogonal factor of a square matrix, by the iteration of Newton and Schulz:
// X ← X + (I − XXᵀ)X/2 draws every singular value under √3 to 1.
func nearestRotation(m matrix) (matrix, error) {
	const mostSteps = 200
	k := m.Rows
	x, lack := kernel.Dense(slices.Clone(m.Data), k, k), newMatrix(k, k)
	kernel.Normalise(x.Data)
	for step := range mostSteps {
		kernel.Mul(lack, x, x.T())
		if step == 0 {
			bound := floats.Norm(lack.Data, 2) // No singular value's square is above it.
			floats.Scale(math.Sqrt(2/bound), x.Data)
			floats.Scale(2/bound, lack.Data)
		}
		floats.Scale(-0.5, lack.Data)
		for i := range k {
			lack.Row(i)[i] += 0.5
		}
		kernel.AddScaled(x.Data, 1, product(lack, x).Data)
		if floats.Dot(lack.Data, lack.Data) < 1e-17 {
			return x, nil
		}
	}
	return matrix{}, errors.New("the components could not be kept apart")
}

// arrange fixes the order and the signs, which the method leaves open.
func (r *ICAResult) arrange(unmixing matrix, s spread) {
	// A component's covariance with the columns is how it mixes into them.
	mixing := product(timesColumns(unmixing, s.deviation), s.correlations())
	varying := float64(floats.Count(func(deviation float64) bool { return deviation > 0 }, s.deviation))
	order, shares := make([]int, unmixing.Rows), make([]float64, unmixing.Rows)
	for i := range order {
		order[i], shares[i] = i, floats.Dot(mixing.Row(i), mixing.Row(i))/varying
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(shares[b], shares[a]) })
	for _, i := range order {
		orient(unmixing.Row(i))
		r.Weights, r.Shares = append(r.Weights, unmixing.Row(i)...), append(r.Shares, shares[i])
	}
}
