// Package pick chooses boxes in turn, each for the highest
//
//	gain = (its tuples that no earlier pick covers) × density.
//
// Ties go by the order of a listing. A gain never rises, so the last one computed is an upper bound,
// and the choice can be lazy (Minoux's accelerated greedy method). Only boxes whose bound is near
// the best gain join a shortlist, and only those that could still win are counted again.
package pick

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/box"
	"github.com/quarry/quarry/tricluster/internal/density"
)

var (
	// boxesPerPartition sets how many partitions the shortlist has. Few of the boxes ever join it.
	boxesPerPartition = threshold.Size{Normal: 1 << 17, Tiny: 16}
	// valuesAtOnce is about how much of the shortlist a task holds.
	valuesAtOnce = threshold.Size{Normal: 1 << 18, Tiny: 64}
)

// A Pick is a chosen box.
type Pick struct {
	// Box is the prime box that was chosen.
	Box box.Box
	// Refined holds the sets of the dense box around it, if it was refined.
	Refined [][]uint32
	// Covered is the number of its tuples, and Added the number that no earlier pick covers.
	Covered, Added uint32
}

// Greedy returns the first n picks, or fewer if no other box adds a tuple. There are so many tuples in all.
func Greedy(ctx context.Context, index *density.Index, boxes *box.Collection, tuples int64, n int) (picks []Pick, _ error) {
	c := newChooser(index, boxes)
	defer c.release()
	for len(picks) < n && tuples > 0 {
		next, found, err := c.next(ctx, picks)
		if err != nil || !found {
			return picks, err
		}
		picks = append(picks, next)
		tuples -= int64(next.Added)
	}
	return picks, nil
}

// An entry of the shortlist is a box, the number of its tuples that the first few picks leave
// uncovered, and the number of those picks.
type entry []uint32

type entries = mr.Rows[entry, uint32]

func (e entry) box() box.Box      { return box.Box(e[:len(e)-2]) }
func (e entry) uncovered() uint32 { return e[len(e)-2] }
func (e entry) picksSeen() int    { return int(e[len(e)-1]) }
func (e entry) gain() float64     { return e.box().Gain(e.uncovered()) }

func (e entry) set(uncovered uint32, picksSeen int) {
	e[len(e)-2], e[len(e)-1] = uncovered, uint32(picksSeen)
}

// A leader is the best entry so far, or none.
type leader struct {
	entry entry
	gain  float64
}

func (l *leader) losesTo(e entry, gain float64) bool {
	return len(l.entry) == 0 || gain > l.gain || gain == l.gain && box.Compare(e.box(), l.entry.box()) < 0
}

func (l *leader) offer(e entry, gain float64) {
	if gain > 0 && l.losesTo(e, gain) {
		l.entry, l.gain = append(l.entry[:0], e...), gain
	}
}

// A chooser holds the shortlist between picks.
type chooser struct {
	index     *density.Index
	boxes     *box.Collection
	shortlist mr.Cached[entries]
	// Every box whose first gain is at least admitted has joined the shortlist.
	admitted float64
	// floor is the least gain that is being looked for.
	floor float64
}

// floorStep trades jobs for counting: a lower floor is passed sooner, but more boxes reach it.
const floorStep = 0.75

func newChooser(index *density.Index, boxes *box.Collection) *chooser {
	return &chooser{index: index, boxes: boxes, admitted: math.Inf(1), floor: floorStep * boxes.BestScore}
}

func (c *chooser) release() { c.shortlist.Release() }

// next returns the box that gains most after some picks, which must extend those of the last call.
func (c *chooser) next(ctx context.Context, picks []Pick) (_ Pick, found bool, _ error) {
	if err := c.boxes.Batches.Session().Fit("a bitmap of each pick's members", coverBytes(c.index.Sizes, len(picks))); err != nil {
		return Pick{}, false, err
	}
	for {
		updated, err := updateJob.Apply(c.admit(), updateParams{*c.index, picks, c.floor}).Cache(ctx)
		c.shortlist.Release()
		c.shortlist = updated
		if err != nil {
			return Pick{}, false, err
		}
		best, err := leaderJob.Apply(updated.Dataset, mr.None{}).One(ctx)
		if err != nil || best.gain == 0 && c.admitted == 0 {
			return Pick{}, false, err
		}
		if best.gain > 0 && best.gain >= c.floor {
			b := best.entry.box()
			return Pick{Box: b, Covered: b.Covered(), Added: best.entry.uncovered()}, true, nil
		}
		c.floor = floorStep * max(best.gain, c.admitted)
	}
}

