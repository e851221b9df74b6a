package classify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// BayesOptions configure [NaiveBayes].
type BayesOptions struct {
	// Alpha is added to every count. The default is 1.
	Alpha float64
	// Scale treats the numbers as if they were standardised, which changes only the floor under their variances.
	Scale bool
}

// Bayes is a naive Bayes model. Its tables hold one value for each class, feature after feature.
type Bayes struct {
	Encoder learn.Encoder `json:"features"`
	Priors  model.Floats  `json:"priors"`
	// Means and Deviations describe the first features, which are Gaussian. A constant one has no deviation, and is ignored.
	Means      model.Floats `json:"means"`
	Deviations model.Floats `json:"deviations"`
	// LogRates holds, for the other features, the log probability of a word, a count or a category's value.
	LogRates model.Floats `json:"log_rates"`
}

// NaiveBayes fits p(class | x) ∝ p(class)·Π p(x[j] | class). It takes one pass, that of [learn.Survey],
// whose map counts and sums each feature by class and whose reduce merges those tables. Words and sparse counts are multinomial,
// other numbers are Gaussian, and categories are categorical. A row with a weight counts so many times.
func NaiveBayes(ctx context.Context, examples learn.Examples, options BayesOptions) (*Bayes, error) {
	alpha := cmp.Or(options.Alpha, 1)
	if !(alpha > 0 && alpha <= 1e100) {
		return nil, fmt.Errorf("alpha is %v, and must be above 0 and at most 1e100", alpha)
	}
	stats, err := learn.Survey(ctx, examples)
	if err != nil {
		return nil, err
	}
	classWeights, err := stats.Weigh(ctx, examples)
	if err != nil {
		return nil, err
	}
	b, total := &Bayes{Encoder: stats.Encoder}, floats.Sum(classWeights)
	for _, weight := range classWeights {
		b.Priors = append(b.Priors, weight/total)
	}
	if stats.Counts {
		for at, mean := range stats.Means {
			stats.Means[at] = mean * classWeights[at%len(b.Priors)]
			if !examples.Weighted() {
				stats.Means[at] = math.Round(stats.Means[at])
			}
		}
		b.addRates(stats.Means, alpha)
	} else {
		b.Means, b.Deviations = stats.Means, stats.Deviations
		b.floorVariances(options.Scale)
		if err := stats.CheckDeviations(); err != nil {
			return nil, err
		}
	}
	for _, counts := range append(stats.Levels, stats.Words) {
		b.addRates(counts, alpha)
	}
	return b, nil
}

// addRates turns the counts of one distribution's outcomes into smoothed log probabilities.
func (b *Bayes) addRates(counts []float64, alpha float64) {
	classes := len(b.Priors)
	totals := make([]float64, classes)
	kernel.AddDeviations(totals, make([]float64, classes), counts, slices.Repeat([]float64{-alpha}, classes))
	for c, total := range totals {
		totals[c] = 1 / total
	}
	kernel.Standardise(counts, counts, slices.Repeat([]float64{-alpha}, classes), totals)
	kernel.Log(counts, counts)
	if b.LogRates == nil {
		b.LogRates = counts
	} else {
		b.LogRates = append(b.LogRates, counts...)
	}
}

// floorVariances keeps a class in which a feature happens not to vary from ruling out every other value.
// The floor is the usual share of the widest feature's variance, but never a large share of a narrow feature's own.
func (b *Bayes) floorVariances(scale bool) {
	const ofWidest, mostOfOwn = 1e-9, 1e-2
	overall := make([]float64, b.gaussians())
	for j := range overall {
		overall[j] = b.pooled(j).Deviation()
	}
	widest := floats.Norm(overall, math.Inf(1))
	for j, deviation := range overall {
		floor := min(math.Sqrt(ofWidest)*widest, math.Sqrt(mostOfOwn)*deviation)
		if scale {
			floor = math.Sqrt(ofWidest) * deviation
		}
		own := b.byClass(b.Deviations, j)
		for c := range own {
			own[c] = math.Hypot(own[c], floor)
		}
	}
}

func (b *Bayes) gaussians() int { return len(b.Means) / len(b.Priors) }

func (b *Bayes) byClass(values []float64, j int) []float64 {
	return values[j*len(b.Priors):][:len(b.Priors)]
}

// pooled returns the spread of a Gaussian feature over all classes.
func (b *Bayes) pooled(j int) (all moments.Spread) {
	for c, prior := range b.Priors {
		all.Add(prior, b.byClass(b.Means, j)[c])
		all.Squares.Add(prior, b.byClass(b.Deviations, j)[c])
	}
	return all
}

