package pick

import (
	"context"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/box"
	"github.com/quarry/quarry/tricluster/internal/lookup"
	"github.com/quarry/quarry/tricluster/internal/relation"
	"github.com/quarry/quarry/tricluster/internal/setstore"
)

// Collect makes refined picks a collection of their own, with its own sets, and sets each pick's Box
// to its box there. A refined box has generators only if it equals one of the prime boxes.
func Collect(ctx context.Context, r *relation.Relation, primeSets setstore.Shared, primes *box.Collection, picks []Pick) (*setstore.Primes, *box.Collection, error) {
	matches, err := matchJob.Apply(primes.Batches, matchParams{primeSets, picks}).Collect(ctx)
	if err != nil {
		return nil, nil, err
	}
	generators := make([]match, len(picks))
	for _, m := range matches {
		generators[m.pick] = m
	}
	stores := make([]store, r.Arity())
	var values, generating []uint32
	for i, p := range picks {
		var ids, sizes, corner []uint32
		for axis, set := range p.Refined {
			ids, sizes, corner = append(ids, stores[axis].add(set)), append(sizes, uint32(len(set))), append(corner, set[0])
		}
		picks[i].Box = slices.Concat(ids, sizes, corner, []uint32{generators[i].count, p.Covered})
		values, generating = append(values, picks[i].Box...), append(generating, generators[i].tuples...)
	}
	entries, err := mr.FromPartitions(ctx, r.Session, func(yield func([]uint32, error) bool) {
		for partition := range r.AxisPartitions() {
			var entries []uint32
			if partition%r.Partitions == 0 {
				entries = stores[r.AxisOf(partition)].entries
			}
			if !yield(entries, nil) {
				return
			}
		}
	})
	if err != nil {
		return nil, nil, err
	}
	r.OnRelease(entries.Release)
	sets, err := setstore.NewPrimes(ctx, r, entries.Dataset)
	if err != nil {
		return nil, nil, err
	}
	batch := box.NewBatch(box.Width(r.Arity()), values)
	batch.Generating = generating
	batches := mr.FromSlice(r.Session, []box.Batch{batch})
	r.OnRelease(batches.Release)
	boxes, err := box.Collect(ctx, r, batches.Dataset)
	return sets, boxes, err
}

// A store holds one axis's distinct sets, as package setstore lays them out.
type store struct {
	entries []uint32
	ids     map[string]uint32
}

func (s *store) add(set []uint32) (id uint32) {
	if len(set) == 1 {
		return setstore.Singleton | set[0]
	}
	if s.ids == nil {
		s.ids = map[string]uint32{}
	}
	id, known := s.ids[lookup.AsString(set)]
	if !known {
		id = uint32(len(s.entries))
		s.ids[lookup.AsString(set)] = id
		s.entries = append(append(s.entries, uint32(len(set))), set...)
	}
	return id
}

type matchParams struct {
	sets  setstore.Shared
	picks []Pick
}

// A match is the generators of the prime box that a refined pick equals.
type match struct {
	pick   int
	count  uint32
	tuples []uint32 // if they were kept
}

// matchJob finds the generators of refined picks.
//
//	in:  the prime boxes
//	out: a match for each that has the same sets as a pick
var matchJob = mr.Define("tricluster.match", func(p matchParams, in mr.Flow[box.Batch]) mr.Flow[match] {
	byCovered := map[uint32][]int{}
	for i, pick := range p.picks {
		byCovered[pick.Covered] = append(byCovered[pick.Covered], i)
	}
	return mr.MapBlocks(in, func(t *mr.Task, batches []box.Batch, out *mr.Out[match]) error {
		entries := p.sets.Get(t)
		for _, batch := range batches {
			for b, generating := range batch.WithGenerators() {
				for _, i := range byCovered[b.Covered()] {
					equal := true
					for axis, set := range p.picks[i].Refined {
						equal = equal && slices.Equal(set, b.Members(axis, entries[axis]))
					}
					if equal {
						out.Emit(match{i, b.Generators(), generating})
					}
				}
			}
		}
		return nil
	})
})
