package classify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/quarry/quarry/classify/internal/network"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// MLPOptions configure [NeuralNetwork].
type MLPOptions struct {
	// Hidden holds the size of each hidden layer. The default is one of 64.
	Hidden []int
	// Iterations is the number of epochs. By default, and unless Tolerance is set, the run stops where the loss on validation rows is least.
	Iterations int
	// Tolerance ends the run when ten epochs have not lowered the loss by this much.
	Tolerance float64
	// Rate is Adam's at the start. The default is 0.02, and less for wide layers.
	Rate float64
	// Seed decides the random choices.
	Seed uint64
}

// Validates reports whether validation decides when to stop.
func (o MLPOptions) Validates() bool { return o.Iterations == 0 && o.Tolerance <= 0 }

// MLP is a feed-forward network of rectified units.
type MLP struct {
	Encoder learn.Encoder `json:"features"`
	// Sizes holds the size of the input and of each layer.
	Sizes []int `json:"sizes"`
	// Weights holds, layer by layer, a row for each unit below and then a row of biases.
	Weights model.Floats        `json:"weights"`
	Target  network.TargetScale `json:"target"`
	// Objectives holds each epoch's mean: the log loss, or the squared error in the label's units.
	model.FitStats `json:"-"`
	// ValidationLosses holds the same for the validation rows, for each epoch that was tried. It is empty if there were none.
	ValidationLosses []float64 `json:"-"`
}

// MaxMLPFeatures is the widest input, since rows are held with their zeros.
const MaxMLPFeatures = 1 << 15

// ErrLossOverflow is the error for a training whose [MLPOptions].Rate is too high.
var ErrLossOverflow = errors.New("the loss overflowed")

// NeuralNetwork trains a network for classes or for values, on features that it standardises.
//
// Rows are shuffled into shards of about 8 MB. An epoch is one job, whatever the size: in its map, each shard
// takes Adam's steps through its own rows, and its reduce averages the shards' changes, weighted by their rows.
func NeuralNetwork(ctx context.Context, examples learn.Examples, options MLPOptions) (*MLP, error) {
	if options.Hidden == nil {
		options.Hidden = []int{64}
	}
	if len(options.Hidden) > 0 && slices.Min(options.Hidden) < 1 || options.Iterations < 0 || options.Rate < 0 {
		return nil, errors.New("the layers' sizes, the epochs and the rate must be above 0")
	}
	if options.Validates() {
		// The rows are read several times, to be split.
		parsed, err := examples.Blocks.Cache(ctx)
		if err != nil {
			return nil, err
		}
		defer parsed.Release()
		examples.Blocks = parsed.Dataset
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
	if err := examples.Session().Fit("the network and its sums", 80*network.WeightCount(m.Sizes)+8*network.MaxBatch*float64(slices.Max(m.Sizes))); err != nil {
		return nil, err
	}
	rows, err := m.measureTarget(ctx, training)
	if err != nil {
		return nil, err
	}
	if _, err := training.Weigh(ctx, examples); err != nil {
		return nil, err
	}
	trainer := mlpTrainer{MLP: m, options: options, training: &training, rows: rows}
	return m, trainer.fit(ctx, examples)
}

// measureTarget sets the scale of a numeric label, and returns the number of rows.
func (m *MLP) measureTarget(ctx context.Context, training learn.Training) (rows int64, err error) {
	if !m.Encoder.Regress {
		return training.Len(), nil
	}
	labels, err := moments.Of(ctx, table.Data{Blocks: labelValues.Apply(training.Rows, mr.None{}), Width: 1}, false)
	if err != nil || labels.Count == 0 {
		return 0, cmp.Or(err, learn.ErrNoRows)
	}
	m.Target = network.TargetScale{Mean: labels.Mean()[0], Deviation: labels.Deviation()[0]}
	if deviation := m.Target.Deviation; deviation != 0 && !(deviation > 1e-150 && deviation < 1e150) {
		return 0, fmt.Errorf("the values of %s are too large or too small for their squared errors to be held", m.Encoder.Label)
	}
	return labels.Count, nil
}

var labelValues = mr.Define("mlp.labels", func(_ mr.None, blocks mr.Flow[learn.Rows]) mr.Flow[table.Block] {
	return mr.Map(blocks, func(b learn.Rows) table.Block { return table.Block{Len: b.Len, Numbers: b.Values} })
})

// savedMLP is an [MLP] as JSON holds it. Unlike other models, it keeps its objectives.
type savedMLP struct {
	mlpFields
	Losses []float64 `json:"losses"`
}

// mlpFields is an [MLP] without its methods.
type mlpFields MLP

// MarshalJSON implements json.Marshaler.
func (m MLP) MarshalJSON() ([]byte, error) { return json.Marshal(savedMLP{mlpFields(m), m.Objectives}) }

// UnmarshalJSON implements json.Unmarshaler.
func (m *MLP) UnmarshalJSON(text []byte) error {
	var saved savedMLP
	if err := json.Unmarshal(text, &saved); err != nil {
		return err
	}
	*m = MLP(saved.mlpFields)
	m.Iterations, m.Objectives = len(saved.Losses), saved.Losses
	return nil
}

// Features implements [learn.Model].
func (m *MLP) Features() *learn.Encoder { return &m.Encoder }

// ReadRows implements [model.Model].
func (m *MLP) ReadRows(ctx context.Context, source model.Source) (table.Data, error) {
	return m.Encoder.ReadRows(ctx, source)
}

// Apply implements [model.Model].
func (m *MLP) Apply(ctx context.Context, rows table.Data) (table.Result, error) {
	return learn.Table(ctx, m, rows)
}

// Validate implements [model.Validator].
func (m *MLP) Validate() error {
	if len(m.Sizes) < 2 || slices.Min(m.Sizes) < 1 || m.Sizes[0] != m.Encoder.Width() ||
		m.Sizes[len(m.Sizes)-1] != max(len(m.Encoder.Classes), 1) || network.WeightCount(m.Sizes) != float64(len(m.Weights)) {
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
	classes := len(m.Encoder.Classes)
	return learn.PredictBlocks(blocks, classes, func(t *mr.Task, rows *learn.Rows, p *learn.Predictions) {
		predictor := mr.Scratch[network.Predictor](t)
		if classes > 0 {
			predictor.Outputs(p.Probabilities, m.Sizes, m.Weights, rows)
			p.Softmax()
			return
		}
		predictor.Outputs(p.Values, m.Sizes, m.Weights, rows)
		for i, output := range p.Values {
			p.Values[i] = m.Target.Mean + m.Target.Deviation*output
		}
	})
})
