package classify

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
	// ownBlocks is a block for each score. That is all there is, except for the softmax.
	ownBlocks
	// allBlocks is a block for each pair of the softmax's scores.
	allBlocks
)

// side returns the number of weights of one score.
func (s *scorer) side() int { return len(s.Weights) / s.Stride }

// eachBlock visits the Hessian's blocks, with the two scores that each is for.
func (p *probe) eachBlock(bends []float64, visit func(block kernel.Matrix[float64], a, b int)) {
	n := p.side()
	for a := range p.Targets {
		for b := a; b == a || b < len(p.Targets) && p.Curvature == allBlocks; b++ {
			visit(kernel.Dense(bends, n, n), a, b)
			bends = bends[n*n:]
		}
	}
}

func (p *probe) bendsSize() int {
	n, scores := p.side(), len(p.Targets)
	return [...]int{diagonal: 2 * len(p.Weights), ownBlocks: scores * n * n, allBlocks: scores * (scores + 1) / 2 * n * n}[p.Curvature]
}

func (w *prober) addCurvature(bends []float64, p *probe) {
	if p.Curvature == diagonal {
		p.spread(bends[:len(p.Weights)], w.bends, &w.chunk, nil)
		p.spread(bends[len(p.Weights):], w.bends, &w.chunk, &w.squares)
	}
	if p.Curvature < ownBlocks {
		return
	}
	weights := kernel.Resize(&w.weights, w.dense.Rows)
	p.eachBlock(bends, func(block kernel.Matrix[float64], a, b int) {
		for i := range weights {
			if at := i * p.Stride; a == b {
				weights[i] = w.bends.Data[at+a]
			} else {
				weights[i] = -w.chances.Data[at+a] * w.chances.Data[at+b]
			}
		}
		w.addOuterProducts(block, weights)
	})
}

// addOuterProducts adds each row's (1, features) times itself and its weight to a block's upper triangle.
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
		rows, weights = kernel.DropNegligible(kernel.Resize(&c.kept, len(rows)), rows, weights, 0)
	}
	kernel.AddVecMul(first[1:1+d], weights, kernel.Dense(rows, len(weights), d))
	kernel.AddGram(block.Part(1, 1, d, d), kernel.Dense(rows, len(weights), d), weights)
}

// A hessian stands in for the objective's: a diagonal for each score, or the Cholesky factors of blocks along its diagonal.
type hessian struct {
	diagonals []centredDiagonal
	factors   []triangular.Matrix
	// least, if it is set, replaces them: it is the point to which Newton's step leads.
	least []float64
	// exact is set if nothing is left out.
	exact bool
	// flat lists the first factor's weights along which there is no curvature. Steps leave them alone.
	flat []int
}

// scaledUp returns a stand-in for the Hessian of some times as many rows as this one's factors are of. It uses them up.
func (h *hessian) scaledUp(times float64) *hessian {
	for _, factor := range h.factors {
		floats.Scale(math.Sqrt(times), factor.Data)
	}
	return &hessian{factors: h.factors}
}

// solve divides v by the Hessian.
func (h *hessian) solve(v []float64) {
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
func (p *probe) hessianOf(bends []float64, first, scores int, penalty penalty) *hessian {
	n := p.side()
	h := &hessian{exact: p.Curvature == allBlocks || p.Curvature == ownBlocks && scores == 1}
	if p.Curvature == diagonal {
		h.diagonals = p.diagonalsOf(bends, first, scores, penalty)
		return h
	}
	together := 1
	if h.exact {
		together = scores
	}
	for range scores / together {
		h.factors = append(h.factors, triangular.New(together*n))
	}
	p.eachBlock(bends, func(block kernel.Matrix[float64], a, b int) {
		if a, b = a-first, b-first; a >= 0 && a < scores {
			to := h.factors[a/together].View().Part(a%together*n, b%together*n, n, n)
			p.unfold(to, block)
			for j := 0; j < n && a == b; j++ {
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
		if flat := factor.Cholesky(tolerance); k == 0 {
			h.flat = flat
		}
	}
	return h
}

// unfold fills a symmetric matrix from a block of addOuterProducts.
func (s *scorer) unfold(to, block kernel.Matrix[float64]) {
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

// extract copies columns of a table with the shape of Weights, from the first on, to a vector that holds one after another.
func (s *scorer) extract(vector, table []float64, first int) {
	n := s.side()
	kernel.Transpose(kernel.Dense(vector, len(vector)/n, n), kernel.Dense(table, n, s.Stride).Part(0, first, n, len(vector)/n))
}
