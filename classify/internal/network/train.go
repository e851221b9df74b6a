package network

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/mr"
)

// MaxBatch is the most rows in one step.
const MaxBatch = 256

// Options configure a [Training]. Where the epochs or the rate are 0, they follow from the sizes.
type Options struct {
	Epochs int
	Rate   float64
	Seed   uint64
	// Average makes the result a running mean of the weights, which is as good at any epoch as if the rate had fallen to 0 there.
	Average bool
}

// A Training is a network part of the way through its epochs.
type Training struct {
	shards mr.Cached[Shard]
	params epochParams
	// average is the running mean of the weights, if that was asked for.
	average []float32
}

// NewTraining starts from random weights. Sizes holds the size of the input and of each layer.
func NewTraining(shards mr.Cached[Shard], sizes []int, options Options) *Training {
	shardRows := int(shards.Len())/shards.Partitions() + 1
	p := epochParams{sizes: sizes, batch: min(max(shardRows/32, 8), MaxBatch), seed: options.Seed, average: options.Average}
	p.steps = (shardRows + p.batch - 1) / p.batch
	p.epochs = cmp.Or(options.Epochs, min(max(6000/p.steps, 10), 300))
	p.rate = cmp.Or(options.Rate, 0.02/math.Sqrt(max(1, float64(slices.Max(sizes))/64)))
	weights := randomWeights(sizes, rand.New(rand.NewPCG(options.Seed, math.MaxUint64)))
	p.state = slices.Concat(weights, make([]float32, 2*len(weights)))
	t := &Training{shards: shards, params: p}
	if options.Average {
		t.average = weights
	}
	return t
}

// Epochs returns how many epochs the run may have.
func (t *Training) Epochs() int { return t.params.epochs }

// Done reports whether all the epochs have been run.
func (t *Training) Done() bool { return t.params.epoch >= t.params.epochs }

// Epoch runs the next epoch and returns its mean loss, which is not finite if the loss or a weight overflowed.
func (t *Training) Epoch(ctx context.Context) (loss float64, err error) {
	sums, err := epochJob.Apply(t.shards.Dataset, t.params).One(ctx)
	if err != nil {
		return 0, err
	}
	t.params.epoch++
	state, rows := t.params.state, float64(t.shards.Len())
	weights := len(state) / 3
	for i := range state {
		state[i] += float32(sums[i] / rows)
		if i >= 2*weights {
			state[i] = max(state[i], 0) // Rounding must not make a mean square negative.
		}
	}
	// The mean is over about the last third of the epochs, so it forgets the start.
	share := float32(min(1, 3/float64(t.params.epoch+1)))
	for i := range t.average {
		t.average[i] += share * (float32(sums[len(state)+1+i]/rows) - t.average[i])
	}
	if !number.IsFinite(floats.Sum(sums[:weights])) {
		return math.NaN(), nil
	}
	return sums[len(state)] / rows, nil
}

// Weights returns, layer by layer, a row for each unit below and then a row of biases.
func (t *Training) Weights() []float64 {
	weights := make([]float64, len(t.params.state)/3)
	for i, w := range t.result() {
		weights[i] = float64(w)
	}
	return weights
}

func (t *Training) result() []float32 {
	if t.params.average {
		return t.average
	}
	return t.params.state[:len(t.params.state)/3]
}

type epochParams struct {
	sizes []int
	// state is the weights, then Adam's running means of their gradients and of the squares of those.
	state         []float32
	epoch, epochs int
	batch, steps  int // rows in a step, and steps in an epoch of an average shard
	rate          float64
	seed          uint64
	average       bool
}

