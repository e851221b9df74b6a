// Package recommend finds items for users, similar items and predicted ratings, by alternating least squares.
//
// Each user has a vector x and each item a vector y. For interactions of strength s they minimise
//
//	Σ over all pairs c·(p − x·y)² + λ·(Σ|x|² + Σ|y|²)
//
// where p = 1 and c = 1 + α·log₂(1 + s/mean s) for an interaction, and p = 0 and c = 1 otherwise (Hu, Koren
// and Volinsky 2008). For ratings the sum is over the rated pairs, p is the standardised rating, c is 1,
// and x·y includes a bias for the user and one for the item.
//
// The pairs are grouped once by user and once by item. A half-step broadcasts one side's vectors,
// and its map solves a small linear system for each line of the other side.
package recommend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// The defaults and limits of [Options].
const (
	DefaultCount      = 10
	DefaultFactors    = 64
	DefaultIterations = 12
	MaxFactors        = 1024
)

// maxConfidence keeps the linear systems well enough conditioned to solve.
const maxConfidence = 1e6

// ErrEmpty says that there is no pair to use.
var ErrEmpty = errors.New("there are no pairs of a user and an item to use")

// Options are the settings of [Fit].
type Options struct {
	// Ratings takes the rows' numbers as ratings to predict, and not as strengths.
	Ratings bool
	// Count is the length of each list.
	Count int
	// Factors is the length of the vectors. The default is no more than the users or the items.
	Factors int
	// L2 is the penalty λ. If it is nil, it is chosen by validation.
	L2 *float64
	// Confidence is α. The default is chosen with the penalty, or is 1 if that is given.
	Confidence float64
	// PopularityWeight is [Model.PopularityWeight]. If it is nil, it is chosen with the penalty, or is 0 if that is given.
	PopularityWeight *float64
	Iterations       int
	// Test holds rows to score the model on. Holdout instead takes that share of the distinct pairs.
	Test    *table.Data
	Holdout float64
	Seed    uint64
}

// A Result is a model with the pairs that it learnt from.
type Result struct {
	Model *Model
	// Users and Items count those of the input, and Pairs the distinct pairs that were learnt from.
	Users, Items int
	Pairs        int64
	// Unknown counts the users who have no such pair.
	Unknown int
	// Trials lists the settings that validation tried.
	Trials []Trial
	// Residuals holds how far each pass moved an item's vector, as a root mean square.
	Residuals []float64
	// One of the scores is set if there were pairs to test on.
	RankingScores *RankingScores
	RatingScores  *RatingScores

	learnt matrix
	users  []string
}

func (o *Options) check() error {
	switch {
	case o.Count < 0 || o.Iterations < 0:
		return errors.New("the count and the iterations cannot be negative")
	case o.Factors < 0 || o.Factors > MaxFactors:
		return fmt.Errorf("the factors must number from 1 to %d, not %d", MaxFactors, o.Factors)
	case o.L2 != nil && !(*o.L2 >= 0 && *o.L2 <= maxValue):
		return fmt.Errorf("the penalty must be from 0 to %g, not %g", maxValue, *o.L2)
	case !(o.Confidence >= 0 && o.Confidence <= maxConfidence):
		return fmt.Errorf("the confidence must be from 0 to %g, not %g", maxConfidence, o.Confidence)
	case o.PopularityWeight != nil && (o.Ratings || !(*o.PopularityWeight >= 0 && *o.PopularityWeight <= maxValue)):
		return fmt.Errorf("the weight of popularity must be from 0 to %g, and is not for ratings", maxValue)
	case !(o.Holdout >= 0 && o.Holdout < 1):
		return fmt.Errorf("the share to hold out must be below 1 and not negative, not %g", o.Holdout)
	case o.Holdout > 0 && o.Test != nil:
		return errors.New("give test rows or a share to hold out, not both")
	}
	return nil
}

// Fit learns from rows of a user and an item, as text, and perhaps one number.
func Fit(ctx context.Context, data table.Data, options Options) (_ *Result, err error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	p, err := readPairs(ctx, data, options.Ratings)
	if err != nil {
		return nil, err
	}
	defer p.ids.Release()
	r := &Result{Users: len(p.names[userSide]), Items: len(p.names[itemSide]), users: p.names[userSide]}
	r.Model = &Model{
		Columns: slices.Concat(data.Text, data.Numbers), Schema: data.Schema,
		Count: cmp.Or(options.Count, DefaultCount), Items: p.names[itemSide],
		Settings: Settings{Ratings: options.Ratings, Factors: cmp.Or(options.Factors, min(DefaultFactors, r.Users, r.Items))},
	}
	if options.Ratings {
		r.Model.Users = r.users
	} else {
		r.Model.Settings.Confidence = cmp.Or(options.Confidence, 1)
	}
	// Each vector is held by the driver and by a broadcast.
	what := fmt.Sprintf("the factors of %d users and %d items", r.Users, r.Items)
	if err := data.Session().Fit(what, float64(r.Users+r.Items)*float64(2*8*r.Model.Settings.width())); err != nil {
		return nil, err
	}
	all, err := newMatrix(func(side int) (mr.Cached[lines], error) { return p.group(ctx, side) })
	if err != nil {
		return nil, err
	}
	p.ids.ReleaseBlocks()
	r.learnt = all
	var held heldOut
	if options.Holdout > 0 {
		defer all.release()
		if r.learnt, held, err = all.without(ctx, options.Holdout, options.Seed); err != nil {
			return nil, err
		}
	}
	if err := r.fitAndScore(ctx, held, options); err != nil {
		r.Release()
		return nil, err
	}
	return r, nil
}

