package regress

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/triangular"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
)

// A solution is a least-squares fit about its factor's origin. Its columns are
// numbered as the factor's: the ones, the terms, and then the label.
type solution struct {
	LinearOptions
	*factor
	basis basis
	label int
	plain []combination
	// system is the factor that was solved: the rows' own, or theirs with the penalty's.
	system triangular.Matrix
	// inverse is that of the system, without the label.
	inverse   triangular.Matrix
	dependent []int
	// dependentTerms counts those that follow from earlier ones. Under a penalty they are kept.
	dependentTerms int
	// coefficients has one for each column before the label.
	coefficients []doubleDouble
	// total and residual are the lengths of the label's column before and after the fit, and unit that of the ones.
	total, residual, unit float64
	refinements           int
}

func solve(f *factor, b basis, options LinearOptions) *solution {
	s := &solution{LinearOptions: options, factor: f, basis: b, label: f.r.N - 1, unit: f.root()}
	if s.NoIntercept {
		f.moveTo(make([]float64, f.r.N))
		f.r.Drop(0)
	}
	s.total, s.plain = f.spread(s.label), b.conversion(f.origin)
	s.system = f.r
	if s.L2 > 0 {
		s.system = s.penalised()
		s.dependentTerms = len((&factor{origin: f.origin, r: f.r.Clone()}).dropDependent())
	} else {
		s.dependent = f.dropDependent()
		s.dependentTerms = len(s.dependent)
	}
	s.inverse = s.system.Inverse(s.label)
	coefficients := s.system.Regress(s.label)
	for _, coefficient := range coefficients {
		s.coefficients = append(s.coefficients, widen(coefficient))
	}
	s.residual = f.r.Length(append(coefficients, -1))
	return s
}

// penalised returns the factor of the rows together with a row for each term's penalty.
func (s *solution) penalised() triangular.Matrix {
	if s.basis.terms() > manyTerms.Get() && len(s.basis.Centre) == 0 {
		if r, safe := s.penalisedByGram(); safe {
			return r
		}
	}
	var penalty []float64
	for _, term := range s.plain[1:] {
		penalty = append(penalty, term.vector(s.r.N)...)
	}
	floats.Scale(math.Sqrt(s.L2), penalty)
	r := s.r.Clone()
	r.Absorb(penalty)
	return r
}

// penalisedByGram is factorGram for a penalty on terms that are not powers, which only adds to the diagonal of AᵀA.
func (s *solution) penalisedByGram() (r triangular.Matrix, safe bool) {
	r = s.r.Gram()
	for j := range r.N {
		if 0 < j && j < s.label {
			r.Row(j)[j] += s.L2
		}
		if !moments.IsOrdinary(math.Sqrt(r.Row(j)[j])) {
			return r, false
		}
	}
	dropped := r.Cholesky(gramTolerance)
	return r, len(dropped) == 0 || s.NoIntercept && slices.Equal(dropped, []int{0})
}

// sensitivity returns how far noise of unit variance in the labels moves a combination of the coefficients.
func (s *solution) sensitivity(c combination) float64 {
	weights := rounded(c.weights)
	if s.system.N == 0 {
		return floats.Norm(weights, 2) / math.Sqrt(s.L2) // The dual has no such system, but the penalty bounds it.
	}
	moves := make([]float64, s.label-c.first)
	kernel.AddVecMul(moves, weights, s.inverse.View().Part(c.first, c.first, len(weights), len(moves)))
	return floats.Norm(moves, 2)
}

// needsRefinement reports whether float arithmetic may have left fewer than about ten digits of a
// coefficient, or of the residual. Converting powers can lose any number of them.
func (s *solution) needsRefinement() bool {
	const mostInflation, leastResidual = 1e3, 1e-6
	if len(s.basis.Centre) > 0 || s.residual < leastResidual*s.total {
		return true
	}
	for j := 1; j < s.label; j++ {
		if s.spread(j)*s.sensitivity(s.plain[j]) > mostInflation {
			return true
		}
	}
	return false
}

