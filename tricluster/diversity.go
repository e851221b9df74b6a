package tricluster

import (
	"context"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/quarry/quarry/mr"
)

const (
	// Diversity is exact when it takes no more meetings than this, or than meetingsEach for each tricluster.
	mostMeetings = 50_000_000
	meetingsEach = 20
	// A sample is drawn in parts, each from its own stream of random numbers.
	sampleParts, pairsPerPart = 16, 1 << 17
)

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
// each axis, so it tries those that meet on the axis where fewest do. If they are still too
// many, it tries a random sample of all pairs, which the seed fixes.
func (r *Result) Diversity(ctx context.Context, seed uint64) (Diversity, error) {
	return r.diversity(ctx, seed, float64(max(mostMeetings, meetingsEach*r.Count)))
}

func (r *Result) diversity(ctx context.Context, seed uint64, affordable float64) (Diversity, error) {
	if r.Count < 2 {
		return Diversity{Value: 1}, nil
	}
	p := comparing{arity: r.shape.arity(), seed: seed}
	var err error
	if p.sets, err = r.shelf(ctx); err != nil {
		return Diversity{}, err
	}
	meetings, err := meetingsJob.Apply(r.kept.Dataset, p).One(ctx)
	if err != nil {
		return Diversity{}, err
	}
	if p.boxes, err = mr.Broadcast(ctx, setIDsJob.Apply(r.ordered(-1), mr.None{})); err != nil {
		return Diversity{}, err
	}
	defer p.boxes.Release(r.session)
	if p.axis, p.parts = slices.Index(meetings, slices.Min(meetings)), r.shape.parts+1; meetings[p.axis] <= affordable {
		overlaps, err := overlapsJob.Apply(r.session, p).One(ctx)
		return Diversity{Value: 1 - float64(overlaps)/(float64(r.Count)*float64(r.Count-1)/2)}, err
	}
	overlaps, err := sampleOverlapsJob.Apply(r.session, p).One(ctx)
	const n = sampleParts * pairsPerPart
	share := float64(overlaps) / n
	return Diversity{1 - share, n, wilsonError(share, n)}, err
}

// wilsonError returns how far the further end of Wilson's 95% interval is from a share of n draws.
func wilsonError(share, n float64) float64 {
	const z = 1.959964
	centre := (share + z*z/(2*n)) / (1 + z*z/n)
	return math.Abs(centre-share) + z/(1+z*z/n)*math.Sqrt(share*(1-share)/n+z*z/(4*n*n))
}

type comparing struct {
	arity int
	sets  shelf
	// boxes holds the set ids of each tricluster, in the listing's order, which no layout of the input changes.
	boxes       mr.Shared[uint32]
	axis, parts int
	seed        uint64
}

var setIDsJob = mr.Define("tricluster.set-ids", func(_ mr.None, in mr.Flow[row]) mr.Flow[uint32] {
	return mr.FlatMap(in, func(r row, out *mr.Out[uint32]) {
		for _, id := range r.box.sets() {
			out.Emit(id)
		}
	})
})

// meetingsJob counts, for each axis, the times that two triclusters have a member in common.
var meetingsJob = mr.Define("tricluster.meetings", func(p comparing, in mr.Flow[batch]) mr.Flow[[]float64] {
	type counted = mr.Pair[uint64, int64]
	uses := mr.Count(mr.FlatMap(in, func(boxes batch, out *mr.Out[uint64]) {
		for i := range boxes.rows {
			for axis, id := range boxes.box(i).sets() {
				out.Emit(setKey(axis, id))
			}
		}
	}))
	holders := mr.Sum(mr.MapBlocks(uses, func(t *mr.Task, uses []counted, out *mr.Out[counted]) error {
		sets, room := p.sets.get(t), new(uint32)
		for _, use := range uses {
			axis, id := splitKey(use.Key)
			for _, member := range membersOf(sets[axis], id, room) {
				mr.Emit(out, setKey(axis, member), use.Value)
			}
		}
		return nil
	}))
	// These sums are exact up to 2^53, and beyond that all are too many.
	return mr.Aggregate(holders, mr.Aggregator[counted, []float64]{
		Zero: func() []float64 { return make([]float64, p.arity) },
		Add: func(_ *mr.Task, sum *[]float64, holders []counted) {
			for _, h := range holders {
				axis, _ := splitKey(h.Key)
				(*sum)[axis] += float64(h.Value * (h.Value - 1) / 2)
			}
		},
		Merge: func(sum, later *[]float64) {
			for axis, n := range *later {
				(*sum)[axis] += n
			}
		},
	})
})

