package learn

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// ResidualSample is the most rows that [Scores] keeps of a regression.
const ResidualSample = 2000

// Evaluate scores a model on the rows of a table that have a label.
func Evaluate(ctx context.Context, m Model, data table.Data) (*Scores, error) {
	o, err := measure(ctx, m, data)
	if err != nil {
		return nil, err
	}
	return o.scores(), nil
}

func measure(ctx context.Context, m Model, data table.Data) (o outcome, err error) {
	predictions, err := m.Predict(ctx, data)
	if err != nil {
		return o, err
	}
	classes := m.Features().Classes
	if len(classes) != 2 {
		return outcomeJob.Apply(predictions, classes).One(ctx)
	}
	// The AUC takes a second look, at much less than the input.
	kept, err := slimJob.Apply(predictions, mr.None{}).Cache(ctx)
	if err != nil {
		return o, err
	}
	defer kept.Release()
	if o, err = outcomeJob.Apply(kept.Dataset, classes).One(ctx); err != nil {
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

var slimJob = mr.Define("learn.predict", func(_ mr.None, in mr.Flow[Predictions]) mr.Flow[Predictions] {
	return mr.Map(in, func(p Predictions) Predictions {
		p.Original, p.Probabilities = nil, nil
		return p
	})
})

// An outcome is scores in summation form.
type outcome struct {
	rows, unseen, strangers int64
	confusion               map[classPair]int64
	ranking                 ranking

	values       moments.Spread
	squaredError moments.Squares
	// sample holds the rows with the lowest lots. Once it is full, none from cutOff up can enter.
	sample []drawnResidual
	cutOff uint64
}

type classPair struct{ actual, predicted string }

type drawnResidual struct {
	Residual
	lot uint64
}

var outcomeJob = mr.Define("learn.score", func(classes []string, in mr.Flow[Predictions]) mr.Flow[outcome] {
	return mr.Aggregate(in, mr.Aggregator[Predictions, outcome]{
		Zero: func() outcome { return outcome{confusion: map[classPair]int64{}} },
		Add: func(t *mr.Task, sum *outcome, blocks []Predictions) {
			for i := range blocks {
				if sum.unseen += blocks[i].Unseen; len(classes) > 0 {
					sum.addClasses(&blocks[i], classes, mr.Scratch[[]int64](t))
				} else {
					sum.addValues(&blocks[i], mix(uint64(t.Partition())))
				}
			}
		},
		Merge: (*outcome).merge,
	})
})

// addClasses counts the right answers by position first, since most are, and a map is slow.
func (o *outcome) addClasses(p *Predictions, classes []string, right *[]int64) {
	*right = codec.Extended(*right, len(classes))
	for i, predicted := range p.Classes {
		if !p.scored(i) {
			continue
		}
		o.rows++
		switch actual := int(p.Truth.Classes[i]); {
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

func (o *outcome) addValues(p *Predictions, key uint64) {
	for i, predicted := range p.Values {
		if !p.scored(i) {
			continue
		}
		actual := p.Truth.Values[i]
		o.rows++
		o.values.Add(1, actual)
		o.squaredError.Add(1, actual-predicted)
		if lot := mix(key + uint64(o.rows)); o.cutOff == 0 || lot < o.cutOff {
			if o.sample = append(o.sample, drawnResidual{Residual{actual, predicted}, lot}); len(o.sample) >= 4*ResidualSample {
				o.trimSample()
			}
		}
	}
}

func (o *outcome) trimSample() {
	slices.SortFunc(o.sample, func(a, b drawnResidual) int { return cmp.Compare(a.lot, b.lot) })
	if len(o.sample) > ResidualSample {
		o.sample, o.cutOff = o.sample[:ResidualSample], o.sample[ResidualSample].lot
	}
}

func (o *outcome) merge(later *outcome) {
	o.rows, o.unseen, o.strangers = o.rows+later.rows, o.unseen+later.unseen, o.strangers+later.strangers
	if o.confusion == nil {
		o.confusion = map[classPair]int64{}
	}
	for pair, rows := range later.confusion {
		o.confusion[pair] += rows
	}
	o.ranking.add(later.ranking)
	o.values.Merge(later.values)
	o.squaredError.Merge(later.squaredError)
	if o.sample = append(o.sample, later.sample...); len(o.sample) >= 4*ResidualSample {
		o.trimSample()
	}
}
