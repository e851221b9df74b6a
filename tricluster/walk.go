package tricluster

import (
	"context"
	"math"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/mr"
)

// The tuples inside a box are found from its largest set, which is marked in a bitmap. A walk
// down that axis's tree, along the box's other sets, reaches some prime sets, and their marked
// members are the answer. Boxes with one largest set are taken together, so that it is marked
// once and each long overlap is counted once.
//
// Nearly every step misses the processor's caches. So the walk goes breadth first, many boxes
// at a time, and makes its loads in loops without branches, where their waits overlap.

const (
	tripBatch  = 64
	probeBatch = 512
	memoBits   = 14
)

// A walker walks the index for one task.
type walker struct {
	index
	task    *mr.Task
	paths   [][]int
	setIDs  [][]uint32 // the catalogue, by axis
	leaves  [][]uint32
	levels  []level
	reached func(trip *trip, leaves []uint32)

	order, scratch  []radix.Item[uint32]
	trips           []trip
	stored, lengths []uint32
	warmed          uint32 // keeps the compiler from dropping loads that only fill the cache

	axis      int
	markedKey uint64
	marked    []uint32
	lone      uint32
	marks     []uint64
	turn      uint64 // counts the marked sets
	memos     [1 << memoBits]memo
}

// A trip is the walk of one box.
type trip struct {
	box box
	// spare is how many more of its cells may be found empty before it is given up.
	spare   int64
	bounded bool
}

func newTrip(b box, need uint64) trip {
	if volume := volumeOf(b.sizes()); need > 0 && volume < huge {
		return trip{b, int64(volume - need), true}
	}
	return trip{box: b}
}

// miss counts as empty n times the box's cells along some axes.
func (t *trip) miss(n uint64, axes []int) {
	if t.bounded {
		for _, axis := range axes {
			n *= uint64(t.box.sizes()[axis])
		}
		t.spare -= int64(n)
	}
}

// A memo is a leaf's overlap with the set that was marked on some turn.
type memo struct {
	turn          uint64
	leaf, overlap uint32
}

func (x index) walker(t *mr.Task) *walker {
	w := mr.Scratch[walker](t)
	if w.task != nil {
		return w
	}
	w.index, w.task, w.paths, w.setIDs = x, t, x.paths(), x.sets.get(t)
	w.leaves, w.levels = x.levels[x.arity()-1].get(t), make([]level, x.arity()-1)
	for depth := range w.levels {
		for _, words := range x.levels[depth].get(t) {
			w.levels[depth].tables = append(w.levels[depth].tables, slotsOf(words))
		}
	}
	w.marks, w.markedKey = make([]uint64, bitmapWords(slices.Max(x.sizes))), math.MaxUint64
	return w
}

// walk calls reached with the leaves inside each wanted box, while its largest set is marked.
// It may give up on a box once that cannot hold the tuples that it needs.
func (w *walker) walk(boxes []uint32, choose func(box) (need uint64, wanted bool), reached func(*trip, []uint32)) {
	w.trips, w.order, w.reached = w.trips[:0], w.order[:0], reached
	for row := range slices.Chunk(boxes, boxWidth(w.arity())) {
		b := box(row)
		if need, wanted := choose(b); wanted {
			axis := largest(b.sizes())
			w.order = append(w.order, radix.Item[uint32]{Key: setKey(axis, b[axis]), Value: uint32(len(w.trips))})
			w.trips = append(w.trips, newTrip(b, need))
		}
	}
	w.scratch = codec.Resized(w.scratch, len(w.order))
	radix.Sort(w.order, w.scratch)
	var runs [tripBatch]run
	var roots [tripBatch]uint32
	for rest := w.order; len(rest) > 0; {
		n := 0
		for w.axis = int(rest[0].Key >> 32); n < min(len(rest), tripBatch) && int(rest[n].Key>>32) == w.axis; n++ {
			runs[n] = run{int32(rest[n].Value), int32(n + 1)}
			for axis, id := range w.trips[rest[n].Value].box.sets() {
				w.warmed += warm(w.setIDs[axis], id)
			}
		}
		w.descend(0, runs[:n], roots[:n])
		rest = rest[n:]
	}
}