// admit returns the shortlist with every box that could reach the floor.
func (c *chooser) admit() mr.Dataset[entries] {
	if c.floor >= c.admitted {
		return c.shortlist.Dataset
	}
	const minPartitions = 4
	p := admitParams{from: c.floor * floorStep, below: c.admitted}
	p.partitions = min(c.boxes.Batches.Partitions(), minPartitions+int(c.boxes.Len)/boxesPerPartition.Get())
	if p.from < 1 {
		p.from = 0 // Gains can be as small as 1 / volume, which steps would take long to reach.
	}
	c.admitted = p.from
	newcomers := admitJob.Apply(c.boxes.Batches, p)
	if math.IsInf(p.below, 1) {
		return newcomers
	}
	return joinJob.Apply(c.shortlist.Dataset, newcomers, mr.None{})
}

type admitParams struct {
	from, below float64
	partitions  int
}

// admitJob adds to the shortlist.
//
//	in:  all the boxes
//	out: an entry for each whose first gain, covered × density, is in [from, below)
var admitJob = mr.Define("tricluster.shortlist", func(p admitParams, in mr.Flow[box.Batch]) mr.Flow[entries] {
	return mr.Spread(mr.FlatMap(in, func(boxes box.Batch, out *mr.Out[entries]) {
		if boxes.Totals.BestScore < p.from {
			return
		}
		var admitted entries
		for b := range boxes.All() {
			if float64(b.Covered()) < p.from { // spares most boxes a division
				continue
			}
			if gain := b.Gain(b.Covered()); p.from <= gain && gain < p.below {
				admitted.Len++
				admitted.Values = append(append(admitted.Values, b...), b.Covered(), 0)
			}
		}
		if admitted.Len > 0 {
			out.Emit(admitted)
		}
	}), p.partitions)
})

// joinJob gives the entries of two shortlists.
var joinJob = mr.Define2("tricluster.shortlist-join", func(_ mr.None, a, b mr.Flow[entries]) mr.Flow[entries] {
	return mr.Union(a, b)
})

type updateParams struct {
	index density.Index
	picks []Pick
	floor float64
}

// updateJob counts again the entries that could be the next pick.
//
//	in:  the shortlist
//	out: the same, less the boxes that add nothing; each partition's best entry is up to date if it reaches the floor
var updateJob = mr.Define("tricluster.gains", func(p updateParams, in mr.Flow[entries]) mr.Flow[entries] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[entries], out *mr.Out[entries]) error {
		u := mr.Scratch[updater](t)
		if u.cover == nil {
			u.cover = newCover(p.index.Reader(t), p.picks)
		}
		u.best = leader{}
		most := valuesAtOnce.Get()
		for batch := range in.Borrowed() {
			u.values = append(u.values, batch.Values...)
			if len(u.values) >= most {
				u.flush(p.floor, out)
			}
		}
		u.flush(p.floor, out)
		return nil
	})
})

// An updater takes many entries at a time, highest bound first, so that the best is found early and spares the rest.
type updater struct {
	cover      *cover
	best       leader
	values     []uint32 // entries, end to end
	contenders []leader
	sets       [][]uint32
}

func (u *updater) flush(floor float64, out *mr.Out[entries]) {
	width, picks := box.Width(u.cover.reader.Arity())+2, len(u.cover.picks)
	u.contenders = u.contenders[:0]
	for e := range slices.Chunk(entry(u.values), width) {
		if gain := e.gain(); gain >= floor && u.best.losesTo(e, gain) {
			u.contenders = append(u.contenders, leader{e, gain})
		}
	}
	slices.SortFunc(u.contenders, func(a, b leader) int { return cmp.Compare(b.gain, a.gain) })
	for _, c := range u.contenders {
		if e := c.entry; u.best.losesTo(e, c.gain) {
			u.sets = u.cover.reader.Members(u.sets, e.box())
			uncovered := e.uncovered()
			if u.cover.meets(u.sets, e.picksSeen()) {
				uncovered = u.cover.recount(e.box(), u.sets)
			}
			e.set(uncovered, picks)
			u.best.offer(e, e.gain())
		}
	}
	kept := u.values[:0]
	for e := range slices.Chunk(entry(u.values), width) {
		if e.uncovered() > 0 {
			kept = append(kept, e...)
		}
	}
	if len(kept) > 0 {
		out.Emit(entries{Len: len(kept) / width, Values: kept})
	}
	u.values = u.values[:0]
}

// leaderJob finds the next pick, if one reaches the floor.
//
//	in:  the shortlist
//	out: its entry with the highest bound
var leaderJob = mr.Define("tricluster.pick", func(_ mr.None, in mr.Flow[entries]) mr.Flow[leader] {
	return mr.Aggregate(in, mr.Aggregator[entries, leader]{
		Exact: true,
		Merge: func(best, later *leader) { best.offer(later.entry, later.gain) },
		Add: func(_ *mr.Task, best *leader, batches []entries) {
			for _, batch := range batches {
				for e := range batch.All() {
					best.offer(e, e.gain())
				}
			}
		},
	})
})
