package rules

import "context"

const (
	// A readable result has from fewRows to manyRows.
	fewRows, manyRows = 20, 1000
	// searchLimit is the most itemsets at a support that is only being tried.
	searchLimit = 100_000
	// adviceLimit is the most at the support that a refusal advises. A lower limit is quicker to find.
	adviceLimit = 1_000_000
)

// roundSupports returns falling supports that are easy to type, each of fewer baskets than the last, down to least baskets.
func roundSupports(n, least int) (supports []float64) {
	all := []float64{1, 0.99, 0.98, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1}
	for scale := 100.0; scale < 100*float64(n); scale *= 10 {
		all = append(all, 7/scale, 5/scale, 3/scale, 2/scale, 1/scale)
	}
	last := n + 1
	for _, support := range all {
		if count := minCount(support, n); least <= count && count < last {
			supports = append(supports, support)
			last = count
		}
	}
	return supports
}

// confidences returns those to try, in turn.
func (o Options) confidences() []float64 {
	switch {
	case o.MinConfidence != nil:
		return []float64{*o.MinConfidence}
	case o.Itemsets:
		return []float64{0}
	}
	return []float64{0.5, 0.25, 0.1}
}

// chooseThresholds returns the highest thresholds that give a readable result. It lowers
// the support first, and the confidence only if no support gives enough rules.
func (b *baskets) chooseThresholds(ctx context.Context, options Options) (support, confidence float64, err error) {
	confidences := options.confidences()
	// What under 5 baskets share is mostly chance, unless there are hardly more.
	supports := roundSupports(b.n, min(b.n, 5, max(2, b.n/20)))
	var most int64
	support, confidence = supports[0], confidences[0]
	for _, c := range confidences {
		s, rows, err := b.chooseSupport(ctx, supports, c, options.Itemsets)
		if err != nil {
			return 0, 0, err
		}
		if rows > most || most == 0 {
			support, confidence, most = s, c, rows
		}
		if most >= fewRows {
			break
		}
	}
	return support, confidence, nil
}

// chooseSupport goes down the supports until one gives enough rows, and returns it with their number.
func (b *baskets) chooseSupport(ctx context.Context, supports []float64, confidence float64, itemsetsOnly bool) (chosen float64, rows int64, err error) {
	for i, support := range supports {
		if i > 0 && b.eclatParams(support, searchLimit).frequent == 0 {
			chosen = support
			continue
		}
		count, err := b.countItemsets(ctx, support, searchLimit)
		if err != nil {
			return 0, 0, err
		}
		if count > searchLimit {
			if i == 0 {
				return support, count, nil
			}
			break
		}
		if !itemsetsOnly {
			found, err := b.mine(ctx, support, []float64{confidence}, false)
			if err != nil {
				return 0, 0, err
			}
			count = found.RuleCount
			found.Release()
		}
		if count > manyRows && rows > 0 {
			break
		}
		chosen, rows = support, count
		if rows >= fewRows {
			break
		}
	}
	return chosen, rows, nil
}

// refuseExplosion returns a *TooManyError if a support has too many itemsets. It counts them without keeping any.
func (b *baskets) refuseExplosion(ctx context.Context, support float64) error {
	count, err := b.countItemsets(ctx, support, MaxItemsets)
	if err != nil || count <= MaxItemsets {
		return err
	}
	refusal := &TooManyError{Support: support}
	for _, higher := range roundSupports(b.n, minCount(support, b.n)+1) {
		count, err := b.countItemsets(ctx, higher, adviceLimit)
		if err != nil {
			return err
		}
		if count > adviceLimit {
			break
		}
		if count > 0 {
			refusal.Enough = higher
		}
	}
	return refusal
}
