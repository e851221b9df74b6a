package box

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/rowlist"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/relation"
)

// Totals sums up some boxes.
type Totals struct {
	Generators int64
	// BestScore is the highest covered × density.
	BestScore float64
	// HugeVolume is set if some volume is [Huge].
	HugeVolume bool
	// The sum of densities is in 128-bit fixed point, so that no order of adding changes it.
	densityHigh, densityLow uint64
}

const densityFractionBits = 62

func (t *Totals) add(other Totals) {
	t.Generators += other.Generators
	t.HugeVolume = t.HugeVolume || other.HugeVolume
	t.BestScore = max(t.BestScore, other.BestScore)
	var carry uint64
	t.densityLow, carry = bits.Add64(t.densityLow, other.densityLow, 0)
	t.densityHigh += other.densityHigh + carry
}

// summarise returns the totals and the best rank of one or more boxes.
func summarise(boxes rowlist.List) (totals Totals, bestRank uint64) {
	first := Box(boxes.At(0))
	arity := first.Arity()
	var generators int64
	var largest uint64
	for at := 0; at < len(boxes.Values); at += boxes.Width {
		b := Box(boxes.Values[at : at+boxes.Width])
		generators += int64(b.Generators())
		largest = max(largest, Volume(b[arity:2*arity]))
	}
	totals = Totals{Generators: generators, HugeVolume: largest == Huge}
	if first.Covered() == 0 { // Density was skipped, so they rank by volume.
		return totals, ^largest
	}
	for b := range slices.Chunk(Box(boxes.Values), boxes.Width) {
		totals.add(Totals{BestScore: b.Gain(b.Covered()), densityLow: uint64(int64(b.Density() * (1 << densityFractionBits)))})
	}
	return totals, ^mr.FloatKey(totals.BestScore)
}

// A Collection is all the boxes that passed the filters.
type Collection struct {
	Totals
	Batches mr.Dataset[Batch]
	Len     int64
	// BestRanks holds the best rank of each batch, sorted.
	BestRanks []uint64
}

// Collect caches boxes for as long as the relation lasts, and sums them up.
func Collect(ctx context.Context, r *relation.Relation, batches mr.Dataset[Batch]) (*Collection, error) {
	cached, err := relation.Cache(ctx, r, batches)
	if err != nil {
		return nil, err
	}
	summaries, err := totalsJob.Apply(cached.Dataset, mr.None{}).Collect(ctx)
	if err != nil {
		return nil, err
	}
	c := &Collection{Batches: cached.Dataset, Len: cached.Len()}
	for _, s := range summaries {
		c.add(s.totals)
		c.BestRanks = append(c.BestRanks, s.bestRank)
	}
	slices.Sort(c.BestRanks)
	return c, nil
}

// MeanDensity is 0 if there are no boxes, or if density was skipped.
func (c *Collection) MeanDensity() float64 {
	mean, _ := bits.Div64(c.densityHigh, c.densityLow, uint64(max(c.Len, 1)))
	return math.Ldexp(float64(mean), -densityFractionBits)
}

type summary struct {
	totals   Totals
	bestRank uint64
}

var totalsJob = mr.Define("tricluster.tally", func(_ mr.None, in mr.Flow[Batch]) mr.Flow[summary] {
	return mr.Map(in, func(b Batch) summary { return summary{b.Totals, b.BestRank} })
})

// Sum adds up a count for each record.
func Sum[T any](in mr.Flow[T], count func(*mr.Task, T) int64) mr.Flow[int64] {
	return mr.Aggregate(in, mr.Aggregator[T, int64]{
		Exact: true,
		Merge: func(sum, later *int64) { *sum += *later },
		Add: func(t *mr.Task, sum *int64, records []T) {
			for _, record := range records {
				*sum += count(t, record)
			}
		},
	})
}
