package command

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/quarry/quarry/classify"
	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/models"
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
A label of text or whole numbers is a class, unless --regress is given. The result has
epoch and loss: the mean log loss, or the mean squared error.`,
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
	s, task := supervised.NewTraining(r), supervised.RegressFlag(r)
	var options classify.MLPOptions
	var hidden string
	frame.ParsedFlag(r.Flags, &hidden, "hidden", "the `SIZES` of the hidden layers, as in 64,32 (default 64)", func(text string) (_ string, err error) {
		options.Hidden, err = parseLayers(text)
		return text, err
	})
	frame.IntFlag(r.Flags, &options.Iterations, "iterations", 1, "train for `N` epochs (default: 10 to 300, by the input's size)")
	frame.FloatFlag(r.Flags, &options.Tolerance, "tolerance", frame.NonNegative, "stop when ten epochs lower the loss by less than `T` (default 0)")
	frame.FloatFlag(r.Flags, &options.Rate, "rate", frame.Positive, "the learning rate `R`, which then falls to 0 (default 0.02, less for wide layers)")
	keep := models.NewFlags(r)
	return func(ctx context.Context) error {
		examples, err := s.Read(ctx, task())
		if err != nil {
			return err
		}
		options.Seed = s.Seed
		m, err := supervised.FitAndTest(ctx, s, examples, func(e learn.Examples) (*classify.MLP, error) { return classify.NeuralNetwork(ctx, e, options) })
		if errors.Is(err, classify.ErrLossOverflow) {
			return fmt.Errorf("%w; lower --rate", err)
		}
		if err != nil {
			return err
		}
		s.DoubtClasses(&m.Encoder)
		frame.Record(r, "iterations", m.Iterations)
		frame.Record(r, "loss", m.Objectives[m.Iterations-1])
		r.Say("Trained %s for %s, to a loss of %.4g.", frame.Count(len(m.Weights), "weight"), frame.Count(m.Iterations, "epoch"), m.Objectives[m.Iterations-1])
		r.Page.Add("The loss, epoch by epoch", "On the training rows, as they were met.", report.Curve("epoch", "loss", m.Objectives))
		if err := mlpModel.SaveAndAssign(ctx, r, keep, m); err != nil {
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
