package cluster

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/quarry/quarry/cluster/internal/geometry"
	"github.com/quarry/quarry/cluster/internal/sampling"
	"github.com/quarry/quarry/metric"
)

const (
	// t1OverT2 is the ratio of the thresholds, unless both are given.
	t1OverT2 = 1.25
	// thresholdSampleRows is the size of the sample on which thresholds are tried.
	thresholdSampleRows = 2000
	// maxCanopyValues bounds the values in the centres, which each task holds twice.
	maxCanopyValues = 4 << 20
	// An estimated threshold has these for its maxOverlap and freeValues, in the sample and in the whole table.
	sampleOverlap, sampleFreeValues = 8, 1 << 21
	tableOverlap, tableFreeValues   = 16, 1 << 26
)

// chooseThresholds completes the thresholds, and refuses those that would group next to no rows.
func (s *source) chooseThresholds(ctx context.Context, o CanopyOptions, unit float64) (canopyRule, error) {
	rule := canopyRule{Shape: s.Shape, t1: o.T1, t2: o.T2, distance: o.Distance, unit: unit}
	size := thresholdSampleRows
	if !s.IsSparse {
		size = min(size, max(64, maxCanopyValues/s.Width))
	}
	sample, err := s.uniformSample(ctx, size, o.Seed)
	switch {
	case err != nil:
		return rule, err
	case o.T1 == 0 && o.T2 == 0:
		rule.maxOverlap, rule.freeValues = tableOverlap, tableFreeValues/s.Blocks.Partitions()
		return rule.estimate(sample.EvenlySpaced(thresholdSampleRows / 2)), nil
	case o.T1 == 0:
		rule.t1 = o.T2 * t1OverT2
	case o.T2 == 0:
		rule.t2 = o.T1 / t1OverT2
	}
	formed := rule.apply(sampling.Sample{Points: sample.Points}).Len
	if sample.Len >= 100 && 10*formed > 9*sample.Len {
		return rule, fmt.Errorf("T2 = %v would make nearly every row a canopy (%d of %d sampled); raise it, or leave the thresholds out to have them estimated",
			rule.t2, formed, sample.Len)
	}
	return rule, nil
}

func (rule canopyRule) withT2(t2 float64) canopyRule {
	rule.t2 = threeDigits(t2)
	rule.t1 = threeDigits(rule.t2 * t1OverT2)
	return rule
}

// estimate tries falling values of T2 on some rows, and keeps the one whose canopies have the highest silhouette.
func (rule canopyRule) estimate(rows geometry.Points) canopyRule {
	unweighted := sampling.Sample{Points: rows}
	distancesFrom := geometry.Pairwise(rule.distance, rows)
	var tried []canopyRule
	var labellings [][]int64
	for _, t2 := range rule.candidateT2s(rows.Len, distancesFrom) {
		previous := rule.t2
		rule = rule.withT2(t2)
		if rule.t2 == previous {
			continue
		}
		onSample := rule
		onSample.maxOverlap, onSample.freeValues = sampleOverlap, sampleFreeValues
		formed := onSample.apply(unweighted)
		if len(tried) == 0 && formed.tooMany {
			// Even the largest candidate passes a limit, so raise it until it does not.
			for formed.tooMany {
				onSample = onSample.withT2(onSample.t2 * 1.05)
				formed = onSample.apply(unweighted)
			}
			return rule.withT2(onSample.t2)
		}
		if len(tried) > 0 && (formed.tooMany || 2*formed.Len > rows.Len) {
			break
		}
		// The reducer will form canopies of the mappers' centres, so do the same here.
		if merged := rule.apply(formed.Sample); !merged.tooMany {
			formed = merged
		}
		tried = append(tried, rule)
		labellings = append(labellings, geometry.Labels(rule.distance, formed.Points, rows))
	}
	return tried[firstGreatest(silhouettes(labellings, distancesFrom))]
}

// candidateT2s returns quantiles of the distances between n rows, from the median down to the 256th.
func (rule canopyRule) candidateT2s(n int, distancesFrom func(row int) []float64) []float64 {
	var distances []float64
	measured := min(n, 16)
	for i := range measured {
		distances = append(distances, distancesFrom(i*n/measured)...)
	}
	distances = slices.DeleteFunc(distances, func(distance float64) bool {
		return distance == 0 || rule.distance == metric.Cosine && distance < 1e-12
	})
	if len(distances) == 0 {
		distances = []float64{1} // The rows are all alike, and any threshold would do.
	}
	slices.Sort(distances)
	quantile := func(i int) float64 { return distances[int(float64(len(distances))*math.Exp2(-1-float64(i)/2))] }
	candidates := make([]float64, 29)
	for i := range candidates {
		// Every other one is the geometric mean of two quantiles, where there may be a gap that parts the clusters.
		candidates[i] = math.Sqrt(quantile(i/2)) * math.Sqrt(quantile((i+1)/2)) / rule.unit
	}
	return candidates
}

// threeDigits rounds a threshold so that what is printed can be given again.
func threeDigits(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 2, 64), 64)
	return rounded
}
