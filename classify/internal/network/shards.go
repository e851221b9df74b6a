package network

import (
	"context"
	"math/rand/v2"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
)

// shardValues is about how many values a shard holds.
var shardValues = threshold.Size{Normal: 2 << 20, Tiny: 256}

// A TargetScale standardises a numeric label. A constant one has no deviation, and so is predicted exactly.
type TargetScale struct {
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"`
}

// target returns what the network is to learn for row i: its class, or its standardised value.
func (t TargetScale) target(rows *learn.Rows, i int) float64 {
	switch {
	case len(rows.Classes) > 0:
		return float64(rows.Classes[i])
	case t.Deviation == 0:
		return rows.Values[i] - t.Mean
	}
	return (rows.Values[i] - t.Mean) / t.Deviation
}

// An example is a row's features, followed by its target and, if the rows have weights, its weight.
type example []float32

// A Shard is the examples of one partition, end to end.
type Shard struct {
	number, rows int
	values       []float32
}

// stride returns the length of an example.
func (s *Shard) stride() int { return len(s.values) / s.rows }

// Records implements mr.Batch.
func (s *Shard) Records() int { return s.rows }

// Shuffle sends each of so many rows to a random shard, so that each shard is a fair sample even of a sorted table.
func Shuffle(ctx context.Context, blocks mr.Dataset[learn.Rows], width int, rows int64, target TargetScale, seed uint64) (mr.Cached[Shard], error) {
	shards := int((rows*int64(width+1)-1)/int64(shardValues.Get()) + 1)
	return shuffleJob.Apply(blocks, shuffleParams{width, shards, seed, target}).Cache(ctx)
}

type shuffleParams struct {
	width, shards int
	seed          uint64
	scale         TargetScale
}

var shuffleJob = mr.Define("mlp.shuffle", func(p shuffleParams, blocks mr.Flow[learn.Rows]) mr.Flow[Shard] {
	batches := mr.ShuffleRows(blocks, p.shards, func(t *mr.Task, in mr.In[learn.Rows], out *mr.RowShuffler[example, float32]) error {
		random := rand.NewPCG(p.seed, uint64(t.Partition()))
		buffer := mr.Scratch[[]float64](t)
		for block := range in.Borrowed() {
			for i := range block.Len {
				features := block.Dense(buffer, i, i+1, p.width)
				row := out.NewRow(hashing.Bucket(random.Uint64(), p.shards), p.width+1+min(1, len(block.Weights)))
				for j, x := range features {
					row[j] = float32(x)
				}
				row[p.width] = float32(p.scale.target(&block, i))
				if len(block.Weights) > 0 {
					row[p.width+1] = float32(block.Weights[i])
				}
			}
		}
		return nil
	})
	return mr.MapPartitions(batches, joinBatches)
})

func joinBatches(t *mr.Task, in mr.In[mr.Rows[example, float32]], out *mr.Out[Shard]) error {
	shard := mr.Scratch[Shard](t)
	*shard = Shard{number: t.Partition(), values: shard.values[:0]}
	for batch := range in.Records() {
		shard.rows += batch.Len
		shard.values = append(shard.values, batch.Values...)
	}
	if shard.rows > 0 {
		out.Emit(*shard)
	}
	return nil
}
