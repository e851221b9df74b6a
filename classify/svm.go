package classify

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/classify/internal/dual"
	"github.com/quarry/quarry/classify/internal/linear"
	"github.com/quarry/quarry/learn"
)

// SVM minimises the squared hinge loss, of each class against the rest past two.
func SVM(ctx context.Context, examples learn.Examples, options LinearOptions) (*Linear, error) {
	return fitLinear(ctx, examples, SquaredHinge, options)
}

var (
	hingeTrainer       = linear.NewTrainer("hinge", squaredHingeLoss{})
	squaredHingeMethod = linearMethod{
		twoClasses:  hingeTrainer,
		manyClasses: hingeTrainer,
		bothScores:  func(score float64) (first, second float64) { return -score, score },
		decide:      decideByMargin,
	}
)

// squaredHingeLoss is max(0, 1 − y·s)², for each score s and its sign y.
type squaredHingeLoss struct{}

var _ linear.MarginLoss = squaredHingeLoss{}

func (squaredHingeLoss) Coupled() bool { return false }

func (squaredHingeLoss) Smooth() bool { return false }

func (squaredHingeLoss) Evaluate(b *linear.Batch, sums []float64) {
	scores, hessians := b.Gradients.Data, b.Hessians.Data
	for k, target := range b.Targets {
		sum := 0.0
		for i, class := range b.Classes {
			at := i*b.Gradients.RowStep + k
			y := linear.Sign(class, target)
			gap := 1 - y*scores[at]
			hessian := 1 + math.Copysign(1, gap) // 2 inside the margin and 0 outside, without a branch
			scores[at] = -y * gap * hessian
			hessians[at] = hessian
			sum += gap * gap * hessian * b.Weight(i)
		}
		sums[k] += sum / 2
	}
}

func (squaredHingeLoss) SolveMargin(rows *linear.Margin, inversePenalty []float64) []float64 {
	problem := dual.Problem{Signs: rows.Signs, Weights: rows.Weights, Dense: rows.Dense, Sparse: rows.Sparse, InversePenalty: inversePenalty}
	return problem.Solve()
}

func (squaredHingeLoss) MaxDirectRows() int { return dual.MaxFactorised.Get() }

// decideByMargin turns scores into probabilities. The score that minimises the expected squared hinge is 2p − 1.
func decideByMargin(p *learn.Predictions) {
	p.Decide()
	classes := len(p.Probabilities) / p.Len
	for i, best := range p.Classes {
		row := p.Probabilities[i*classes:][:classes]
		for c, score := range row {
			row[c] = min(max((score+1)/2, 0), 1)
		}
		if row[best] == 0 {
			floats.AddConst(1, row)
		}
	}
	p.Normalise()
}
