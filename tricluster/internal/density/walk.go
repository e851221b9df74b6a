package density

import (
	"context"
	"math"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/box"
	"github.com/quarry/quarry/tricluster/internal/lookup"
	"github.com/quarry/quarry/tricluster/internal/setstore"
)

// A box's largest set is marked in a bitmap. A walk down that axis's trie, along the box's other
// sets, reaches some leaves, and their marked members are the tuples inside. Boxes with one largest
// set are taken together, so that it is marked once and each long overlap is counted once.
//
// Nearly every step misses the processor's caches. So the walk goes breadth first, many boxes
// at a time, and makes its loads in loops without branches, where the misses overlap.

var (
	boxesAtOnce   = threshold.Size{Normal: 64, Tiny: 3}
	lookupsAtOnce = threshold.Size{Normal: 512, Tiny: 5}
	// memoBits is the logarithm of how many overlaps are remembered.
	memoBits = threshold.Size{Normal: 14, Tiny: 2}
	// shortLeaf is the longest leaf that is quicker to count again than to remember.
	shortLeaf = threshold.Size{Normal: 8, Tiny: 2}
)

// A walker walks the index for one task.
type walker struct {
	*Index
	task   *mr.Task
	paths  [][]int
	sets   [][]uint32 // by axis
	leaves [][]uint32 // by axis
	queues []lookupQueue
	visit  func(t *traversal, leaves []uint32)

	lookupsAtOnce int
	shortLeaf     uint32

	traversals      []traversal
	order, scratch  []radix.Item[uint32]
	stored, lengths []uint32
	prefetched      uint32 // keeps the compiler from dropping loads that only fill the cache

	// The marked set, on the axis whose trie is being walked.
	axis       int
	markedKey  uint64
	marked     []uint32
	singleton  [1]uint32
	marks      Bitmap
	generation uint64 // counts the sets marked so far
	memos      []memo
	memoShift  uint
}

// A traversal is the walk of one box.
type traversal struct {
	box box.Box
	// slack is how many more of its cells may be found empty before it is given up, if it is bounded.
	slack   int64
	bounded bool
}

func newTraversal(b box.Box, minCovered uint64) traversal {
	if volume := box.Volume(b.Sizes()); minCovered > 0 && volume < box.Huge {
		return traversal{b, int64(volume - minCovered), true}
	}
	return traversal{box: b}
}

// countEmpty notes n empty slices of the box, each of which spans the given axes.
func (t *traversal) countEmpty(n uint64, axes []int) {
	if t.bounded {
		for _, axis := range axes {
			n *= uint64(t.box.Sizes()[axis])
		}
		t.slack -= int64(n)
	}
}

// A memo is a leaf's overlap with the marked set of some generation.
type memo struct {
	generation    uint64
	leaf, overlap uint32
}

func (x *Index) walker(t *mr.Task) *walker {
	w := mr.Scratch[walker](t)
	if w.task != nil {
		return w
	}
	*w = walker{
		Index:         x,
		task:          t,
		sets:          x.Sets.Get(t),
		leaves:        x.levels[x.Arity()-1].Get(t),
		queues:        make([]lookupQueue, x.Arity()-1),
		lookupsAtOnce: lookupsAtOnce.Get(),
		shortLeaf:     uint32(shortLeaf.Get()),
		markedKey:     math.MaxUint64,
		marks:         make(Bitmap, bitmapWords(slices.Max(x.Sizes))),
		memos:         make([]memo, 1<<memoBits.Get()),
		memoShift:     uint(64 - memoBits.Get()),
	}
	for axis := range x.Arity() {
		w.paths = append(w.paths, x.Path(axis))
	}
	for depth := range w.queues {
		for _, entries := range x.levels[depth].Get(t) {
			w.queues[depth].tables = append(w.queues[depth].tables, slotsOf(entries))
		}
	}
	return w
}

// walk calls visit with the leaves inside each wanted box, while its largest set is marked.
// It may give up on a box once that cannot cover as many tuples as choose asked for.
func (w *walker) walk(boxes []uint32, choose func(box.Box) (minCovered uint64, wanted bool), visit func(*traversal, []uint32)) {
	w.visit = visit
	w.traversals, w.order = w.traversals[:0], w.order[:0]
	for b := range slices.Chunk(box.Box(boxes), box.Width(w.Arity())) {
		if minCovered, wanted := choose(b); wanted {
			axis := box.LargestAxis(b.Sizes())
			w.order = append(w.order, radix.Item[uint32]{Key: setstore.Key(axis, b.Set(axis)), Value: uint32(len(w.traversals))})
			w.traversals = append(w.traversals, newTraversal(b, minCovered))
		}
	}
	w.scratch = codec.Resized(w.scratch, len(w.order))
	radix.Sort(w.order, w.scratch)

	spans := make([]span, boxesAtOnce.Get())
	roots := make([]uint32, len(spans))
	for rest := w.order; len(rest) > 0; {
		w.axis, _ = setstore.SplitKey(rest[0].Key)
		n := 0
		for _, item := range rest[:min(len(rest), len(spans))] {
			if axis, _ := setstore.SplitKey(item.Key); axis != w.axis {
				break
			}
			for axis, id := range w.traversals[item.Value].box.Sets() {
				w.prefetched += lookup.Prefetch(w.sets[axis], id)
			}
			spans[n] = span{int32(item.Value), int32(n + 1)}
			n++
		}
		w.descend(0, spans[:n], roots[:n])
		rest = rest[n:]
	}
}

