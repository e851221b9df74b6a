package text

import (
	"context"
	"strings"

	"github.com/quarry/quarry/mr"
)

// A Count is a word or another key, with the number of times that it occurs.
type Count = mr.Pair[string, int64]

// Counts are the keys of a text with their counts, held by the engine until they are released.
type Counts struct {
	Total    int64
	Distinct int64
	counted  mr.Cached[Count]
}

// Top returns the n commonest keys, or all if n is negative. Ties go by the key's bytes.
func (c Counts) Top(n int) mr.Dataset[Count] { return commonest.Apply(c.counted.Dataset, n) }

// Release frees the counts.
func (c Counts) Release() { c.counted.Release() }

func newCounts(ctx context.Context, counted mr.Dataset[Count]) (Counts, error) {
	cached, err := counted.Cache(ctx)
	if err != nil {
		return Counts{}, err
	}
	total, err := sumCounts.Apply(cached.Dataset, mr.None{}).One(ctx)
	if err != nil {
		cached.Release()
	}
	return Counts{Total: total, Distinct: cached.Len(), counted: cached}, err
}

var sumCounts = mr.Define("counts.total", func(_ mr.None, counts mr.Flow[Count]) mr.Flow[int64] {
	return mr.Aggregate(counts, mr.Aggregator[Count, int64]{
		Add: func(_ *mr.Task, total *int64, block []Count) {
			for _, count := range block {
				*total += count.Value
			}
		},
		Merge: func(total, later *int64) { *total += *later },
		Exact: true,
	})
})

var commonest = mr.Define("counts.sort", func(n int, counts mr.Flow[Count]) mr.Flow[Count] {
	return mr.Top(counts, n, mr.Order[Count]{
		Key: func(c *Count) uint64 {
			// Most keys are rare and tie, so a small count leaves the bits to the key's first bytes.
			if c.Value < 128 {
				return uint64(255-c.Value)<<56 | mr.StringKey(c.Key)>>8
			}
			return 1<<63 - uint64(c.Value)
		},
		Compare: func(a, b *Count) int { return strings.Compare(a.Key, b.Key) },
	})
})
