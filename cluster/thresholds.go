package cluster

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/quarry/quarry/metric"
)

const (
	// looseness is T1 over T2, unless both are given.
	looseness = 1.25
	// thresholdRows is the size of the sample on which thresholds are tried.
	thresholdRows = 2000
	// canopyValues bounds the values in the centres, which each task holds twice.
	canopyValues = 4 << 20
	// sampleOverlap is the overlap that an estimated threshold may have in the sample. The whole table is allowed twice that.
	sampleOverlap = 8
	// Any overlap will do while canopies add up fewer values than these, in the sample and in the whole table.
	cheapInSample, cheapInTable = 1 << 21, 1 << 26
)

// chooseThresholds completes the thresholds, and refuses those that bind next to no rows.
func (s *source) chooseThresholds(ctx context.Context, o CanopyOptions, unit float64) (canopyRule, error) {
	rule, size := canopyRule{s.shape, o.T1, o.T2, o.Distance, unit, 0, 0}, thresholdRows
	if !s.isSparse {
		size = min(size, max(64, canopyValues/s.d))
	}
	rows, err := s.uniformSample(ctx, size, o.Seed)
	switch {
	case err != nil:
		return rule, err
	case o.T1 == 0 && o.T2 == 0:
		rule.cheap = cheapInTable / s.blocks.Partitions()
		return rule.estimate(rows.thinned(thresholdRows / 2)), nil
	case o.T1 == 0:
		rule.t1 = o.T2 * looseness
	case o.T2 == 0:
		rule.t2 = o.T1 / looseness
	}
	if formed := rule.apply(sample{points: rows.points}).n; rows.n >= 100 && 10*formed > 9*rows.n {
		return rule, fmt.Errorf("T2 = %v would make nearly every row a canopy (%d of %d sampled); raise it, or leave the thresholds out to have them estimated",
			rule.t2, formed, rows.n)
	}
	return rule, nil
}

func (rule canopyRule) withT2(t2 float64) canopyRule {
	rule.t2 = threeDigits(t2)
	rule.t1 = threeDigits(rule.t2 * looseness)
	return rule
}

// estimate tries as T2 the distances within which from a half to a 256th of the pairs of rows
// lie, and keeps the one whose canopies have the highest silhouette.
func (rule canopyRule) estimate(rows points) canopyRule {
	n, measure := rows.n, among(rule.distance, rows)
	var pairs []float64
	for row := range min(n, 16) {
		pairs = append(pairs, measure(row*n/min(n, 16))...)
	}
	pairs = slices.DeleteFunc(pairs, func(distance float64) bool {
		return distance < 1e-12 && (distance == 0 || rule.distance == metric.Cosine)
	})
	if slices.Sort(pairs); len(pairs) == 0 {
		pairs = []float64{1} // The rows are all alike, and any threshold would do.
	}
	var tried []canopyRule
	var labellings [][]int64
	rung := func(i int) float64 { return pairs[int(float64(len(pairs))*math.Exp2(-1-float64(i)/2))] }
	for i := range 29 {
		// Every other one lies between two rungs, where there may be a gap that parts the clusters.
		next := rule.withT2(math.Sqrt(rung(i/2)) * math.Sqrt(rung((i+1)/2)) / rule.unit)
		if next.t2 == rule.t2 {
			continue
		}
		rule, next.overlap, next.cheap = next, sampleOverlap, cheapInSample
		rule.overlap = 2 * sampleOverlap
		local := next.apply(sample{points: rows})
		if len(tried) == 0 && local.tooMany {
			for local.tooMany {
				next = next.withT2(next.t2 * 1.05)
				local = next.apply(sample{points: rows})
			}
			return rule.withT2(next.t2)
		} else if len(tried) > 0 && (local.tooMany || 2*local.n > n) {
			break
		}
		if merged := rule.apply(local.sample); !merged.tooMany {
			local = merged
		}
		label := newLabeller(rule.distance, local.points)
		tried, labellings = append(tried, rule), append(labellings, label(nil, rows, new(labelling)))
	}
	return tried[firstGreatest(silhouettes(labellings, measure))]
}

// threeDigits rounds a threshold so that what is printed can be given again.
func threeDigits(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 2, 64), 64)
	return rounded
}
