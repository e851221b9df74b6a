package recommend

import (
	"context"
	"math"

	"github.com/quarry/quarry/internal/threshold"
)

const (
	validationShare = 0.2
	trialPasses     = 6
	maxTrials       = 16
)

var (
	// minTunedPairs is the least number of pairs of which a share says anything about the settings.
	minTunedPairs = threshold.Size{Normal: 500, Tiny: 20}
	// validationUsers is about the most users whose lists score a trial.
	validationUsers = threshold.Size{Normal: 4000, Tiny: 4}
)

// A Trial is settings that were tried, with their NDCG or RMSE on the pairs kept for validation.
type Trial struct{ L2, Confidence, Score float64 }

// noiseLevel is about the largest singular value of a random matrix with so many entries of size 1.
// A penalty removes the factors whose singular values are below it, so this is its natural scale.
func noiseLevel(pairs int64, sizes [2]int) float64 {
	return math.Sqrt(float64(pairs)/float64(sizes[userSide])) + math.Sqrt(float64(pairs)/float64(sizes[itemSide]))
}

// tune sets the penalty, the confidence and the weight of popularity, by hill climbing on a validation share of the pairs.
func (r *Result) tune(ctx context.Context, seed uint64, keepConfidence bool) error {
	best := &r.Model.Settings
	best.L2 = noiseLevel(r.Pairs, r.sizes())
	if r.Pairs < int64(minTunedPairs.Get()) {
		best.L2 /= 4 // Among so few pairs, real patterns are no larger than noise.
		return nil
	}
	learnt, held, err := r.learnt.without(ctx, validationShare, seed+1)
	if err != nil {
		return err
	}
	defer learnt.release()
	trial := *r.Model
	if _, err := trial.measure(ctx, learnt); err != nil {
		return err
	}
	winner, bestGain := trial, math.Inf(-1)
	try := func(l2, confidence float64) (better bool, err error) {
		trial.Settings.L2, trial.Settings.Confidence = best.L2*l2, best.Confidence*confidence
		for _, t := range r.Trials {
			if math.Abs(t.L2/trial.Settings.L2-1) < 1e-9 && math.Abs(t.Confidence-trial.Settings.Confidence) < 1e-9 {
				return false, nil
			}
		}
		gain, err := trial.validate(ctx, learnt, held, r.sizes(), seed)
		r.Trials = append(r.Trials, Trial{trial.Settings.L2, trial.Settings.Confidence, math.Abs(gain)})
		if err != nil || gain <= bestGain {
			return false, err
		}
		bestGain, best.L2, best.Confidence = gain, trial.Settings.L2, trial.Settings.Confidence
		winner = trial
		return true, nil
	}
	if _, err := try(1, 1); err != nil {
		return err
	}
	// A move multiplies the penalty and the confidence. More confidence needs more penalty.
	moves := [][2]float64{{1.5, 1}, {1 / 1.5, 1}, {1.5, 2}, {1 / 1.5, 0.5}}
	if best.Ratings || keepConfidence {
		moves = [][2]float64{{1.25, 1}, {1 / 1.25, 1}}
	}
	for move, failures := 0, 0; failures < len(moves) && len(r.Trials) < maxTrials; {
		better, err := try(moves[move][0], moves[move][1])
		if err != nil {
			return err
		}
		if better {
			failures = 0
		} else {
			move, failures = (move+1)%len(moves), failures+1
		}
	}
	best.L2 /= math.Sqrt(1 - validationShare) // The noise level rises with the root of the number of pairs.
	if best.Ratings {
		return nil
	}
	// Where users have few items each, popularity says as much as the factors do.
	for _, weight := range []float64{0.25, 1, 4, 16} {
		winner.PopularityWeight = weight
		gain, err := winner.validationNDCG(ctx, learnt, held, r.Users)
		if err != nil {
			return err
		}
		if gain > bestGain {
			bestGain, r.Model.PopularityWeight = gain, weight
		}
	}
	return nil
}

// validate fits the model briefly, and returns its NDCG or its negated RMSE.
func (m *Model) validate(ctx context.Context, learnt matrix, held heldOut, sizes [2]int, seed uint64) (gain float64, err error) {
	if _, err := m.learn(ctx, learnt, sizes, trialPasses, seed); err != nil {
		return 0, err
	}
	if m.Settings.Ratings {
		rmse, _, err := m.rmse(ctx, held)
		return -rmse, err
	}
	return m.validationNDCG(ctx, learnt, held, sizes[userSide])
}

func (m *Model) validationNDCG(ctx context.Context, learnt matrix, held heldOut, users int) (float64, error) {
	scores, err := m.scoreRanking(ctx, learnt[userSide].Dataset, held, DefaultCount, users/validationUsers.Get()+1)
	return scores.NDCG, err
}
