package setstore

import (
	"context"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/relation"
)

// Primes holds each distinct prime set of two or more members once.
// So two prime sets of an axis are equal exactly when their ids are.
type Primes struct {
	Layout
	owner   *relation.Relation
	entries mr.Dataset[uint32]
	shared  *Shared
}

// NewPrimes caches the entries that each axis partition wrote, for as long as the relation lasts.
func NewPrimes(ctx context.Context, r *relation.Relation, entries mr.Dataset[uint32]) (*Primes, error) {
	cached, err := relation.Cache(ctx, r, entries)
	if err != nil {
		return nil, err
	}
	layout, err := NewLayout(&r.Shape, "the prime sets", cached.Sizes)
	return &Primes{Layout: layout, owner: r, entries: cached.Dataset}, err
}

// Broadcast returns all the sets. It broadcasts them when they are first needed.
func (p *Primes) Broadcast(ctx context.Context) (Shared, error) {
	if p.shared == nil {
		entries, err := relation.Broadcast(ctx, p.owner, p.entries)
		if err != nil {
			return Shared{}, err
		}
		p.shared = &Shared{entries, p.Starts}
	}
	return *p.shared, nil
}

// Fetch brings the entries of some sets to the driver, end to end. It takes sorted, distinct ids
// for each axis, and skips singletons.
func (p *Primes) Fetch(ctx context.Context, ids [][]uint32) ([]uint32, error) {
	return fetchJob.Apply(p.entries, fetchParams{p.owner.Shape, p.Bases, ids}).Collect(ctx)
}

type fetchParams struct {
	relation.Shape
	bases []uint32
	ids   [][]uint32
}

var fetchJob = mr.Define("tricluster.fetch", func(p fetchParams, entries mr.Flow[uint32]) mr.Flow[uint32] {
	return mr.MapPartitions(entries, func(t *mr.Task, in mr.In[uint32], out *mr.Out[uint32]) error {
		offset := int(p.bases[t.Partition()])
		ids := p.ids[p.AxisOf(t.Partition())]
		first, _ := slices.BinarySearch(ids, uint32(offset))
		ids = ids[first:]
		remaining := 0 // of a wanted entry that began in an earlier block
		for block := range in.Blocks() {
			out.EmitBlock(block[:min(remaining, len(block))])
			remaining = max(0, remaining-len(block))
			for ; len(ids) > 0 && int(ids[0]) < offset+len(block); ids = ids[1:] {
				entry := block[int(ids[0])-offset:]
				length := 1 + int(entry[0])
				out.EmitBlock(entry[:min(length, len(entry))])
				remaining = max(0, length-len(entry))
			}
			offset += len(block)
		}
		return nil
	})
})
