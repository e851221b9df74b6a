package classify

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
)

// A shard is rows of features, each followed by its target.
type shard struct {
	number, rows int
	values       []float32
}

// Records implements mr.Batch.
func (s *shard) Records() int { return s.rows }

type dealParams struct {
	width, shards int
	seed          uint64
	target        targetScale
}

// deal sends each row to a random shard, so that each is a fair sample even of a sorted table.
var deal = mr.Define("mlp.deal", func(p dealParams, blocks mr.Flow[learn.Rows]) mr.Flow[shard] {
	type room struct {
		pieces []shard
		filled []float64
	}
	pieces := mr.MapPartitions(blocks, func(t *mr.Task, in mr.In[learn.Rows], out *mr.Out[shard]) error {
		r, random := mr.Scratch[room](t), rand.NewPCG(p.seed, uint64(t.Partition()))
		for len(r.pieces) < p.shards {
			r.pieces = append(r.pieces, shard{number: len(r.pieces)})
		}
		send := func(piece *shard) {
			if piece.rows > 0 {
				out.Emit(*piece)
			}
			piece.rows, piece.values = 0, piece.values[:0]
		}
		for b := range in.Records() {
			for i := range b.Len {
				piece := &r.pieces[hashing.Bucket(random.Uint64(), p.shards)]
				if piece.add(b.Dense(&r.filled, i, i+1, p.width), p.target.of(&b, i)); len(piece.values) > max(1<<20/p.shards, 1<<10) {
					send(piece)
				}
			}
		}
		for i := range r.pieces {
			send(&r.pieces[i])
		}
		return nil
	})
	return mr.MapPartitions(mr.Partition(pieces, p.shards, func(s *shard) int { return s.number }), joinPieces)
})

func (s *shard) add(features []float64, target float64) {
	start := len(s.values)
	s.values, s.rows = slices.Grow(s.values, len(features)+1)[:start+len(features)], s.rows+1
	for j, row := 0, s.values[start:]; j < len(features) && j < len(row); j++ {
		row[j] = float32(features[j])
	}
	s.values = append(s.values, float32(target))
}

func joinPieces(t *mr.Task, in mr.In[shard], out *mr.Out[shard]) error {
	whole := mr.Scratch[shard](t)
	*whole = shard{number: t.Partition(), values: whole.values[:0]}
	for piece := range in.Records() {
		whole.rows, whole.values = whole.rows+piece.rows, append(whole.values, piece.values...)
	}
	if whole.rows > 0 {
		out.Emit(*whole)
	}
	return nil
}

type epochParams struct {
	sizes []int
	// state is the weights, then Adam's running means of their gradients and of the squares of those.
	state         []float32
	epoch, epochs int
	batch, steps  int // rows in a step, and steps in an epoch of an average shard
	rate          float64
	seed          uint64
}

// epoch has each shard descend from the shared state through its own rows. It adds up the
// changes, each times its shard's rows, and then the loss.
var epoch = mr.Define("mlp.epoch", func(p epochParams, shards mr.Flow[shard]) mr.Flow[[]float64] {
	return mr.Aggregate(shards, mr.VectorSum(len(p.state)+1, func(t *mr.Task, sums []float64, shards []shard) {
		d := mr.Scratch[trainer](t)
		for _, s := range shards {
			sums[len(p.state)] += d.run(p, s)
			for i, x := range d.state {
				sums[i] += float64(s.rows) * float64(x-p.state[i])
			}
		}
	}))
})

type trainer struct {
	*network[float32]
	state, gradient, targets []float32
	order                    []int32
}

func (d *trainer) run(p epochParams, s shard) (loss float64) {
	if d.network == nil {
		d.network = newNetwork[float32](p.sizes, p.batch)
	}
	count, width := len(p.state)/3, p.sizes[0]
	copy(kernel.Resize(&d.state, len(p.state)), p.state)
	kernel.Resize(&d.gradient, count)
	random := rand.New(rand.NewPCG(p.seed, uint64(p.epoch)<<32|uint64(s.number)))
	for i := range kernel.Resize(&d.order, s.rows) {
		j := random.IntN(i + 1)
		d.order[i], d.order[j] = d.order[j], int32(i)
	}
	steps := (s.rows + p.batch - 1) / p.batch
	for step := range steps {
		batch := d.order[step*s.rows/steps : (step+1)*s.rows/steps]
		d.targets = d.targets[:0]
		for _, row := range batch { // This short loop also starts every row on its way from memory.
			d.targets = append(d.targets, s.values[int(row)*(width+1)+width])
		}
		for i, row := range batch {
			copy(d.input(i), s.values[int(row)*(width+1):])
		}
		d.forward(d.state, len(batch))
		loss += d.backward(d.gradient, d.state, d.targets)
		// The rate falls evenly to zero over the whole run.
		left := 1 - (float64(p.epoch)+float64(step)/float64(steps))/float64(p.epochs)
		d.adam(p.rate*left, p.epoch*p.steps+step+1, len(batch))
	}
	return loss
}

// adam takes a step of Adam with decoupled weight decay.
func (d *trainer) adam(rate float64, step, rows int) {
	const memory, squareMemory, decay = 0.9, 0.999, 0.01
	// floor keeps the means of a silent unit from going subnormal, which is slow.
	const floor = 1e-15
	count := len(d.gradient)
	kernel.AdamStep{
		GradientScale: 1 / float32(rows), GradientOffset: floor, Beta1: memory, Beta2: squareMemory, WeightFactor: float32(1 - rate*decay), Epsilon: 1e-8,
		LearningRate: float32(rate * math.Sqrt(1-math.Pow(squareMemory, float64(step))) / (1 - math.Pow(memory, float64(step)))),
	}.Apply(d.state[:count], d.state[count:2*count], d.state[2*count:], d.gradient)
}