// warm starts to load an entry. For a lone reference it loads one that is near at hand.
func warm(words []uint32, place uint32) uint32 {
	if place &^= uint32(int32(place) >> 31); int(place) < len(words) {
		return words[place]
	}
	return 0
}

// descend looks in some nodes for the members of their trips' sets.
func (w *walker) descend(depth int, runs []run, nodes []uint32) {
	l, axis, below := &w.levels[depth], w.paths[w.axis][depth], w.paths[w.axis][depth+1:]
	tables := l.tables[w.axis]
	for _, node := range nodes {
		w.warmed += tables[node/2].low()
	}
	start := int32(0)
	for _, r := range runs {
		trip := &w.trips[r.trip]
		set := w.members(trip.box, axis)
		for _, node := range nodes[start:r.end] {
			if trip.spare < 0 {
				break
			}
			asked := len(l.at)
			l.ask(tables, node/2, set)
			trip.miss(uint64(len(set)-(len(l.at)-asked)), below)
			if len(l.at) >= probeBatch {
				l.endRun(r.trip)
				w.answer(depth)
			}
		}
		l.endRun(r.trip)
		start = r.end
	}
	w.answer(depth)
}

func (w *walker) members(b box, axis int) []uint32 {
	if id := b[axis]; id&lone == 0 {
		return idsAt(w.setIDs[axis], id)
	}
	return b.least()[axis : axis+1]
}

// answer makes a level's waiting probes, and goes on from the children that they find.
func (w *walker) answer(depth int) {
	if ctx := w.task.Context(); ctx.Err() != nil {
		w.task.Fail(context.Cause(ctx))
	}
	l, below := &w.levels[depth], w.paths[w.axis][depth+1:]
	l.search(l.tables[w.axis])
	nodes, n, start := codec.Resized(l.nodes, len(l.at)+1), 0, int32(0)
	for i, r := range l.runs {
		before := n
		for _, s := range l.found[start:r.end] {
			nodes[n] = s.low()
			n += nonZero(s.high())
		}
		w.trips[r.trip].miss(uint64(int(r.end-start)-(n-before)), below)
		start, l.runs[i].end = r.end, int32(n)
	}
	if depth+1 < len(w.levels) {
		w.descend(depth+1, l.runs, nodes[:n])
	} else {
		w.arrive(l.runs, nodes[:n])
	}
	l.nodes, l.runs, l.at, l.ids = nodes, l.runs[:0], l.at[:0], l.ids[:0]
}

// warmLeaves loads the first line of each leaf, which gives its length, and then the next few.
func (w *walker) warmLeaves(leaves []uint32) {
	const line, mostIDs = 16, 256
	words, n := w.leaves[w.axis], 0
	stored, lengths := codec.Resized(w.stored, len(leaves)+1), codec.Resized(w.lengths, len(leaves))
	for _, leaf := range leaves {
		stored[n] = leaf
		n += int(^leaf >> 31)
	}
	for i, leaf := range stored[:n] {
		lengths[i] = words[leaf]
	}
	var warmed uint32
	for i, leaf := range stored[:n] {
		for at := int(min(lengths[i], mostIDs)); at > 0; at -= line {
			warmed += words[int(leaf)+at]
		}
	}
	w.stored, w.lengths, w.warmed = stored, lengths, warmed
}

func (w *walker) arrive(runs []run, leaves []uint32) {
	w.warmLeaves(leaves)
	start := int32(0)
	for _, r := range runs {
		if trip := &w.trips[r.trip]; r.end > start && trip.spare >= 0 {
			w.mark(trip.box[w.axis])
			w.reached(trip, leaves[start:r.end])
		}
		start = r.end
	}
}

func (w *walker) mark(set uint32) {
	if key := setKey(w.axis, set); key != w.markedKey {
		flip(w.marks, w.marked)
		w.markedKey, w.marked, w.turn = key, membersOf(w.setIDs[w.axis], set, &w.lone), w.turn+1
		flip(w.marks, w.marked)
	}
}

// recall returns a leaf's memo, and whether it is already filled in for the marked set.
func (w *walker) recall(leaf uint32) (m *memo, known bool) {
	m = &w.memos[mix(0, leaf)>>(64-memoBits)]
	known = m.turn == w.turn && m.leaf == leaf
	m.turn, m.leaf = w.turn, leaf
	return m, known
}
