package linear

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/triangular"
)

// A curvature is how much of the Hessian a pass adds up.
type curvature int

const (
	noCurvature curvature = iota
	diagonal
	// diagonalBlocks is a block for each score. That is all there is, unless the loss is coupled.
	diagonalBlocks
	// allBlocks is a block for each pair of coupled scores.
	allBlocks
)

// eachBlock visits the Hessian's blocks, with the two scores that each is for.
func (r *lossRequest) eachBlock(sums []float64, visit func(block kernel.Matrix[float64], a, b int)) {
	n := r.perScore()
	for a := range r.Targets {
		last := a
		if r.Curvature == allBlocks {
			last = len(r.Targets) - 1
		}
		for b := a; b <= last; b++ {
			visit(kernel.Dense(sums, n, n), a, b)
			sums = sums[n*n:]
		}
	}
}

func (r *lossRequest) hessianSize() int {
	n, scores := r.perScore(), len(r.Targets)
	switch r.Curvature {
	case diagonal:
		return 2 * len(r.Weights)
	case diagonalBlocks:
		return scores * n * n
	case allBlocks:
		return scores * (scores + 1) / 2 * n * n
	default:
		return 0
	}
}

func (e *evaluator) addCurvature(sums []float64, r *lossRequest) {
	if r.Curvature == diagonal {
		r.addTransposed(sums[:len(r.Weights)], e.Hessians, &e.chunk, nil)
		r.addTransposed(sums[len(r.Weights):], e.Hessians, &e.chunk, &e.squares)
	}
	if r.Curvature < diagonalBlocks {
		return
	}
	weights := kernel.Resize(&e.rowWeights, e.dense.Rows)
	r.eachBlock(sums, func(block kernel.Matrix[float64], a, b int) {
		for i := range weights {
			at := i * r.Stride
			if a == b {
				weights[i] = e.Hessians.Data[at+a]
			} else {
				weights[i] = -e.Probabilities.Data[at+a] * e.Probabilities.Data[at+b]
			}
		}
		e.addOuterProducts(block, weights)
	})
}

// addOuterProducts adds weight·zzᵀ, for each row's z = (1, features), to a block's upper triangle.
// Products of a dense and a sparse feature go below the diagonal instead, where they lie along a row.
// It overwrites the weights.
func (c *chunk) addOuterProducts(block kernel.Matrix[float64], weights []float64) {
	d, first := c.dense.Columns, block.Row(0)
	first[0] += floats.Sum(weights)
	c.eachSparse(func(i int, columns []uint32, values []float64) {
		for k := 0; k < len(columns) && weights[i] != 0; k++ {
			row, factor := block.Row(1 + int(columns[k]))[1:], weights[i]*values[k]
			first[1+columns[k]] += factor
			kernel.AddScaled(row[:d], factor, c.dense.Row(i))
			for l, j := range columns[k:] {
				row[j] += factor * values[k+l]
			}
		}
	})
	rows := c.dense.Data
	if d >= 16 { // Rows outside a margin weigh nothing, but short ones cost less to add than to drop.
		rows, weights = kernel.DropNegligible(kernel.Resize(&c.weighted, len(rows)), rows, weights, 0)
	}
	kernel.AddVecMul(first[1:1+d], weights, kernel.Dense(rows, len(weights), d))
	kernel.AddGram(block.Part(1, 1, d, d), kernel.Dense(rows, len(weights), d), weights)
}

// A hessian is the curvature that a search is given: a diagonal for each score, or the Cholesky factors of blocks along its diagonal.
type hessian struct {
	diagonals []centredDiagonal
	factors   []triangular.Matrix
	// newtonPoint, if it is set, replaces them.
	newtonPoint []float64
	// exact is set if nothing is left out.
	exact bool
	// dependent lists the first factor's weights along which there is no curvature. Steps leave them alone.
	dependent []int
}

// scaledUp turns the Hessian of a sample into an estimate of that of so many times its rows. It overwrites the factors.
func (h *hessian) scaledUp(times float64) *hessian {
	for _, factor := range h.factors {
		floats.Scale(math.Sqrt(times), factor.Data)
	}
	return &hessian{factors: h.factors}
}

func (h *hessian) Exact() bool { return h.exact }

func (h *hessian) NewtonPoint() []float64 { return h.newtonPoint }

func (h *hessian) Solve(v []float64) {
	for _, diagonal := range h.diagonals {
		diagonal.solve(v[:len(diagonal.means)])
		v = v[len(diagonal.means):]
	}
	for _, factor := range h.factors {
		factor.SolveNormal(v[:factor.N])
		v = v[factor.N:]
	}
}

// hessianOf returns the Hessian, with the penalty's, of so many scores from the first.
func (r *lossRequest) hessianOf(sums []float64, first, scores int, penalty penalty) *hessian {
	n := r.perScore()
	h := &hessian{exact: r.Curvature == allBlocks || r.Curvature == diagonalBlocks && scores == 1}
	if r.Curvature == diagonal {
		h.diagonals = r.diagonalsOf(sums, first, scores, penalty)
		return h
	}
	scoresPerFactor := 1
	if h.exact {
		scoresPerFactor = scores
	}
	for range scores / scoresPerFactor {
		h.factors = append(h.factors, triangular.New(scoresPerFactor*n))
	}
	r.eachBlock(sums, func(block kernel.Matrix[float64], a, b int) {
		a, b = a-first, b-first
		if a < 0 || a >= scores {
			return
		}
		to := h.factors[a/scoresPerFactor].View().Part(a%scoresPerFactor*n, b%scoresPerFactor*n, n, n)
		r.symmetrise(to, block)
		if a == b {
			for j := range n {
				to.Row(j)[j] += penalty.on(j)
			}
		}
	})
	// A penalty makes every weight matter, however little, so only rounding is then grounds to leave one alone.
	tolerance := 1e-11
	if penalty.l2 > 0 {
		tolerance = 1e-14
	}
	for k, factor := range h.factors {
		dependent := factor.Cholesky(tolerance)
		if k == 0 {
			h.dependent = dependent
		}
	}
	return h
}

// symmetrise fills a symmetric matrix from a block of addOuterProducts.
func (s *Scorer) symmetrise(to, block kernel.Matrix[float64]) {
	for i := range block.Rows {
		for j := i; j < block.Rows; j++ {
			x := block.Row(i)[j]
			if 0 < i && i <= len(s.Centre) && len(s.Centre) < j {
				x = block.Row(j)[i]
			}
			to.Row(i)[j], to.Row(j)[i] = x, x
		}
	}
}
