// Package diversity finds the share of pairs of boxes that overlap in all their sets.
//
// Two boxes can overlap only if they meet, at a common member, on every axis. So it tries the pairs
// that meet on the axis where fewest do or, if those are too many, a random sample of all pairs.
package diversity

import (
	"context"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/box"
	"github.com/quarry/quarry/tricluster/internal/listing"
	"github.com/quarry/quarry/tricluster/internal/lookup"
	"github.com/quarry/quarry/tricluster/internal/relation"
	"github.com/quarry/quarry/tricluster/internal/setstore"
)

// A sample is drawn in parts, each from its own stream of random numbers.
const sampleParts, pairsPerPart = 16, 1 << 17

// An Overlap is the share of pairs that overlap.
type Overlap struct {
	Share float64
	// SampledPairs is 0 if the share is exact. Otherwise Error bounds it, with 95% confidence.
	SampledPairs int64
	Error        float64
}

// Measure compares two or more boxes. It is exact if that takes at most maxMeetings.
func Measure(ctx context.Context, r *relation.Relation, sets *setstore.Primes, boxes *box.Collection, maxMeetings float64, seed uint64) (Overlap, error) {
	shared, err := sets.Broadcast(ctx)
	if err != nil {
		return Overlap{}, err
	}
	p := params{arity: r.Arity(), sets: shared, partitions: r.Partitions + 1, seed: seed}
	meetings, err := meetingsJob.Apply(boxes.Batches, p).One(ctx)
	if err != nil {
		return Overlap{}, err
	}
	if p.boxes, err = mr.Broadcast(ctx, setIDsJob.Apply(listing.Ranked(boxes, nil, -1), mr.None{})); err != nil {
		return Overlap{}, err
	}
	defer p.boxes.Release(r.Session)
	p.axis = slices.Index(meetings, slices.Min(meetings))
	if meetings[p.axis] <= maxMeetings {
		overlaps, err := overlapsJob.Apply(r.Session, p).One(ctx)
		pairs := float64(boxes.Len) * float64(boxes.Len-1) / 2
		return Overlap{Share: float64(overlaps) / pairs}, err
	}
	overlaps, err := sampleOverlapsJob.Apply(r.Session, p).One(ctx)
	const n = sampleParts * pairsPerPart
	share := float64(overlaps) / n
	return Overlap{share, n, wilsonError(share, n)}, err
}

// wilsonError returns how far the further end of Wilson's 95% interval is from a share of n draws.
func wilsonError(share, n float64) float64 {
	const z = 1.959964
	centre := (share + z*z/(2*n)) / (1 + z*z/n)
	return math.Abs(centre-share) + z/(1+z*z/n)*math.Sqrt(share*(1-share)/n+z*z/(4*n*n))
}

type params struct {
	arity int
	sets  setstore.Shared
	// boxes holds the set ids of each box, in ranked order, which no layout of the input changes.
	boxes mr.Shared[uint32]
	// axis is the one with the fewest meetings.
	axis       int
	partitions int
	seed       uint64
}

var setIDsJob = mr.Define("tricluster.set-ids", func(_ mr.None, in mr.Flow[listing.Row]) mr.Flow[uint32] {
	return mr.FlatMap(in, func(r listing.Row, out *mr.Out[uint32]) {
		for _, id := range r.Box.Sets() {
			out.Emit(id)
		}
	})
})

