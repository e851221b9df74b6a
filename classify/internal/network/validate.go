package network

import (
	"context"

	"github.com/quarry/quarry/mr"
)

// Loss returns the summed loss of some shards under the weights that have been reached.
func (t *Training) Loss(ctx context.Context, shards mr.Dataset[Shard]) (float64, error) {
	sums, err := lossJob.Apply(shards, lossParams{t.params.sizes, t.result()}).One(ctx)
	if err != nil {
		return 0, err
	}
	return sums[0], nil
}

type lossParams struct {
	sizes   []int
	weights []float32
}

var lossJob = mr.Define("mlp.validate", func(p lossParams, shards mr.Flow[Shard]) mr.Flow[[]float64] {
	return mr.Aggregate(shards, mr.VectorSum(1, func(t *mr.Task, sums []float64, shards []Shard) {
		st := mr.Scratch[shardTrainer](t)
		if st.network == nil {
			st.network = newNetwork[float32](p.sizes, MaxBatch)
		}
		for _, s := range shards {
			for first := 0; first < s.rows; first += MaxBatch {
				st.order = st.order[:0]
				for row := first; row < min(first+MaxBatch, s.rows); row++ {
					st.order = append(st.order, int32(row))
				}
				st.load(&s, st.order)
				st.forward(p.weights, len(st.order))
				sums[0] += st.loss(st.targets, st.rowWeights)
			}
		}
	}))
})
