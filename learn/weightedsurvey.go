package learn

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/mr"
)

// Weigh replaces the means, deviations and counts of a [Survey] with those in which each row counts as often as
// its weight says, and returns each class's weight. It takes two more passes, unless the examples are not weighted.
func (c *Statistics) Weigh(ctx context.Context, examples Examples) (classWeights []float64, err error) {
	if !examples.Weighted() {
		for _, rows := range c.ClassRows {
			classWeights = append(classWeights, float64(rows))
		}
		return classWeights, nil
	}
	e := &c.Encoder
	training := Training{Encoder: *e, Rows: e.encodeExamples(examples)}
	mean, err := training.Weigh(ctx, examples)
	if err != nil {
		return nil, err
	}
	plan := weightedPlan{Classes: len(e.Classes), Numbers: e.NumberWidth(), Width: e.Width()}
	if err := examples.Session().Fit("the weighted counts", 4*8*float64(plan.Classes)*float64(plan.Width)); err != nil {
		return nil, err
	}
	sums, err := weightedSurveyJob.Apply(training.Rows, plan).One(ctx)
	if err != nil {
		return nil, err
	}
	for at, spread := range sums.numbers {
		if zeros := sums.classes[at%plan.Classes] - spread.Count; e.DenseWidth() == 0 && zeros > 0 {
			spread.Add(zeros, 0)
		}
		c.Means[at], c.Deviations[at] = spread.Mean, spread.Deviation()
	}
	floats.Scale(mean, sums.classes)
	floats.Scale(mean, sums.counts)
	rest := sums.counts
	for _, counts := range c.Levels {
		rest = rest[copy(counts, rest):]
	}
	copy(c.Words, rest)
	return sums.classes, nil
}

type weightedPlan struct{ Classes, Numbers, Width int }

// weightedSums hold one value for each class, feature after feature. Counts are for the features after the numbers.
type weightedSums struct {
	classes, counts []float64
	numbers         []moments.Spread
}

var weightedSurveyJob = mr.Define("learn.survey-weights", func(p weightedPlan, rows mr.Flow[Rows]) mr.Flow[weightedSums] {
	return mr.Aggregate(rows, mr.Aggregator[Rows, weightedSums]{
		Zero: func() weightedSums {
			return weightedSums{make([]float64, p.Classes), make([]float64, (p.Width-p.Numbers)*p.Classes), make([]moments.Spread, p.Numbers*p.Classes)}
		},
		Add: func(_ *mr.Task, sums *weightedSums, blocks []Rows) {
			for b := range blocks {
				sums.add(p, &blocks[b])
			}
		},
		Merge: func(sums, later *weightedSums) {
			floats.Add(sums.classes, later.classes)
			floats.Add(sums.counts, later.counts)
			for at, spread := range later.numbers {
				sums.numbers[at].Merge(spread)
			}
		},
	})
})

func (s *weightedSums) add(p weightedPlan, rows *Rows) {
	dense := len(rows.Numbers) / rows.Len
	for i, weight := range rows.Weights {
		class := int(rows.Classes[i])
		s.classes[class] += weight
		for j, x := range rows.Numbers[i*dense:][:dense] {
			s.numbers[j*p.Classes+class].Add(weight, x)
		}
		if len(rows.Sparse.Ends) == 0 {
			continue
		}
		columns, values := rows.Sparse.Row(i)
		for k, column := range columns {
			if j := int(column); j < p.Numbers {
				s.numbers[j*p.Classes+class].Add(weight, values[k])
			} else {
				s.counts[(j-p.Numbers)*p.Classes+class] += weight * values[k]
			}
		}
	}
}
