package classify

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/learn"
)

// A Loss is what a linear classifier pays for a row.
type Loss string

// The losses.
const (
	// LogLoss gives logistic regression, and softmax regression past two classes.
	LogLoss Loss = "log"
	// SquaredHinge gives a support vector machine, and one for each class against the rest past two.
	SquaredHinge Loss = "squared hinge"
)

// A batch is some rows on their way through a loss. Its matrices have a row for each, and a column for each score.
type batch struct {
	classes []int32
	// targets holds the class that each score speaks for.
	targets []int32
	// slopes starts as the scores, and a loss replaces them with its derivatives.
	slopes kernel.Matrix[float64]
	// bends gets the second derivatives, and chances the softmax's probabilities.
	bends, chances kernel.Matrix[float64]
	small, logs    []float64
}

// sign is 1 for a row of the class that a score speaks for, and -1 for any other, without a branch to mispredict.
func sign(class, target int32) float64 {
	var same int
	if class == target {
		same = 2
	}
	return float64(same - 1)
}

// squaredHinge adds each score's loss to its own sum.
func (b *batch) squaredHinge(sums []float64) {
	slopes, bends := b.slopes.Data, b.bends.Data
	for k, target := range b.targets {
		sum := 0.0
		for i, class := range b.classes {
			at, y := i*b.slopes.RowStep+k, sign(class, target)
			gap := 1 - y*slopes[at]
			inside := 1 + math.Copysign(1, gap)
			slopes[at], bends[at] = -y*gap*inside, inside
			sum += gap * gap * inside
		}
		sums[k] += sum / 2
	}
}

// logistic is the log loss of one score, log(1 + exp(−margin)), by way of exp(−|margin|), which cannot overflow.
func (b *batch) logistic(sums []float64) {
	scores, bends := b.slopes.Data, b.bends.Data
	small := kernel.Resize(&b.small, len(scores))
	for i, score := range scores {
		small[i] = -math.Abs(score)
	}
	kernel.Exp(small, small)
	sum := 0.0
	for i, e := range small {
		y := sign(b.classes[i], b.targets[0])
		margin, likelier := y*scores[i], 1/(1+e)
		wrong := (1 - math.Copysign(1, margin)) / 2
		scores[i], bends[i] = -y*likelier*(wrong+(1-wrong)*e), e*likelier*likelier
		sum -= wrong * margin
	}
	sums[0] += sum + b.sumLog1p()
}

// softmax is the log loss of a score for each class. It keeps the digits of probabilities near 1 by working with the rest.
func (b *batch) softmax(sums []float64) {
	best := b.bends.Data // Its first column holds each row's best class meanwhile.
	sum := 0.0
	for i, class := range b.classes {
		scores, shifted := b.slopes.Row(i)[:len(b.targets)], b.chances.Row(i)
		top := floats.MaxIdx(scores)
		for k, score := range scores {
			shifted[k] = score - scores[top]
		}
		clear(shifted[len(scores):])
		best[i*b.bends.RowStep], sum = float64(top), sum-shifted[class]
	}
	kernel.Exp(b.chances.Data, b.chances.Data)
	others := kernel.Resize(&b.small, len(b.classes))
	for i, class := range b.classes {
		chances, slopes, bends := b.chances.Row(i)[:len(b.targets)], b.slopes.Row(i), b.bends.Row(i)
		top := int(bends[0])
		chances[top] = 0
		others[i] = floats.Sum(chances)
		share := 1 / (1 + others[i])
		for k, e := range chances {
			p := e * share
			chances[k], slopes[k], bends[k] = p, p, p*(1-p)
		}
		chances[top], slopes[top], bends[top] = share, share, others[i]*share*share
		if slopes[class]--; int(class) == top {
			slopes[class] = -others[i] * share
		}
	}
	sums[0] += sum + b.sumLog1p()
}

// sumLog1p returns Σ log(1 + x) over b.small, and puts back what adding 1 rounds away.
func (b *batch) sumLog1p() (sum float64) {
	logs := kernel.Resize(&b.logs, len(b.small))
	for i, x := range b.small {
		logs[i] = 1 + x
		sum += x - (logs[i] - 1)
	}
	kernel.Log(logs, logs)
	return sum + floats.Sum(logs)
}

// probabilities turns the scores that a block's probabilities hold into probabilities.
func (l Loss) probabilities(p *learn.Predictions) {
	if l == LogLoss {
		p.Softmax()
		return
	}
	// The score that minimises the expected squared hinge is 2p − 1.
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
