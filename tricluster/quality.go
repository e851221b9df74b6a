package tricluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/box"
	"github.com/quarry/quarry/tricluster/internal/density"
	"github.com/quarry/quarry/tricluster/internal/diversity"
	"github.com/quarry/quarry/tricluster/internal/lookup"
)

// Coverage returns the share of the tuples that lie inside some kept tricluster. It is exact.
func (r *Result) Coverage(ctx context.Context) (float64, error) {
	covered, err := density.Covered(ctx, r.input, r.sets, r.boxes)
	return float64(covered) / float64(r.Tuples), err
}

// Diversity is 1 less the share of pairs of triclusters that overlap in all their sets.
// It is 1 when there are fewer than two.
type Diversity struct {
	Value float64
	// SampledPairs is how many random pairs Value was estimated from, or 0 if it is exact.
	SampledPairs int64
	// Error is the most by which the estimate is out, with 95% confidence.
	Error float64
}

// Diversity compares the kept triclusters. Two can overlap only if they meet at a member of
// each column, so it tries those that meet in the column where fewest do. If they are still too
// many, it tries a random sample of all pairs, which the seed fixes.
func (r *Result) Diversity(ctx context.Context, seed uint64) (Diversity, error) {
	const maxMeetings, meetingsPerTricluster = 50_000_000, 20
	return r.diversityWithin(ctx, seed, float64(max(maxMeetings, meetingsPerTricluster*r.Count)))
}

func (r *Result) diversityWithin(ctx context.Context, seed uint64, maxMeetings float64) (Diversity, error) {
	if r.Count < 2 {
		return Diversity{Value: 1}, nil
	}
	overlap, err := diversity.Measure(ctx, r.input, r.sets, r.boxes, maxMeetings, seed)
	if err != nil {
		return Diversity{}, err
	}
	return Diversity{1 - overlap.Share, overlap.SampledPairs, overlap.Error}, nil
}

// A Measure is the numbers of a tricluster.
type Measure struct{ Volume, Density, Generators float64 }

// Sample returns the measures of about n triclusters, or of all if there are no more. The choice depends on their content alone.
func (r *Result) Sample(ctx context.Context, n int) ([]Measure, error) {
	oneIn := int((r.Count-1)/int64(max(n, 1)) + 1)
	sample, err := sampleJob.Apply(r.boxes.Batches, oneIn).Collect(ctx)
	slices.SortFunc(sample, func(a, b Measure) int {
		return cmp.Or(cmp.Compare(a.Volume, b.Volume), cmp.Compare(a.Density, b.Density), cmp.Compare(a.Generators, b.Generators))
	})
	return sample, err
}

var sampleJob = mr.Define("tricluster.sample", func(oneIn int, in mr.Flow[box.Batch]) mr.Flow[Measure] {
	return mr.FlatMap(in, func(boxes box.Batch, out *mr.Out[Measure]) {
		for b := range boxes.All() {
			if hash := lookup.Mix(lookup.Hash(b.LeastGenerator()), 1); hashing.Bucket(hash, oneIn) == 0 {
				volume, _ := box.ExactVolume(b.Sizes()).Float64()
				out.Emit(Measure{volume, b.Density(), float64(b.Generators())})
			}
		}
	})
})