// descend looks in some nodes for the members of their boxes' sets.
func (w *walker) descend(depth int, spans []span, nodes []uint32) {
	q := &w.queues[depth]
	axis, axesBelow := w.paths[w.axis][depth], w.paths[w.axis][depth+1:]
	tables := q.tables[w.axis] // A slot is two entries long, so a node's header is at half its offset.
	for _, node := range nodes {
		w.prefetched += tables[node/2].Low()
	}
	start := int32(0)
	for _, s := range spans {
		t := &w.traversals[s.traversal]
		set := t.box.Members(axis, w.sets[axis])
		for _, node := range nodes[start:s.end] {
			if t.slack < 0 {
				break
			}
			before := len(q.at)
			q.add(tables, node/2, set)
			t.countEmpty(uint64(len(set)-(len(q.at)-before)), axesBelow)
			if len(q.at) >= w.lookupsAtOnce {
				q.endSpan(s.traversal)
				w.drain(depth)
			}
		}
		q.endSpan(s.traversal)
		start = s.end
	}
	w.drain(depth)
}

// drain makes the lookups that wait at a depth, and goes on from the children that they find.
func (w *walker) drain(depth int) {
	if ctx := w.task.Context(); ctx.Err() != nil {
		w.task.Fail(context.Cause(ctx))
	}
	q := &w.queues[depth]
	axesBelow := w.paths[w.axis][depth+1:]
	q.search(q.tables[w.axis])
	children := codec.Resized(q.children, len(q.at)+1)
	n, start := 0, int32(0)
	for i, s := range q.spans {
		before := n
		for _, slot := range q.found[start:s.end] {
			children[n] = slot.Low()
			n += lookup.NonZero(slot.High())
		}
		w.traversals[s.traversal].countEmpty(uint64(int(s.end-start)-(n-before)), axesBelow)
		start = s.end
		q.spans[i].end = int32(n)
	}
	if depth+1 < len(w.queues) {
		w.descend(depth+1, q.spans, children[:n])
	} else {
		w.visitLeaves(q.spans, children[:n])
	}
	q.children = children
	q.spans, q.at, q.ids = q.spans[:0], q.at[:0], q.ids[:0]
}

func (w *walker) visitLeaves(spans []span, leaves []uint32) {
	w.prefetchLeaves(leaves)
	start := int32(0)
	for _, s := range spans {
		if t := &w.traversals[s.traversal]; s.end > start && t.slack >= 0 {
			w.mark(t.box.Set(w.axis))
			w.visit(t, leaves[start:s.end])
		}
		start = s.end
	}
}

// prefetchLeaves loads the first cache line of each stored leaf, which gives its length, and then the next few.
func (w *walker) prefetchLeaves(leaves []uint32) {
	const idsPerLine, mostIDs = 16, 256
	entries := w.leaves[w.axis]
	w.stored = codec.Resized(w.stored, len(leaves)+1)
	w.lengths = codec.Resized(w.lengths, len(leaves))
	stored, lengths := w.stored, w.lengths
	n := 0
	for _, leaf := range leaves {
		stored[n] = leaf
		n += int(^leaf >> 31) // 1 unless it is a singleton
	}
	for i, leaf := range stored[:n] {
		lengths[i] = entries[leaf]
	}
	var prefetched uint32
	for i, leaf := range stored[:n] {
		for at := int(min(lengths[i], mostIDs)); at > 0; at -= idsPerLine {
			prefetched += entries[int(leaf)+at]
		}
	}
	w.prefetched = prefetched
}

// mark makes a set the marked one.
func (w *walker) mark(set uint32) {
	if key := setstore.Key(w.axis, set); key != w.markedKey {
		w.marks.Flip(w.marked)
		w.markedKey = key
		w.marked = setstore.Members(w.sets[w.axis], set, &w.singleton)
		w.marks.Flip(w.marked)
		w.generation++
	}
}

// memoOf returns a leaf's memo, and whether it is already filled in for the marked set.
func (w *walker) memoOf(leaf uint32) (m *memo, known bool) {
	m = &w.memos[lookup.Mix(0, leaf)>>(w.memoShift%64)]
	known = m.generation == w.generation && m.leaf == leaf
	m.generation, m.leaf = w.generation, leaf
	return m, known
}
