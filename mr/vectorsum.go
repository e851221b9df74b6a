package mr

import "github.com/quarry/quarry/internal/kernel"

// VectorSum returns the commonest aggregator: n floats, to which add adds each block.
func VectorSum[T any](n int, add func(t *Task, sum []float64, block []T)) Aggregator[T, []float64] {
	return Aggregator[T, []float64]{
		Zero:  func() []float64 { return make([]float64, n) },
		Add:   func(t *Task, sum *[]float64, block []T) { add(t, *sum, block) },
		Merge: func(sum, later *[]float64) { kernel.AddScaled(*sum, 1, *later) },
	}
}