// epochJob maps each shard to the change that its own steps make to the shared state, times its
// number of rows, followed by its loss and, if wanted, its mean weights times its rows. The reduce adds these vectors.
var epochJob = mr.Define("mlp.epoch", func(p epochParams, shards mr.Flow[Shard]) mr.Flow[[]float64] {
	size := len(p.state) + 1
	if p.average {
		size += len(p.state) / 3
	}
	return mr.Aggregate(shards, mr.VectorSum(size, func(t *mr.Task, sums []float64, shards []Shard) {
		st := mr.Scratch[shardTrainer](t)
		for _, s := range shards {
			sums[len(p.state)] += st.run(p, s)
			for i, x := range st.state {
				sums[i] += float64(s.rows) * float64(x-p.state[i])
			}
			for i, x := range st.weightSums {
				sums[len(p.state)+1+i] += float64(s.rows) * float64(x) / float64(st.summed)
			}
		}
	}))
})

// averagingPeriod is how many steps apart the weights are averaged. Nearer ones differ little.
const averagingPeriod = 4

// A shardTrainer takes the steps of one shard, with one goroutine's buffers.
type shardTrainer struct {
	*network[float32]
	state, gradient, targets, rowWeights []float32
	order                                []int32
	// weightSums adds up the weights after so many of the steps.
	weightSums []float32
	summed     int
}

// load makes some of a shard's examples the input.
func (st *shardTrainer) load(s *Shard, batch []int32) {
	width, stride := st.sizes[0], s.stride()
	st.targets, st.rowWeights = st.targets[:0], st.rowWeights[:0]
	for _, row := range batch { // This short loop also prefetches the rows.
		st.targets = append(st.targets, s.values[int(row)*stride+width])
	}
	for i, row := range batch {
		copy(st.input(i), s.values[int(row)*stride:])
		if stride > width+1 {
			st.rowWeights = append(st.rowWeights, s.values[int(row)*stride+width+1])
		}
	}
}

// run goes once through a shard in a random order, from the shared state, and returns the summed loss.
func (st *shardTrainer) run(p epochParams, s Shard) (loss float64) {
	if st.network == nil {
		st.network = newNetwork[float32](p.sizes, p.batch)
	}
	count := len(p.state) / 3
	copy(kernel.Resize(&st.state, len(p.state)), p.state)
	kernel.Resize(&st.gradient, count)
	if p.average {
		clear(kernel.Resize(&st.weightSums, count))
		st.summed = 0
	}
	random := rand.New(rand.NewPCG(p.seed, uint64(p.epoch)<<32|uint64(s.number)))
	for i := range kernel.Resize(&st.order, s.rows) {
		j := random.IntN(i + 1)
		st.order[i], st.order[j] = st.order[j], int32(i)
	}
	steps := (s.rows + p.batch - 1) / p.batch
	for step := range steps {
		batch := st.order[step*s.rows/steps : (step+1)*s.rows/steps]
		st.load(&s, batch)
		st.forward(st.state, len(batch))
		loss += st.backward(st.gradient, st.state, st.targets, st.rowWeights)
		// The rate falls evenly to zero over the whole run.
		left := 1 - (float64(p.epoch)+float64(step)/float64(steps))/float64(p.epochs)
		st.adam(p.rate*left, p.epoch*p.steps+step+1, len(batch))
		if p.average && (steps-1-step)%averagingPeriod == 0 {
			for i, w := range st.state[:count] {
				st.weightSums[i] += w
			}
			st.summed++
		}
	}
	return loss
}

// adam takes a step of Adam with decoupled weight decay.
func (st *shardTrainer) adam(rate float64, step, rows int) {
	const beta1, beta2, decay = 0.9, 0.999, 0.01
	// floor keeps the means of a unit that is never active from becoming subnormal, which is slow.
	const floor = 1e-15
	count := len(st.gradient)
	kernel.AdamStep{
		GradientScale: 1 / float32(rows), GradientOffset: floor, Beta1: beta1, Beta2: beta2, WeightFactor: float32(1 - rate*decay), Epsilon: 1e-8,
		LearningRate: float32(rate * math.Sqrt(1-math.Pow(beta2, float64(step))) / (1 - math.Pow(beta1, float64(step)))),
	}.Apply(st.state[:count], st.state[count:2*count], st.state[2*count:], st.gradient)
}
