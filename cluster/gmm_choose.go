package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/quarry/quarry/table"
)

// A GMMCandidate is a number of components that [ChooseGMM] tried.
type GMMCandidate struct {
	K                 int     `json:"k"`
	BIC               float64 `json:"bic"`
	MeanLogLikelihood float64 `json:"mean_log_likelihood"`
	Chosen            bool    `json:"chosen"`
}

// ChooseGMM is [GMM] with each of some values of K. It returns the fit that has the lowest BIC.
func ChooseGMM(ctx context.Context, data table.Data, options GMMOptions, ks []int) (best *GMMResult, candidates []GMMCandidate, err error) {
	if len(ks) == 0 {
		return nil, nil, errors.New("there is no number of components to try")
	}
	chosen := 0
	for i, k := range ks {
		options.K = k
		found, err := GMM(ctx, data, options)
		if err != nil {
			return nil, nil, fmt.Errorf("with %d components: %w", k, err)
		}
		candidates = append(candidates, GMMCandidate{K: k, BIC: found.BIC, MeanLogLikelihood: found.MeanLogLikelihood})
		if best == nil || found.BIC < best.BIC {
			best, chosen = found, i
		}
	}
	candidates[chosen].Chosen = true
	return best, candidates, nil
}
