package classify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// MLPOptions configure [NeuralNetwork].
type MLPOptions struct {
	// Hidden holds the size of each hidden layer. The default is one of 64.
	Hidden []int
	// Iterations is the number of epochs: by default enough for about 6,000 steps, and from 10 to 300.
	Iterations int
	// Tolerance ends the run when ten epochs have not lowered the loss by this much. The default is to run them all.
	Tolerance float64
	// Rate is Adam's at the start. The default is 0.02, and less for wide layers.
	Rate float64
	// Seed decides the random choices.
	Seed uint64
}

// MLP is a feed-forward network of rectified units.
type MLP struct {
	Encoder learn.Encoder `json:"features"`
	// Sizes holds the size of the input and of each layer.
	Sizes []int `json:"sizes"`
	// Weights holds, layer by layer, a row for each unit below and then a row of biases.
	Weights model.Floats `json:"weights"`
	Target  targetScale  `json:"target"`
	// Objectives holds each epoch's mean: the log loss, or the squared error in the label's units.
	Objectives []float64 `json:"losses"`
}

// A targetScale standardises a numeric label. A constant one has no deviation, and so is predicted exactly.
type targetScale struct {
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"`
}

func (t targetScale) of(rows *learn.Rows, i int) float64 {
	if len(rows.Classes) > 0 {
		return float64(rows.Classes[i])
	}
	return (rows.Values[i] - t.Mean) / cmp.Or(t.Deviation, 1)
}

const (
	// MaxMLPFeatures is the widest input, since rows are held with their zeros.
	MaxMLPFeatures = 1 << 15
	shardValues    = 2 << 20
	mostBatch      = 256
	patience       = 10
)

// NeuralNetwork trains a network for classes or for values, on features that it standardises.
//
// Rows are dealt into shards of about 8 MB. In an epoch each shard takes Adam's steps through its own
// rows, and the shards' changes are summed into one: so an epoch is a single stage, whatever the size.
func NeuralNetwork(ctx context.Context, examples learn.Examples, options MLPOptions) (*MLP, error) {
	if options.Hidden == nil {
		options.Hidden = []int{64}
	}
	if len(options.Hidden) > 0 && slices.Min(options.Hidden) < 1 || options.Iterations < 0 || options.Rate < 0 {
		return nil, errors.New("the layers' sizes, the epochs and the rate must be above 0")
	}
	training, err := learn.Prepare(ctx, examples, learn.Options{Scale: true})
	if err != nil {
		return nil, err
	}
	m := &MLP{Encoder: training.Encoder}
	m.Sizes = slices.Concat([]int{m.Encoder.Width()}, options.Hidden, []int{max(len(m.Encoder.Classes), 1)})
	switch {
	case len(m.Encoder.Classes) == 1:
		return nil, fmt.Errorf("the label has only one class, %s", m.Encoder.Classes[0])
	case m.Sizes[0] > MaxMLPFeatures:
		return nil, fmt.Errorf("there are %d features, and a network takes at most %d; logreg and svm take any number", m.Sizes[0], MaxMLPFeatures)
	}
	if err := examples.Session().Fit("the network and its sums", 80*weightCount(m.Sizes)+8*mostBatch*float64(slices.Max(m.Sizes))); err != nil {
		return nil, err
	}
	rows, err := m.measureTarget(ctx, training)
	if err != nil {
		return nil, err
	}
	count := int((rows*int64(m.Sizes[0]+1)-1)/shardValues + 1)
	shards, err := deal.Apply(training.Rows, dealParams{m.Sizes[0], count, options.Seed, m.Target}).Cache(ctx)
	if err != nil {
		return nil, err
	}
	defer shards.Release()
	return m, m.train(ctx, shards, options)
}

// measureTarget sets the scale of a numeric label, and returns the number of rows.
func (m *MLP) measureTarget(ctx context.Context, training learn.Training) (rows int64, err error) {
	for _, n := range training.ClassRows {
		rows += n
	}
	if rows > 0 {
		return rows, nil
	}
	labels, err := moments.Of(ctx, table.Data{Blocks: labelValues.Apply(training.Rows, mr.None{}), Width: 1}, false)
	if err != nil || labels.Count == 0 {
		return 0, cmp.Or(err, learn.ErrNoRows)
	}
	m.Target = targetScale{labels.Mean()[0], labels.Deviation()[0]}
	if deviation := m.Target.Deviation; deviation != 0 && !(deviation > 1e-150 && deviation < 1e150) {
		return 0, fmt.Errorf("the values of %s are too large or too small for their squared errors to be held", m.Encoder.Label)
	}
	return labels.Count, nil
}