// refine corrects the coefficients from residuals that are computed in double-doubles, and returns how many passes it made.
func (s *solution) refine(ctx context.Context, rows mr.Dataset[learn.Rows]) (passes int, err error) {
	const mostPasses, settled = 5, 1e-9
	for last := math.Inf(1); passes < mostPasses && last > settled*s.size(rounded(s.coefficients)); {
		sums, err := residualJob.Apply(rows, residualPlan{s.basis, s.origin, s.coefficients}).One(ctx)
		passes++
		if err != nil {
			return passes, err
		}
		descent := rounded(sums.products)
		for _, term := range s.plain[1:] {
			pull := term.of(s.coefficients).times(widen(s.L2))
			for k, weight := range term.weights {
				sums.products[term.first+k] = sums.products[term.first+k].minus(pull.times(weight))
			}
		}
		step := rounded(sums.products)
		s.system.SolveNormal(step)
		if !(s.size(step) < last) || !number.IsFinite(sums.squares) {
			break
		}
		last = s.size(step)
		for j, change := range step {
			s.coefficients[j] = s.coefficients[j].plus(widen(change))
		}
		moved := s.r.Length(step)
		s.residual = math.Sqrt(max(0, sums.squares-2*floats.Dot(step, descent)+moved*moved))
	}
	return passes, nil
}

// size measures coefficients by the most that one of them adds to the fit.
func (s *solution) size(coefficients []float64) (most float64) {
	for j, coefficient := range coefficients {
		most = max(most, math.Abs(coefficient)*floats.Norm(s.r.Column(j), 2))
	}
	return most
}

type residualPlan struct {
	Basis        basis
	Origin       []float64
	Coefficients []doubleDouble
}

// residualSums are the weighted products of the residuals with each column, and with themselves.
type residualSums struct {
	products []doubleDouble
	squares  float64
}

var residualJob = mr.Define("linreg.refine", func(p residualPlan, rows mr.Flow[learn.Rows]) mr.Flow[residualSums] {
	n := len(p.Coefficients)
	return mr.Aggregate(rows, mr.Aggregator[learn.Rows, residualSums]{
		Zero: func() residualSums { return residualSums{products: make([]doubleDouble, n)} },
		Add: func(t *mr.Task, sum *residualSums, blocks []learn.Rows) {
			columns, buffer := make([]doubleDouble, n), mr.Scratch[[]float64](t)
			columns[0] = widen(1)
			for _, block := range blocks {
				for i, label := range block.Values {
					p.Basis.expandExactly(columns[1:], block.Dense(buffer, i, i+1, p.Basis.Width))
					residual := exactSum(label, -p.Origin[n])
					for j, coefficient := range p.Coefficients {
						columns[j] = columns[j].minus(widen(p.Origin[j]))
						residual = residual.minus(columns[j].times(coefficient))
					}
					weighted := residual
					if len(block.Weights) > 0 {
						weighted = residual.times(widen(block.Weights[i]))
					}
					sum.squares += weighted.high * residual.high
					for j, x := range columns {
						sum.products[j] = sum.products[j].plus(x.times(weighted))
					}
				}
			}
		},
		Merge: func(sum, later *residualSums) {
			sum.squares += later.squares
			for j, product := range later.products {
				sum.products[j] = sum.products[j].plus(product)
			}
		},
	})
})

// describe fills in a model that has its encoder.
func (s *solution) describe(m *Linear) {
	level := widen(s.origin[s.label])
	m.Line = line{s.basis, level.plus(s.coefficients[0]).high, s.origin[1:s.label], rounded(s.coefficients[1:])}
	m.RMSE, m.RSquared = s.residual/s.unit, math.NaN()
	if s.total > 0 {
		m.RSquared = 1 - (s.residual/s.total)*(s.residual/s.total)
	}
	m.Rank = s.label - s.dependentTerms
	if s.NoIntercept {
		m.Rank--
	}
	freedom, undefined := float64(s.rows)-float64(m.Rank), math.NaN()
	for j, name := range append([]string{"intercept"}, s.basis.names(m.Encoder.Terms())...) {
		coefficient := s.plain[j].of(s.coefficients)
		if j == 0 {
			coefficient = coefficient.plus(level)
			if s.NoIntercept {
				continue
			}
		}
		term := Term{name, coefficient.high, undefined, undefined, undefined, slices.Contains(s.dependent, j)}
		if s.L2 == 0 && freedom > 0 && !term.Dependent {
			term.StdError = s.residual / math.Sqrt(freedom) * s.sensitivity(s.plain[j])
			term.T = term.Coefficient / term.StdError
			if !math.IsNaN(term.T) {
				term.P = mathext.RegIncBeta(freedom/2, 0.5, freedom/(freedom+term.T*term.T))
			}
		}
		m.Terms = append(m.Terms, term)
	}
}
