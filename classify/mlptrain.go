package classify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/classify/internal/network"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
)

// patience is how many epochs may pass without a gain.
const patience = 10

// An mlpTrainer runs a network's epochs, and decides when to stop.
type mlpTrainer struct {
	*MLP
	options  MLPOptions
	training *learn.Training
	rows     int64
}

// fit trains with the folds of [learn.Validation]. With one, it keeps that fold's network of the best epoch.
// With several, it finds the best epoch from all of them, and then trains on all rows up to that.
func (t *mlpTrainer) fit(ctx context.Context, examples learn.Examples) (err error) {
	var folds []learn.Fold
	if t.options.Validates() {
		if folds, err = learn.Validation(ctx, examples, t.rows, t.options.Seed); err != nil {
			return err
		}
	}
	options := network.Options{Epochs: t.options.Iterations, Rate: t.options.Rate, Seed: t.options.Seed, Average: len(folds) > 0}
	if len(folds) > 0 {
		if options.Epochs, err = t.validate(ctx, folds, options); err != nil || len(folds) == 1 {
			return err
		}
	}
	best := t.Iterations
	t.Iterations, t.Objectives = 0, nil
	shards, err := t.shuffle(ctx, t.training.Rows, t.rows)
	if err != nil {
		return err
	}
	defer shards.Release()
	run := network.NewTraining(shards, t.Sizes, options)
	for !run.Done() && !t.Converged {
		loss, err := run.Epoch(ctx)
		if err != nil {
			return err
		}
		if err := t.record(&t.Objectives, "loss", loss); err != nil {
			return err
		}
		t.Iterations++
		t.Converged = t.Iterations == best || stalled(t.Objectives, t.options.Tolerance)
	}
	t.Weights = run.Weights()
	return nil
}

func (t *mlpTrainer) shuffle(ctx context.Context, blocks mr.Dataset[learn.Rows], rows int64) (mr.Cached[network.Shard], error) {
	return network.Shuffle(ctx, blocks, t.Sizes[0], rows, t.Target, t.options.Seed)
}

// validate trains a network on each fold, in step, until their loss on the rows that they have not seen stops falling.
// It leaves the model as the first network was at the best epoch, and returns the epochs that the rate was to fall over.
func (t *mlpTrainer) validate(ctx context.Context, folds []learn.Fold, options network.Options) (epochs int, err error) {
	// A gain under this share of the loss is no reason to go on.
	const leastGain = 1e-4
	var runs []*network.Training
	var held []mr.Dataset[network.Shard]
	var heldRows float64
	for _, fold := range folds {
		train, err := t.shuffle(ctx, t.training.Part(fold.Train), t.rows)
		if err != nil {
			return 0, err
		}
		defer train.Release()
		test, err := t.shuffle(ctx, t.training.Part(fold.Test), t.rows/10+1)
		if err != nil {
			return 0, err
		}
		defer test.Release()
		if train.Len() == 0 {
			return 0, errors.New("validation leaves no row with a weight to learn from; set the number of epochs")
		}
		runs, held = append(runs, network.NewTraining(train, t.Sizes, options)), append(held, test.Dataset)
		options.Epochs = runs[0].Epochs()
		heldRows += float64(test.Len())
	}
	for !runs[0].Done() {
		var trainLoss, heldLoss float64
		for i, run := range runs {
			own, err := run.Epoch(ctx)
			if err != nil {
				return 0, err
			}
			unseen, err := run.Loss(ctx, held[i])
			if err != nil {
				return 0, err
			}
			trainLoss += own / float64(len(runs))
			heldLoss += unseen / max(1, heldRows)
		}
		t.Objectives = append(t.Objectives, t.inLabelUnits(trainLoss))
		if !number.IsFinite(trainLoss) {
			heldLoss = trainLoss
		}
		if err := t.record(&t.ValidationLosses, "validation loss", heldLoss); err != nil {
			return 0, err
		}
		best := floats.MinIdx(t.ValidationLosses)
		if best+1 == len(t.ValidationLosses) {
			t.Iterations, t.Weights = best+1, runs[0].Weights()
		}
		// A long run's loss falls slowly and unevenly, so it gets more time.
		if stalledFor(t.ValidationLosses, max(patience, t.Iterations/2), leastGain*t.ValidationLosses[best]) {
			t.Converged = len(folds) == 1
			break
		}
	}
	t.Objectives = t.Objectives[:t.Iterations]
	return options.Epochs, nil
}

// inLabelUnits turns half the squared error of a standardised label into the squared error of the label itself.
func (m *MLP) inLabelUnits(loss float64) float64 {
	if m.Encoder.Regress {
		return loss * (2 * m.Target.Deviation * m.Target.Deviation)
	}
	return loss
}

// record appends an epoch's loss to a list, and reports it.
func (t *mlpTrainer) record(losses *[]float64, measure string, loss float64) error {
	loss = t.inLabelUnits(loss)
	*losses = append(*losses, loss)
	if !number.IsFinite(loss) {
		return fmt.Errorf("%w in epoch %d", ErrLossOverflow, len(*losses))
	}
	t.training.Rows.Session().ReportPass(mr.Pass{Number: len(*losses), Measure: measure, Objective: loss})
	return nil
}

func stalled(losses []float64, tolerance float64) bool {
	return tolerance > 0 && stalledFor(losses, patience, tolerance)
}

// stalledFor reports whether so many of the latest epochs have lowered the best loss by less than the tolerance.
func stalledFor(losses []float64, epochs int, tolerance float64) bool {
	recent := len(losses) - epochs
	return recent > 0 && slices.Min(losses[:recent])-slices.Min(losses[recent:]) < tolerance
}