var labelValues = mr.Define("mlp.labels", func(_ mr.None, blocks mr.Flow[learn.Rows]) mr.Flow[table.Block] {
	return mr.Map(blocks, func(b learn.Rows) table.Block { return table.Block{Len: b.Len, Numbers: b.Values} })
})

func (m *MLP) train(ctx context.Context, shards mr.Cached[shard], o MLPOptions) error {
	rows := float64(shards.Len())
	each := int(rows)/shards.Partitions() + 1
	p := epochParams{sizes: m.Sizes, batch: min(max(each/32, 8), mostBatch), seed: o.Seed}
	p.steps = (each + p.batch - 1) / p.batch
	p.epochs = cmp.Or(o.Iterations, min(max(6000/p.steps, 10), 300))
	p.rate = cmp.Or(o.Rate, 0.02/math.Sqrt(max(1, float64(slices.Max(m.Sizes))/64)))
	weights := randomWeights(m.Sizes, rand.New(rand.NewPCG(o.Seed, math.MaxUint64)))
	p.state = slices.Concat(weights, make([]float32, 2*len(weights)))

	for ; p.epoch < p.epochs && !m.stalled(o.Tolerance); p.epoch++ {
		sums, err := epoch.Apply(shards.Dataset, p).One(ctx)
		if err != nil {
			return err
		}
		for i := range p.state {
			p.state[i] += float32(sums[i] / rows)
			if i >= 2*len(weights) {
				p.state[i] = max(p.state[i], 0) // Rounding must not make a mean square negative.
			}
		}
		loss := sums[len(p.state)] / rows
		if m.Encoder.Regress {
			loss *= 2 * m.Target.Deviation * m.Target.Deviation
		}
		if !number.IsFinite(loss + floats.Sum(sums[:len(weights)])) {
			return fmt.Errorf("the loss overflowed in epoch %d; lower --rate", p.epoch+1)
		}
		m.Objectives = append(m.Objectives, loss)
		shards.Session().ReportPass(mr.Pass{Number: p.epoch + 1, Measure: "loss", Objective: loss})
	}
	for _, w := range p.state[:len(weights)] {
		m.Weights = append(m.Weights, float64(w))
	}
	return nil
}

func (m *MLP) stalled(tolerance float64) bool {
	recent := len(m.Objectives) - patience
	return tolerance > 0 && recent > 0 && slices.Min(m.Objectives[:recent])-slices.Min(m.Objectives[recent:]) < tolerance
}

// Iterations returns the number of epochs that were run.
func (m *MLP) Iterations() int { return len(m.Objectives) }

// Features implements [learn.Model].
func (m *MLP) Features() *learn.Encoder { return &m.Encoder }

// Validate implements model.Validator.
func (m *MLP) Validate() error {
	if len(m.Sizes) < 2 || slices.Min(m.Sizes) < 1 || m.Sizes[0] != m.Encoder.Width() ||
		m.Sizes[len(m.Sizes)-1] != max(len(m.Encoder.Classes), 1) || weightCount(m.Sizes) != float64(len(m.Weights)) {
		return errors.New("its weights do not fit its layers")
	}
	return m.Encoder.Validate()
}

// Predict implements [learn.Model].
func (m *MLP) Predict(_ context.Context, data table.Data) (mr.Dataset[learn.Predictions], error) {
	bare := MLP{Encoder: learn.Encoder{Classes: m.Encoder.Classes}, Sizes: m.Sizes, Weights: m.Weights, Target: m.Target}
	return mlpJob.Apply(m.Encoder.Encode(data), bare), nil
}

var mlpJob = mr.Define("mlp.predict", func(m MLP, blocks mr.Flow[learn.Rows]) mr.Flow[learn.Predictions] {
	const batch = 64
	type room struct {
		*network[float64]
		filled []float64
	}
	classes := len(m.Encoder.Classes)
	return learn.PredictBlocks(blocks, classes, func(t *mr.Task, rows *learn.Rows, p *learn.Predictions) {
		r := mr.Scratch[room](t)
		if r.network == nil {
			r.network = newNetwork[float64](m.Sizes, batch)
		}
		for first := 0; first < rows.Len; first += batch {
			count := min(batch, rows.Len-first)
			for i := range count {
				copy(r.input(i), rows.Dense(&r.filled, first+i, first+i+1, m.Sizes[0]))
			}
			outputs := r.forward(m.Weights, count)
			copy(p.Probabilities[first*classes:], outputs)
			for i := 0; classes == 0 && i < count; i++ {
				p.Values[first+i] = m.Target.Mean + m.Target.Deviation*outputs[i]
			}
		}
		if classes > 0 {
			p.Softmax()
		}
	})
})