// overlapsJob groups triclusters by the members of one axis, and counts a pair at the least that it shares.
var overlapsJob = mr.DefineSource("tricluster.overlaps", func(p comparing) mr.Flow[int64] {
	holders := mr.Generate(p.parts, func(t *mr.Task, out *mr.Out[mr.Pair[uint32, uint32]]) error {
		c := p.comparer(t)
		for i := t.Partition(); i < c.count(); i += p.parts {
			for _, member := range c.members(i, p.axis, &c.rooms[0]) {
				mr.Emit(out, member, uint32(i))
			}
		}
		return nil
	})
	type meeting struct {
		member uint32
		boxes  []uint32
	}
	meetings := mr.Reduce(holders, func(member uint32, boxes iter.Seq[uint32], out *mr.Out[meeting]) {
		out.Emit(meeting{member, slices.Collect(boxes)})
	})
	return total(meetings, func(t *mr.Task, m meeting) (overlaps int64) {
		c := p.comparer(t)
		for k, i := range m.boxes {
			for _, j := range m.boxes[:k] {
				if least, _ := c.leastShared(int(i), int(j), p.axis); least == m.member && c.overlap(int(i), int(j)) {
					overlaps++
				}
			}
		}
		return overlaps
	})
})

var sampleOverlapsJob = mr.DefineSource("tricluster.sample-overlaps", func(p comparing) mr.Flow[int64] {
	parts := mr.Generate(sampleParts, func(t *mr.Task, out *mr.Out[uint64]) error {
		out.Emit(uint64(t.Partition()))
		return nil
	})
	return total(parts, func(t *mr.Task, part uint64) (overlaps int64) {
		c, random := p.comparer(t), rand.New(rand.NewPCG(p.seed, part))
		for range pairsPerPart {
			i := random.IntN(c.count())
			if j := (i + 1 + random.IntN(c.count()-1)) % c.count(); c.overlap(i, j) {
				overlaps++
			}
		}
		return overlaps
	})
})

// total adds up a count for each record.
func total[T any](in mr.Flow[T], count func(*mr.Task, T) int64) mr.Flow[int64] {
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

// A comparer compares triclusters, by their numbers, for one task.
type comparer struct {
	sets  [][]uint32
	boxes []uint32
	rooms [2]uint32
}

func (p *comparing) comparer(t *mr.Task) *comparer {
	return &comparer{sets: p.sets.get(t), boxes: p.boxes.Get(t)}
}

func (c *comparer) count() int { return len(c.boxes) / len(c.sets) }

func (c *comparer) members(box, axis int, room *uint32) []uint32 {
	return membersOf(c.sets[axis], c.boxes[box*len(c.sets)+axis], room)
}

func (c *comparer) leastShared(i, j, axis int) (member uint32, found bool) {
	short, long := c.members(i, axis, &c.rooms[0]), c.members(j, axis, &c.rooms[1])
	if len(short) > len(long) {
		short, long = long, short
	}
	for _, member := range short {
		if _, found := find(long, member); found {
			return member, true
		}
	}
	return 0, false
}

func (c *comparer) overlap(i, j int) bool {
	for axis := range c.sets {
		if _, found := c.leastShared(i, j, axis); !found {
			return false
		}
	}
	return true
}
