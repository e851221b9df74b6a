package tricluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster/internal/listing"
	"github.com/quarry/quarry/tricluster/internal/suggest"
)

// Suggest returns the n likeliest tuples that the input lacks, or all the empty cells of the kept
// triclusters if there are fewer. A row has the tuple, its score, and the sets of the tricluster that
// gave that score. With [Options.Containing], each tuple has one of those values.
//
// A tricluster gives an empty cell its density × ∏ (filled + 1) / (length + 1), over its lines
// through that cell. docs/triclustering.md has the whole rule.
func (r *Result) Suggest(ctx context.Context, n int) (table.Result, error) {
	rule, err := r.rule(ctx)
	if err != nil {
		return table.Result{}, err
	}
	found, err := suggest.Best(ctx, r.input, rule, r.boxes, n, slices.Concat(r.required...))
	if err != nil {
		return table.Result{}, err
	}
	return listing.Suggestions(ctx, r.input, r.sets, found, r.Columns)
}

// Scores say how high held-out tuples rank among the suggestions.
type Scores struct {
	// Tuples is the number of distinct tuples that were ranked. Known more were left out, as the input has them.
	Tuples int64 `json:"triples"`
	Known  int64 `json:"known"`
	// MRR is the mean reciprocal rank, and HitsAt10 the share of ranks that are at most 10.
	MRR      float64 `json:"mrr"`
	HitsAt10 float64 `json:"hits_at_10"`
	// BaselineMRR is that of popularity: how often a value occurs with the tuple's middle values.
	BaselineMRR float64 `json:"baseline_mrr"`
}

// Test ranks the first value of each held-out tuple, and then its last, among the values that the column
// has in either data. Values that make another tuple of either are left out, and ties take their mean rank.
// The text columns of heldOut are taken by position, and must fit in memory.
func (r *Result) Test(ctx context.Context, heldOut table.Data) (Scores, error) {
	if len(heldOut.Text) != len(r.Columns) {
		return Scores{}, fmt.Errorf("the held-out rows have %d columns of text, not %d", len(heldOut.Text), len(r.Columns))
	}
	rule, err := r.rule(ctx)
	if err != nil {
		return Scores{}, err
	}
	scores, err := suggest.Evaluate(ctx, r.input, rule, r.boxes, heldOut.Complete())
	return Scores(scores), err
}

func (r *Result) rule(ctx context.Context) (suggest.Rule, error) {
	if r.options.SkipDensity {
		return suggest.Rule{}, errors.New("suggestions cannot be scored when density is skipped")
	}
	index, err := r.fullIndex(ctx)
	if err != nil {
		return suggest.Rule{}, err
	}
	return suggest.NewRule(r.input, index), nil
}
