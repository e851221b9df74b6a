// Package linear fits linear scores to classes, under any [Loss]:
//
//	minimise Σ weight·loss(class, intercept + w·x) + l2/2·‖w‖²
//
// Each pass is one job (objective.go). Its map adds up the loss, the gradient and some of the Hessian
// over a partition's rows, and its reduce adds those sums. The driver then adds the penalty, and
// a search chooses the next weights (solver.go).
package linear

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
)

// A Loss is what a linear classifier pays for a row, as a function of the row's scores.
// There is a score for each class or, with two classes, one for the second.
type Loss interface {
	// Evaluate fills in a batch's derivatives. It adds each score's loss to that score's sum or,
	// if the loss is coupled, the whole loss to the first sum.
	Evaluate(b *Batch, sums []float64)
	// Coupled reports whether a row's loss is no sum over its scores, which must then be fitted together.
	// Such a loss does not change when a constant is added to all the scores.
	Coupled() bool
	// Smooth reports whether the second derivative is continuous.
	Smooth() bool
}

// A MarginLoss is zero outside a margin and quadratic inside it. Newton's step can then be
// found from the rows in the margin alone, however many the features are.
type MarginLoss interface {
	Loss
	// SolveMargin returns the intercept and the weights that minimise the loss of just these rows, or nil
	// if it fails. The penalty on weight j is w²/2 divided by inversePenalty[j].
	SolveMargin(rows *Margin, inversePenalty []float64) []float64
	// MaxDirectRows is the most rows for which SolveMargin is sure to succeed.
	MaxDirectRows() int
}

// A Batch is some rows on their way through a loss. Its matrices have a row for each,
// and a column for each score, which padding may follow.
type Batch struct {
	// Classes holds the class of each row, and Targets the class that each score stands for.
	Classes, Targets []int32
	// Weights holds a weight for each row, or is empty. A loss weighs the values that it sums, and not its derivatives.
	Weights []float64
	// Gradients holds the scores at first. A loss replaces them with its derivatives.
	Gradients kernel.Matrix[float64]
	// Hessians holds zeros at first, and gets the second derivative in each score.
	Hessians kernel.Matrix[float64]
	// Probabilities is filled by a coupled loss, whose mixed second derivative in scores a and b is −p[a]·p[b].
	Probabilities kernel.Matrix[float64]
	// Scratch is for the loss's own use.
	Scratch [2][]float64
}

// Weight returns the weight of row i.
func (b *Batch) Weight(i int) float64 {
	if len(b.Weights) == 0 {
		return 1
	}
	return b.Weights[i]
}

// weighDerivatives multiplies each row's derivatives by its weight.
func (b *Batch) weighDerivatives() {
	for i, weight := range b.Weights {
		floats.Scale(weight, b.Gradients.Row(i))
		floats.Scale(weight, b.Hessians.Row(i))
		floats.Scale(math.Sqrt(weight), b.Probabilities.Row(i)) // They are only ever multiplied in pairs.
	}
}

// Sign is 1 for a row of a score's target class, and -1 for any other. It compiles to no branch.
func Sign(class, target int32) float64 {
	var same int
	if class == target {
		same = 2
	}
	return float64(same - 1)
}
