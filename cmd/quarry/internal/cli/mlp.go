package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/quarry/quarry/classify"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/table"
)

func init() {
	register(command{
		name:    "mlp",
		group:   learning,
		meaning: "Predict classes or values with a neural network",
		about: `A feed-forward network of rectified units, trained by Adam on features that it standardises.
A label of text or whole numbers is a class, unless --regress is given. The result has
epoch and loss: the mean log loss, or the mean squared error.`,
		memory: "about twenty copies of the weights. The rows are cached, and spill.",
		examples: []string{
			"quarry mlp examples/stones.csv --label stone --hidden 16,8 --iterations 10 --holdout 0.2 --model mlp.model",
			"quarry predict examples/stones.csv --model mlp.model --top 5",
		},
		define: defineMLP,
	})
}

var mlpModel = registerSupervised[classify.MLP]("mlp")

func defineMLP(r *run) func(context.Context) error {
	s, kind := r.supervisedFlags(), r.regressFlag()
	var options classify.MLPOptions
	var hidden string
	parsedFlag(r.flags, &hidden, "hidden", "the `SIZES` of the hidden layers, as in 64,32 (default 64)", func(text string) (_ string, err error) {
		options.Hidden, err = parseLayers(text)
		return text, err
	})
	intFlag(r.flags, &options.Iterations, "iterations", 1, "train for `N` epochs (default: 10 to 300, by the input's size)")
	floatFlag(r.flags, &options.Tolerance, "tolerance", nonNegative, "stop when ten epochs lower the loss by less than `T` (default 0)")
	floatFlag(r.flags, &options.Rate, "rate", positive, "the learning rate `R`, which then falls to 0 (default 0.02, less for wide layers)")
	keep := r.modelFlags()
	return func(ctx context.Context) error {
		examples, err := s.read(ctx, kind)
		if err != nil {
			return err
		}
		options.Seed = s.seed
		m, err := fitAndTest(ctx, s, examples, func(e learn.Examples) (*classify.MLP, error) { return classify.NeuralNetwork(ctx, e, options) })
		if err != nil {
			return err
		}
		s.doubtClasses(&m.Encoder)
		record(r, "iterations", m.Iterations())
		record(r, "loss", m.Objectives[m.Iterations()-1])
		r.say("Trained %s for %s, to a loss of %.4g.", count(len(m.Weights), "weight"), count(m.Iterations(), "epoch"), m.Objectives[m.Iterations()-1])
		r.page.Add("The loss, epoch by epoch", "On the training rows, as they were met.", report.Curve("epoch", "loss", m.Objectives))
		if err := mlpModel.keep(ctx, r, keep, m); err != nil {
			return err
		}
		fields := []table.Field{{Name: "epoch", Kind: table.Int}, {Name: "loss", Kind: table.Float}}
		return r.emit(ctx, table.NewResult(r.session, fields, m.Iterations(), func(i int, row *table.Row) { row.Int(int64(i + 1)).Float(m.Objectives[i]) }))
	}
}

func parseLayers(text string) (sizes []int, err error) {
	for part := range strings.SplitSeq(text, ",") {
		size, err := strconv.ParseInt(strings.TrimSpace(part), 10, 32)
		if err != nil || size < 1 {
			return nil, errors.New("want whole numbers above 0, such as 64,32")
		}
		sizes = append(sizes, int(size))
	}
	return sizes, nil
}

// regressFlag declares --regress, for a command that predicts either classes or values.
func (r *run) regressFlag() labelKind {
	regress := r.flags.Bool("regress", false, "take a label of whole numbers as a value, not a class")
	return func(label table.InputColumn) bool {
		return *regress || (label.Numeric || r.table.Sparse()) && slices.ContainsFunc(label.Sample, hasFraction)
	}
}

// doubtClasses warns of a label of whole numbers that has so many that it is more likely a measurement.
func (s *supervised) doubtClasses(e *learn.Encoder) {
	const many = 30
	isText := func(class string) bool {
		_, err := strconv.ParseFloat(class, 64)
		return err != nil
	}
	if len(e.Classes) > many && !slices.ContainsFunc(e.Classes, isText) {
		s.r.warn(fmt.Sprintf("each of the %d numbers in %s was taken as a class; --regress takes them as values", len(e.Classes), e.Label))
	}
}

// hasFraction reports whether a cell of a numeric column, with either decimal mark, is not a whole number.
func hasFraction(cell string) bool {
	x, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	return err == nil && x-math.Floor(x) > 0
}
