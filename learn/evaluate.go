package learn

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// ResidualSample is the most rows that [Scores] keeps of a regression.
const ResidualSample = 2000

// Evaluate scores a model on the rows of a table that have a label.
func Evaluate(ctx context.Context, m Model, data table.Data) (*Scores, error) {
	data = data.Complete()
	o, err := measure(ctx, m, data)
	if err != nil {
		return nil, err
	}
	return o.scores(), nil
}

// SmallTraining is the most rows for which one more pass of an iterative method counts as cheap.
const SmallTraining = 100_000

// A TrainingScorer is a model whose fit gave its scores on the training rows.
type TrainingScorer interface{ TrainingScores() *Scores }

// CheapTrainingScores returns a model's scores on the examples, of so many rows, that it learnt from, if they cost little:
// the fit has given them, or it made many passes over at most [SmallTraining] rows. Otherwise it returns nil.
func CheapTrainingScores(ctx context.Context, m Model, examples Examples, rows int64) (*Scores, error) {
	if _, iterative := m.(model.Iterative); iterative && rows <= SmallTraining {
		return Evaluate(ctx, m, examples.Data)
	}
	if scorer, ok := m.(TrainingScorer); ok {
		return scorer.TrainingScores(), nil
	}
	return nil, nil
}

func measure(ctx context.Context, m Model, data table.Data) (o scoreSums, err error) {
	predictions, err := m.Predict(ctx, data)
	if err != nil {
		return o, err
	}
	return sumScores(ctx, predictions, m.Features().Classes)
}

func sumScores(ctx context.Context, predictions mr.Dataset[Predictions], classes []string) (o scoreSums, err error) {
	if len(classes) != 2 {
		return scoreJob.Apply(predictions, classes).One(ctx)
	}
	// The AUC needs the predictions again, so they are cached without what it does not read.
	kept, err := dropUnscoredJob.Apply(predictions, mr.None{}).Cache(ctx)
	if err != nil {
		return o, err
	}
	defer kept.Release()
	if o, err = scoreJob.Apply(kept.Dataset, classes).One(ctx); err != nil {
		return o, err
	}
	var sizes classSizes
	for pair, rows := range o.confusion {
		if at := slices.Index(classes, pair.actual); at >= 0 {
			sizes[at] += rows
		}
	}
	o.ranking, err = rank(ctx, kept.Dataset, sizes)
	return o, err
}

var dropUnscoredJob = mr.Define("learn.predict", func(_ mr.None, in mr.Flow[Predictions]) mr.Flow[Predictions] {
	return mr.Map(in, func(p Predictions) Predictions {
		p.Original = nil
		return p
	})
})

// scoreSums are scores in summation form.
type scoreSums struct {
	rows, unseen, strangers int64
	confusion               map[classPair]int64
	ranking                 ranking

	logLoss float64
	folds   []*Scores

	absoluteError float64
	values        moments.Spread
	squaredError  moments.Squares
	// sample holds the rows with the lowest random priorities. Once it is full, none from cutOff up can enter.
	sample []sampledResidual
	cutOff uint64
}

type classPair struct{ actual, predicted string }

type sampledResidual struct {
	Residual
	priority uint64
}

var scoreJob = mr.Define("learn.score", func(classes []string, in mr.Flow[Predictions]) mr.Flow[scoreSums] {
	return mr.Aggregate(in, mr.Aggregator[Predictions, scoreSums]{
		Zero: func() scoreSums { return scoreSums{confusion: map[classPair]int64{}} },
		Add: func(t *mr.Task, sum *scoreSums, blocks []Predictions) {
			for i := range blocks {
				sum.unseen += blocks[i].Unseen
				if len(classes) > 0 {
					sum.addClasses(&blocks[i], classes, mr.Scratch[[]int64](t))
				} else {
					sum.addValues(&blocks[i], mix(uint64(t.Partition())))
				}
			}
		},
		Merge: (*scoreSums).merge,
	})
})

// leastProbability bounds what one row adds to the log loss, at about 36.
const leastProbability = 0x1p-52

// addClasses counts the right answers by position first, since most are, and a map is slow.
func (o *scoreSums) addClasses(p *Predictions, classes []string, right *[]int64) {
	*right = codec.Extended(*right, len(classes))
	for i, predicted := range p.Classes {
		if !p.scored(i) {
			continue
		}
		o.rows++
		actual, probability := int(p.Truth.Classes[i]), 0.0
		if actual < len(classes) {
			probability = p.Probabilities[i*len(classes)+actual]
		}
		o.logLoss -= math.Log(max(probability, leastProbability))
		switch {
		case actual == int(predicted):
			(*right)[actual]++
		case actual < len(classes):
			o.confusion[classPair{classes[actual], classes[predicted]}]++
		default:
			o.strangers++
			o.confusion[classPair{strings.Clone(p.Truth.Strangers[actual-len(classes)]), classes[predicted]}]++
		}
	}
	for c, rows := range *right {
		if rows > 0 {
			o.confusion[classPair{classes[c], classes[c]}] += rows
		}
	}
	clear(*right)
}

func (o *scoreSums) addValues(p *Predictions, key uint64) {
	for i, predicted := range p.Values {
		if !p.scored(i) {
			continue
		}
		actual := p.Truth.Values[i]
		o.rows++
		o.values.Add(1, actual)
		o.squaredError.Add(1, actual-predicted)
		o.absoluteError += math.Abs(actual - predicted)
		if priority := mix(key + uint64(o.rows)); o.cutOff == 0 || priority < o.cutOff {
			o.sample = append(o.sample, sampledResidual{Residual{actual, predicted}, priority})
			if len(o.sample) >= 4*ResidualSample {
				o.trimSample()
			}
		}
	}
}

func (o *scoreSums) trimSample() {
	slices.SortFunc(o.sample, func(a, b sampledResidual) int { return cmp.Compare(a.priority, b.priority) })
	if len(o.sample) > ResidualSample {
		o.sample, o.cutOff = o.sample[:ResidualSample], o.sample[ResidualSample].priority
	}
}

// addFold merges a fold's sums, and keeps its own measures.
func (o *scoreSums) addFold(fold *scoreSums) {
	own := fold.scores()
	own.Classes, own.Confusion, own.ByClass, own.ROC, own.Residuals = nil, nil, nil, nil, nil
	o.folds = append(o.folds, own)
	o.merge(fold)
}

func (o *scoreSums) merge(later *scoreSums) {
	o.rows += later.rows
	o.unseen += later.unseen
	o.strangers += later.strangers
	o.logLoss += later.logLoss
	o.absoluteError += later.absoluteError
	if o.confusion == nil {
		o.confusion = map[classPair]int64{}
	}
	for pair, rows := range later.confusion {
		o.confusion[pair] += rows
	}
	o.ranking.add(later.ranking)
	o.values.Merge(later.values)
	o.squaredError.Merge(later.squaredError)
	o.sample = append(o.sample, later.sample...)
	if len(o.sample) >= 4*ResidualSample {
		o.trimSample()
	}
}
