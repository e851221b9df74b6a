package command

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/quarry/quarry/classify"
	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/supervised"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/table"
)

func init() {
	frame.Register(frame.Command{
		Name:  "mlp",
		Group: frame.GroupLearning,
		Short: "Predict classes or values with a neural network",
		Long: `A feed-forward network of rectified units, trained by Adam on features that it standardises.
It stops where the loss on rows that it has not learnt from is least. The result has
epoch and loss: the mean log loss, or the mean squared error.
` + supervised.AboutLabels,
		Memory: "about twenty copies of the weights. The rows are cached, and spill.",
		Examples: []string{
			"quarry mlp examples/stones.csv --label stone --hidden 16,8 --iterations 10 --holdout 0.2 --model mlp.model",
			"quarry predict examples/stones.csv --model mlp.model --top 5",
		},
		Define: defineMLP,
	})
}

var mlpModel = supervised.Register[classify.MLP]("mlp")

func defineMLP(r *frame.Run) func(context.Context) error {
	s := supervised.NewTraining(r)
	read := s.TaskFlags()
	var options classify.MLPOptions
	var hidden string
	frame.ParsedFlag(r.Flags, &hidden, "hidden", "the `SIZES` of the hidden layers, as in 64,32 (default 64)", func(text string) (_ string, err error) {
		options.Hidden, err = parseLayers(text)
		return text, err
	})
	frame.IntFlag(r.Flags, &options.Iterations, "iterations", 1, "train on all rows for `N` epochs (default: stop by validation)")
	frame.FloatFlag(r.Flags, &options.Tolerance, "tolerance", frame.NonNegative, "train on all rows, and stop when ten epochs lower the loss by less than `T`")
	var rates []float64
	frame.FloatCandidatesFlag(r.Flags, &rates, "rate", frame.Positive, "the learning rate `R`, which then falls to 0"+supervised.AboutCandidates+" (default 0.02, less for wide layers)")
	s.WithModel()
	return func(ctx context.Context) error {
		s.SplitsItself = len(rates) > 1 || options.Validates()
		examples, err := read(ctx)
		if err != nil {
			return err
		}
		options.Seed = s.Seed
		m, err := supervised.ChooseAndTest(ctx, s, examples, "rate", learn.Method[*classify.MLP]{
			Values: rates,
			Fit: func(e learn.Examples, rate float64) (*classify.MLP, error) {
				options.Rate = rate
				return classify.NeuralNetwork(ctx, e, options)
			},
		})
		if errors.Is(err, classify.ErrLossOverflow) {
			return fmt.Errorf("%w; lower --rate", err)
		}
		if err != nil {
			return err
		}
		frame.Record(r, "iterations", m.Iterations)
		frame.Record(r, "loss", m.Objectives[m.Iterations-1])
		r.Say("Trained %s for %s, to a loss of %.4g.", frame.Count(len(m.Weights), "weight"), frame.Count(m.Iterations, "epoch"), m.Objectives[m.Iterations-1])
		r.Page.Add("The loss, epoch by epoch", "On the training rows, as they were met.", report.Curve("epoch", "loss", m.Objectives))
		if tried := len(m.ValidationLosses); tried > 0 {
			frame.Record(r, "validation_loss", m.ValidationLosses[m.Iterations-1])
			r.Say("That was the best of %s on validation rows, where the loss was %.4g.", frame.Count(tried, "epoch"), m.ValidationLosses[m.Iterations-1])
			r.Page.Add("The validation loss", "On rows that were not learnt from.", report.Curve("epoch", "loss", m.ValidationLosses))
		}
		if err := supervised.SaveAndAssign(ctx, s, mlpModel, m); err != nil {
			return err
		}
		fields := []table.Field{{Name: "epoch", Kind: table.Int}, {Name: "loss", Kind: table.Float}}
		return r.WriteResult(ctx, table.NewResult(r.Session, fields, m.Iterations, func(i int, row *table.Row) { row.Int(int64(i + 1)).Float(m.Objectives[i]) }))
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
