package text

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/mr"
)

// A Count is a word or another key, with the number of times that it occurs.
type Count = mr.Pair[string, int64]

// Counts are the keys of a text with their counts, held by the engine until they are released.
type Counts struct {
	Total    int64
	Distinct int64
	keyName  string // what the keys are, such as "word"
	counted  mr.Cached[Count]
}

// Top returns the n commonest keys, or all if n is negative. Ties go by the key's bytes.
func (c *Counts) Top(n int) mr.Dataset[Count] { return commonest.Apply(c.counted.Dataset, n) }

// Release frees the counts.
func (c *Counts) Release() { c.counted.Release() }

// counterSerial gives each Counts its own session counter for its total.
var counterSerial atomic.Int64

func newCounts(ctx context.Context, keyName string, counted mr.Dataset[Count]) (*Counts, error) {
	counter := fmt.Sprint("counts.total.", counterSerial.Add(1))
	cached, err := addUp.Apply(counted, counter).Cache(ctx)
	if err != nil {
		return nil, err
	}
	return &Counts{Total: counted.Session().Counter(counter), Distinct: cached.Len(), keyName: keyName, counted: cached}, nil
}

var addUp = mr.Define("counts.total", func(counter string, counts mr.Flow[Count]) mr.Flow[Count] {
	return mr.MapBlocks(counts, func(t *mr.Task, block []Count, out *mr.Out[Count]) error {
		var total int64
		for _, count := range block {
			total += count.Value
		}
		t.Count(counter, total)
		out.EmitBlock(block)
		return nil
	})
})

var commonest = mr.Define("counts.sort", func(n int, counts mr.Flow[Count]) mr.Flow[Count] {
	return mr.Top(counts, n, mr.Order[Count]{
		Key: func(c *Count) uint64 {
			// Most keys are rare and tie, so a small count takes one byte, and the key's first bytes fill the rest.
			if c.Value < 128 {
				return uint64(255-c.Value)<<56 | radix.StringKey(c.Key)>>8
			}
			return 1<<63 - uint64(c.Value)
		},
		Compare: func(a, b *Count) int { return strings.Compare(a.Key, b.Key) },
	})
})