// Telling returns for each class the n features that are the best evidence for it: those that add most
// to its divergence from all rows together. A Gaussian feature is named "high x" or "low x".
func (b *Bayes) Telling(n int) [][]string {
	type evidence struct {
		weight float64
		term   string
	}
	best, terms := make([][]evidence, len(b.Priors)), b.Encoder.Terms()
	// A feature enters a class's list if its weight is over that list's cutoff.
	cutoffs := make([]float64, len(best))
	enter := func(c int, weight float64, term string) {
		best[c] = append(best[c], evidence{weight, term})
		slices.SortStableFunc(best[c], func(a, b evidence) int { return cmp.Compare(b.weight, a.weight) })
		if len(best[c]) > n {
			best[c], cutoffs[c] = best[c][:n], best[c][n].weight
		}
	}
	for j := range b.gaussians() {
		all := b.pooled(j)
		for c, own := range b.byClass(b.Means, j) {
			side := "high "
			if own < all.Mean {
				side = "low "
			}
			if gap := (own - all.Mean) / all.Deviation(); gap*gap/2 > cutoffs[c] {
				enter(c, gap*gap/2, side+terms[j])
			}
		}
	}
	rates := make([]float64, len(b.Priors))
	for j, term := range terms[b.gaussians():] {
		logRates := b.byClass(b.LogRates, j)
		kernel.Exp(rates, logRates)
		logOverall := math.Log(floats.Dot(rates, b.Priors))
		for c, rate := range rates {
			if weight := rate * (logRates[c] - logOverall); weight > cutoffs[c] {
				enter(c, weight, term)
			}
		}
	}
	telling := make([][]string, len(best))
	for c, kept := range best {
		for _, e := range kept {
			telling[c] = append(telling[c], e.term)
		}
	}
	return telling
}

// Features implements [learn.Model].
func (b *Bayes) Features() *learn.Encoder { return &b.Encoder }

// ReadRows implements [model.Model].
func (b *Bayes) ReadRows(ctx context.Context, source model.Source) (table.Data, error) {
	return b.Encoder.ReadRows(ctx, source)
}

// Apply implements [model.Model].
func (b *Bayes) Apply(ctx context.Context, rows table.Data) (table.Result, error) {
	return learn.Table(ctx, b, rows)
}

// Validate implements [model.Validator].
func (b *Bayes) Validate() error {
	classes := len(b.Encoder.Classes)
	if classes == 0 || len(b.Priors) != classes || len(b.Means) != len(b.Deviations) ||
		len(b.Means) != 0 && len(b.Means) != classes*b.Encoder.NumberWidth() || len(b.Means)+len(b.LogRates) != classes*b.Encoder.Width() {
		return errors.New("its tables do not fit its classes and features")
	}
	return b.Encoder.Validate()
}

// Predict implements [learn.Model].
func (b *Bayes) Predict(_ context.Context, data table.Data) (mr.Dataset[learn.Predictions], error) {
	tables := *b
	tables.Encoder = learn.Encoder{}
	return bayesJob.Apply(b.Encoder.Encode(data), tables), nil
}

var bayesJob = mr.Define("bayes.predict", func(b Bayes, rows mr.Flow[learn.Rows]) mr.Flow[learn.Predictions] {
	classes, gaussians := len(b.Priors), b.gaussians()
	// The rates have a row for every feature, so that a sparse row can pick them by its columns.
	width, stride := gaussians+len(b.LogRates)/classes, kernel.Padded(classes)
	rates := kernel.Dense(make([]float64, width*stride), width, stride)
	for j := gaussians; j < width; j++ {
		copy(rates.Row(j), b.byClass(b.LogRates, j-gaussians))
	}
	base, factors := make([]float64, classes), make([]float64, len(b.Deviations))
	kernel.Log(base, b.Priors)
	for at, deviation := range b.Deviations {
		if deviation > 0 {
			base[at%classes] -= math.Log(deviation)
			factors[at] = min(1/deviation, math.MaxFloat64)
		}
	}
	// addGaussian adds a multiple of the log likelihood of x. Its bound keeps an absurd value from making a NaN.
	addGaussian := func(scores []float64, times float64, j int, x float64) {
		means := b.byClass(b.Means, j)
		for c, factor := range b.byClass(factors, j) {
			z := (x - means[c]) * factor
			scores[c] -= times * min(z*z/2, 1e300)
		}
	}
	allZero := slices.Clone(base)
	for j := range gaussians {
		addGaussian(allZero, 1, j, 0)
	}
	return learn.PredictBlocks(rows, classes, func(t *mr.Task, rows *learn.Rows, p *learn.Predictions) {
		dense, scores := len(rows.Numbers)/rows.Len, kernel.Resize(mr.Scratch[[]float64](t), stride)
		for i := range rows.Len {
			numbers := rows.Numbers[i*dense:][:dense]
			copy(scores, base)
			switch {
			case dense == 0:
				copy(scores, allZero)
			case gaussians == 0:
				kernel.AddVecMul(scores, numbers, rates.Part(0, 0, dense, stride))
			default:
				for j, x := range numbers {
					addGaussian(scores, 1, j, x)
				}
			}
			if len(rows.Sparse.Ends) > 0 {
				columns, values := rows.Sparse.Row(i)
				// The scores started from a row of zeros, so each value replaces its zero.
				for k := 0; k < len(columns) && int(columns[k]) < gaussians; k++ {
					addGaussian(scores, -1, int(columns[k]), 0)
					addGaussian(scores, 1, int(columns[k]), values[k])
				}
				kernel.AddGathered(scores, rates, columns, values)
			}
			copy(b.byClass(p.Probabilities, i), scores)
		}
		p.Softmax()
	})
})