func (r *Result) fitAndScore(ctx context.Context, held heldOut, options Options) (err error) {
	if options.Test != nil {
		p, err := readPairs(ctx, *options.Test, options.Ratings)
		if err != nil {
			return fmt.Errorf("the test rows: %w", err)
		}
		defer p.ids.Release()
		users, err := p.group(ctx, userSide)
		if err != nil {
			return err
		}
		defer users.Release()
		held = heldOut{users.Dataset, [2][]int{findAll(r.users, p.names[userSide]), findAll(r.Model.Items, p.names[itemSide])}}
	}
	if r.Pairs, err = r.Model.measure(ctx, r.learnt); err != nil {
		return err
	}
	if r.Pairs == 0 {
		return ErrEmpty
	}
	if r.Unknown, err = countEmpty(ctx, r.learnt[userSide].Dataset); err != nil {
		return err
	}
	if options.L2 != nil {
		r.Model.Settings.L2 = *options.L2
	} else if err := r.tune(ctx, options.Seed, options.Confidence > 0); err != nil {
		return err
	}
	if options.PopularityWeight != nil {
		r.Model.PopularityWeight = *options.PopularityWeight
	}
	r.Residuals, err = r.Model.learn(ctx, r.learnt, r.sizes(), cmp.Or(options.Iterations, DefaultIterations), options.Seed)
	if err != nil || options.Test == nil && options.Holdout == 0 {
		return err
	}
	return r.score(ctx, held)
}

func (r *Result) score(ctx context.Context, held heldOut) error {
	if !r.Model.Settings.Ratings {
		scores, err := r.Model.scoreRanking(ctx, r.learnt[userSide].Dataset, held, r.Model.Count, 1)
		if scores.Users > 0 {
			r.RankingScores = &scores
		}
		return err
	}
	rmse, rows, err := r.Model.rmse(ctx, held)
	if err != nil || rows == 0 {
		return err
	}
	biases := *r.Model
	biases.Settings.Factors = 0
	if _, err := biases.learn(ctx, r.learnt, r.sizes(), DefaultIterations, 0); err != nil {
		return err
	}
	r.RatingScores = &RatingScores{Rows: rows, RMSE: rmse}
	r.RatingScores.BaselineRMSE, _, err = biases.rmse(ctx, held)
	return err
}

func (r *Result) sizes() [2]int { return [2]int{r.Users, r.Items} }

// Table returns each user's best new items, with the columns user, rank, item and score.
func (r *Result) Table(ctx context.Context) (table.Result, error) {
	return r.Model.table(ctx, r.learnt[userSide].Dataset, r.users, false)
}

// SimilarTable returns each item's nearest by the cosine of their factors, with the columns item, rank, similar and score.
func (r *Result) SimilarTable(ctx context.Context) (table.Result, error) {
	return r.Model.table(ctx, r.learnt[itemSide].Dataset, r.Model.Items, true)
}

// Release frees the pairs. The model stays usable.
func (r *Result) Release() { r.learnt.release() }

// measure sets the items' popularity and the statistics of the values, and returns the number of pairs.
func (m *Model) measure(ctx context.Context, learnt matrix) (pairs int64, err error) {
	m.Popularity = make([]float64, len(m.Items))
	m.Lowest, m.Highest = maxValue, -maxValue
	var mean, squares float64
	users := 0
	err = eachLine(ctx, learnt[userSide].Dataset, func(_ int, items []uint32, values []float64) {
		users++
		for j, value := range values {
			m.Popularity[items[j]]++
			m.Lowest, m.Highest = min(m.Lowest, value), max(m.Highest, value)
			pairs++
			if difference := value - mean; difference != 0 { // Welford's update
				mean += difference / float64(pairs)
				squares += difference * (value - mean)
			}
		}
	})
	for item := range m.Popularity {
		m.Popularity[item] /= float64(users)
	}
	m.Settings.Mean, m.Settings.Deviation = mean, cmp.Or(math.Sqrt(squares/float64(max(pairs, 1))), 1)
	return pairs, err
}

// learn sets the vectors, and returns how far each pass moved them.
func (m *Model) learn(ctx context.Context, learnt matrix, sizes [2]int, passes int, seed uint64) ([]float64, error) {
	m.UserVectors, m.ItemVectors = nil, nil
	f, changes, err := alternate(ctx, learnt, m.Settings, sizes, passes, seed)
	m.ItemVectors = f[itemSide]
	if m.Settings.Ratings {
		m.UserVectors = f[userSide]
	}
	return changes, err
}

func countEmpty(ctx context.Context, in mr.Dataset[lines]) (empty int, err error) {
	err = eachLine(ctx, in, func(_ int, others []uint32, _ []float64) {
		if len(others) == 0 {
			empty++
		}
	})
	return empty, err
}
