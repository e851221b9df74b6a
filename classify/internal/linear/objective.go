package linear

import (
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
)

// A lossRequest asks for the loss of all rows at some weights, with its derivatives.
type lossRequest struct {
	Scorer
	// Targets holds the class that each score stands for.
	Targets   []int32
	Curvature curvature
	// MarginLimits, unless it is empty, asks for the rows in each score's margin, if they hold fewer than so many values.
	MarginLimits []int
}

// lossSums are the answer to a request, in summation form.
type lossSums struct {
	// losses has a sum for each score. A coupled loss uses only the first.
	losses []float64
	// gradient has the shape of the weights. hessian holds two such tables for a diagonal, and otherwise square blocks.
	gradient, hessian []float64
	margins           []Margin
	// values counts the feature values that the rows hold.
	values int
}

// defineLossJob defines the job of one pass: the loss is summed over each partition, and the sums are added.
func defineLossJob(name string, loss Loss) lossJob {
	return mr.Define(name, func(r lossRequest, rows mr.Flow[learn.Rows]) mr.Flow[lossSums] {
		return mr.Aggregate(rows, mr.Aggregator[learn.Rows, lossSums]{
			Zero: r.zero,
			Add: func(t *mr.Task, sums *lossSums, blocks []learn.Rows) {
				mr.Scratch[evaluator](t).add(sums, loss, &r, blocks)
			},
			Merge: r.merge,
		})
	})
}

type lossJob = mr.Job[lossRequest, learn.Rows, lossSums]

func (r *lossRequest) zero() lossSums {
	return lossSums{
		losses:   make([]float64, len(r.Targets)),
		gradient: kernel.PooledZeros(len(r.Weights)),
		hessian:  make([]float64, r.hessianSize()),
		margins:  make([]Margin, len(r.MarginLimits)),
	}
}

func (r *lossRequest) merge(sums, later *lossSums) {
	sums.values += later.values
	kernel.AddScaled(sums.losses, 1, later.losses)
	kernel.AddScaled(sums.gradient, 1, later.gradient)
	kernel.ReturnToPool(later.gradient)
	kernel.AddScaled(sums.hessian, 1, later.hessian)
	for k, limit := range r.MarginLimits {
		sums.margins[k].merge(&later.margins[k], limit)
	}
}

// An evaluator adds rows to the sums, with one goroutine's buffers.
type evaluator struct {
	chunk
	Batch
	buffers             [3][]float64
	squares, rowWeights []float64
}

func (e *evaluator) add(sums *lossSums, loss Loss, r *lossRequest, blocks []learn.Rows) {
	for b := range blocks {
		block := &blocks[b]
		sums.values += len(block.Numbers) + len(block.Sparse.Values)
		e.each(block, r.Centre, func() {
			e.resetBatch(r)
			r.score(e.Gradients, &e.chunk)
			loss.Evaluate(&e.Batch, sums.losses)
			e.weighDerivatives()
			r.addTransposed(sums.gradient, e.Gradients, &e.chunk, nil)
			e.addCurvature(sums.hessian, r)
			for k, limit := range r.MarginLimits {
				sums.margins[k].add(e, k, limit)
			}
		})
	}
}

// resetBatch gives the batch the classes and the size of the chunk.
func (e *evaluator) resetBatch(r *lossRequest) {
	n := e.dense.Rows
	for i, m := range []*kernel.Matrix[float64]{&e.Gradients, &e.Hessians, &e.Probabilities} {
		*m = kernel.Dense(kernel.Resize(&e.buffers[i], n*r.Stride), n, r.Stride)
	}
	clear(e.Hessians.Data)
	e.Classes = e.rows.Classes[e.start:][:n]
	e.Targets, e.Weights = r.Targets, nil
	if len(e.rows.Weights) > 0 {
		e.Weights = e.rows.Weights[e.start:][:n]
	}
}
