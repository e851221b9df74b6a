package classify

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/classify/internal/linear"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/learn"
)

// LogisticRegression minimises the log loss, −log p(class), with a softmax past two classes.
func LogisticRegression(ctx context.Context, examples learn.Examples, options LinearOptions) (*Linear, error) {
	return fitLinear(ctx, examples, LogLoss, options)
}

var logLossMethod = linearMethod{
	twoClasses:  linear.NewTrainer("logistic", logisticLoss{}),
	manyClasses: linear.NewTrainer("softmax", softmaxLoss{}),
	bothScores:  func(score float64) (first, second float64) { return 0, score },
	decide:      (*learn.Predictions).Softmax,
}

// logisticLoss is log(1 + exp(−y·s)), for one score s and a sign y.
type logisticLoss struct{}

func (logisticLoss) Coupled() bool { return false }

func (logisticLoss) Smooth() bool { return true }

// Evaluate works from exp(−|s|), which cannot overflow.
func (logisticLoss) Evaluate(b *linear.Batch, sums []float64) {
	scores, hessians := b.Gradients.Data, b.Hessians.Data
	odds := kernel.Resize(&b.Scratch[0], len(scores)) // of the less likely class
	for i, score := range scores {
		odds[i] = -math.Abs(score)
	}
	kernel.Exp(odds, odds)
	sum := 0.0
	for i, e := range odds {
		y := linear.Sign(b.Classes[i], b.Targets[0])
		margin := y * scores[i]
		likelier := 1 / (1 + e)                     // the probability of the likelier class
		wrong := (1 - math.Copysign(1, margin)) / 2 // 1 or 0, without a branch
		scores[i] = -y * likelier * (wrong + (1-wrong)*e)
		hessians[i] = e * likelier * likelier
		sum -= wrong * margin * b.Weight(i)
	}
	sums[0] += sum + sumLog1p(odds, b)
}

// softmaxLoss is log Σ exp(s[k]) − s[class], for a score for each class.
type softmaxLoss struct{}

func (softmaxLoss) Coupled() bool { return true }

func (softmaxLoss) Smooth() bool { return true }

// Evaluate sums the classes other than the likeliest apart from it, which keeps the digits of a probability near 1.
func (softmaxLoss) Evaluate(b *linear.Batch, sums []float64) {
	sum := 0.0
	for i, class := range b.Classes {
		scores, shifted := b.Gradients.Row(i)[:len(b.Targets)], b.Probabilities.Row(i)
		top := floats.MaxIdx(scores)
		for k, score := range scores {
			shifted[k] = score - scores[top]
		}
		clear(shifted[len(scores):])
		b.Hessians.Data[i*b.Hessians.RowStep] = float64(top) // It is kept there for the second loop.
		sum -= shifted[class] * b.Weight(i)
	}
	kernel.Exp(b.Probabilities.Data, b.Probabilities.Data)
	others := kernel.Resize(&b.Scratch[0], len(b.Classes))
	for i, class := range b.Classes {
		probabilities, gradients, hessians := b.Probabilities.Row(i)[:len(b.Targets)], b.Gradients.Row(i), b.Hessians.Row(i)
		top := int(hessians[0])
		probabilities[top] = 0
		others[i] = floats.Sum(probabilities)
		pTop := 1 / (1 + others[i])
		for k, e := range probabilities {
			p := e * pTop
			probabilities[k], gradients[k] = p, p
			hessians[k] = p * (1 - p)
		}
		probabilities[top], gradients[top] = pTop, pTop
		hessians[top] = others[i] * pTop * pTop
		gradients[class]--
		if int(class) == top {
			gradients[class] = -others[i] * pTop
		}
	}
	sums[0] += sum + sumLog1p(others, b)
}

// sumLog1p returns Σ weight·log(1 + x), and puts back what adding 1 rounds away.
func sumLog1p(values []float64, b *linear.Batch) (sum float64) {
	logs := kernel.Resize(&b.Scratch[1], len(values))
	for i, x := range values {
		logs[i] = 1 + x
		sum += (x - (logs[i] - 1)) * b.Weight(i)
	}
	kernel.Log(logs, logs)
	if len(b.Weights) > 0 {
		floats.Mul(logs, b.Weights)
	}
	return sum + floats.Sum(logs)
}