// meetingsJob gives, for each axis, Σ n(n-1)/2 over its members, where n boxes have the member.
var meetingsJob = mr.Define("tricluster.meetings", func(p params, in mr.Flow[box.Batch]) mr.Flow[[]float64] {
	type counted = mr.Pair[uint64, int64]
	boxesPerSet := mr.Count(mr.FlatMap(in, func(boxes box.Batch, out *mr.Out[uint64]) {
		for b := range boxes.All() {
			for axis, id := range b.Sets() {
				out.Emit(setstore.Key(axis, id))
			}
		}
	}))
	boxesPerMember := mr.Sum(mr.MapBlocks(boxesPerSet, func(t *mr.Task, sets []counted, out *mr.Out[counted]) error {
		entries := p.sets.Get(t)
		var singleton [1]uint32
		for _, set := range sets {
			axis, id := setstore.SplitKey(set.Key)
			for _, member := range setstore.Members(entries[axis], id, &singleton) {
				mr.Emit(out, setstore.Key(axis, member), set.Value)
			}
		}
		return nil
	}))
	// These sums are exact up to 2^53, and beyond that all are too many.
	return mr.Aggregate(boxesPerMember, mr.Aggregator[counted, []float64]{
		Zero: func() []float64 { return make([]float64, p.arity) },
		Add: func(_ *mr.Task, sum *[]float64, members []counted) {
			for _, member := range members {
				axis, _ := setstore.SplitKey(member.Key)
				(*sum)[axis] += float64(member.Value * (member.Value - 1) / 2)
			}
		},
		Merge: func(sum, later *[]float64) {
			for axis, n := range *later {
				(*sum)[axis] += n
			}
		},
	})
})

// overlapsJob counts the pairs that overlap.
//
//	map:    box → (member, box), for each member of its set on one axis
//	reduce: the boxes of a member → the overlapping pairs among them whose least common member this is
var overlapsJob = mr.DefineSource("tricluster.overlaps", func(p params) mr.Flow[int64] {
	byMember := mr.Generate(p.partitions, func(t *mr.Task, out *mr.Out[mr.Pair[uint32, uint32]]) error {
		c := p.comparer(t)
		for i := t.Partition(); i < c.count(); i += p.partitions {
			for _, member := range c.members(i, p.axis, &c.singletons[0]) {
				mr.Emit(out, member, uint32(i))
			}
		}
		return nil
	})
	type meeting struct {
		member uint32
		boxes  []uint32
	}
	meetings := mr.Reduce(byMember, func(member uint32, boxes iter.Seq[uint32], out *mr.Out[meeting]) {
		out.Emit(meeting{member, slices.Collect(boxes)})
	})
	return box.Sum(meetings, func(t *mr.Task, m meeting) (overlaps int64) {
		c := p.comparer(t)
		for k, i := range m.boxes {
			for _, j := range m.boxes[:k] {
				if least, _ := c.leastCommon(int(i), int(j), p.axis); least == m.member && c.overlap(int(i), int(j)) {
					overlaps++
				}
			}
		}
		return overlaps
	})
})

var sampleOverlapsJob = mr.DefineSource("tricluster.sample-overlaps", func(p params) mr.Flow[int64] {
	parts := mr.Generate(sampleParts, func(t *mr.Task, out *mr.Out[uint64]) error {
		out.Emit(uint64(t.Partition()))
		return nil
	})
	return box.Sum(parts, func(t *mr.Task, part uint64) (overlaps int64) {
		c := p.comparer(t)
		random := rand.New(rand.NewPCG(p.seed, part))
		for range pairsPerPart {
			i := random.IntN(c.count())
			j := (i + 1 + random.IntN(c.count()-1)) % c.count()
			if c.overlap(i, j) {
				overlaps++
			}
		}
		return overlaps
	})
})

// A comparer compares boxes, by their numbers, for one task.
type comparer struct {
	sets       [][]uint32
	boxes      []uint32
	singletons [2][1]uint32
}

func (p *params) comparer(t *mr.Task) *comparer {
	return &comparer{sets: p.sets.Get(t), boxes: p.boxes.Get(t)}
}

func (c *comparer) count() int { return len(c.boxes) / len(c.sets) }

func (c *comparer) members(i, axis int, singleton *[1]uint32) []uint32 {
	return setstore.Members(c.sets[axis], c.boxes[i*len(c.sets)+axis], singleton)
}

func (c *comparer) leastCommon(i, j, axis int) (member uint32, found bool) {
	short, long := c.members(i, axis, &c.singletons[0]), c.members(j, axis, &c.singletons[1])
	if len(short) > len(long) {
		short, long = long, short
	}
	for _, member := range short {
		if _, found := lookup.Search(long, member); found {
			return member, true
		}
	}
	return 0, false
}

func (c *comparer) overlap(i, j int) bool {
	for axis := range c.sets {
		if _, found := c.leastCommon(i, j, axis); !found {
			return false
		}
	}
	return true
}
