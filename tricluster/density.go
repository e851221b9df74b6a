package tricluster

import (
	"context"
	"iter"
	"math/bits"

	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/mr"
)

// The tuples inside a box are found from its largest set, which is marked in a bitmap. A walk
// down that axis's tree, along the box's other sets, reaches some prime sets; their overlaps
// with the marked set add up to the answer. Boxes with one largest set are taken together,
// so that it is marked once and each long overlap is counted once.

const (
	memoBits = 14
	// shortLeaf is the longest leaf that is quicker to count again than to remember.
	shortLeaf = 8
)

// A walker walks the index for one task.
type walker struct {
	index
	ctx      context.Context
	paths    [][]int
	setWords [][]uint32
	nodes    [][][]uint32 // by level and axis
	order    []cellItem
	scratch  []cellItem

	axis    int
	marked  []uint32
	lone    uint32
	marks   []uint64
	turn    uint64 // counts the marked sets
	memos   [1 << memoBits]memo
	members [][]uint32 // of the current box, by level
	rooms   []uint32   // for those that are lone
	hits    [][]uint32 // by level
}

// A memo is a leaf's overlap with the set that was marked on some turn.
type memo struct {
	turn          uint64
	leaf, overlap uint32
}

func (x index) walker(t *mr.Task) *walker {
	w := mr.Scratch[walker](t)
	if w.paths == nil {
		w.index, w.ctx, w.paths, w.setWords = x, t.Context(), x.paths(), x.sets.get(t)
		for axis, level := range x.levels {
			w.nodes = append(w.nodes, level.get(t))
			w.marks = resize(w.marks, max(len(w.marks), bitmapWords(x.sizes[axis])))
		}
		w.members, w.hits, w.rooms = make([][]uint32, x.arity()), make([][]uint32, x.arity()), make([]uint32, x.arity())
	}
	return w
}

// visit yields the boxes that are wanted, each with the walker ready for it.
func (w *walker) visit(t *mr.Task, boxes []uint32, wanted func(box) bool) iter.Seq[box] {
	return func(yield func(box) bool) {
		width := boxWidth(w.arity())
		w.order = w.order[:0]
		for i := range len(boxes) / width {
			if b := box(boxes[i*width:][:width]); wanted(b) {
				axis := largest(b.sizes())
				w.order = append(w.order, cellItem{Key: setKey(axis, b[axis]), Value: uint32(i)})
			}
		}
		w.scratch = resize(w.scratch, len(w.order))
		radix.Sort(w.order, w.scratch)
		for i, item := range w.order {
			if i%64 == 0 && w.ctx.Err() != nil {
				t.Fail(context.Cause(w.ctx))
			}
			if i == 0 || item.Key != w.order[i-1].Key {
				flip(w.marks, w.marked)
				w.axis, w.turn = int(item.Key>>32), w.turn+1
				w.marked = membersOf(w.setWords[w.axis], uint32(item.Key), &w.lone)
				flip(w.marks, w.marked)
			}
			b := box(boxes[int(item.Value)*width:][:width])
			for level, axis := range w.paths[w.axis][:w.arity()-1] {
				w.members[level] = membersOf(w.setWords[axis], b[axis], &w.rooms[level])
			}
			if !yield(b) {
				return
			}
		}
	}
}

// children returns those of a node's children that lie in the current box.
func (w *walker) children(level int, node uint32) []uint32 {
	w.hits[level] = match(w.hits[level], w.nodes[level][w.axis][node:], w.members[level], w.sizes[w.paths[w.axis][level]])
	return w.hits[level]
}

// recall returns a leaf's memo, and whether it is already filled in for the marked set.
func (w *walker) recall(leaf uint32) (m *memo, known bool) {
	m = &w.memos[leaf*0x9e3779b1>>(32-memoBits)]
	known = m.turn == w.turn && m.leaf == leaf
	m.turn, m.leaf = w.turn, leaf
	return m, known
}

type measuring struct {
	index index
	least threshold
}

// measure sets how many tuples each box covers, or 0 if they are too few.
func (m *measuring) measure(t *mr.Task, boxes []uint32) {
	w := m.index.walker(t)
	// A box with one set of several members is a line of tuples, and so is full.
	hasGaps := func(b box) bool {
		sizes := b.sizes()
		*b.covered() = sizes[largest(sizes)]
		return volumeOf(sizes) != uint64(*b.covered())
	}
	for b := range w.visit(t, boxes, hasGaps) {
		need := m.least.need(b.sizes())
		covered := w.countAtLeast(need, volumeOf(b.sizes()))
		if covered < need {
			covered = 0
		}
		*b.covered() = uint32(covered)
	}
}

// countAtLeast counts the tuples in the current box. It gives up, with a count below need,
// once full slices of the box could not make up the rest.
func (w *walker) countAtLeast(need, volume uint64) (covered uint64) {
	if need == 0 || volume == huge {
		return w.count(0, w.children(0, 0))
	}
	slice := volume / uint64(len(w.members[0]))
	for rest := w.children(0, 0); len(rest) > 0 && covered+slice*uint64(len(rest)) >= need; rest = rest[1:] {
		covered += w.count(0, rest[:1])
	}
	return covered
}

// count counts the current box's tuples under the children of a node at the given level.
func (w *walker) count(level int, children []uint32) (covered uint64) {
	if level++; level < len(w.nodes)-1 {
		for _, node := range children {
			covered += w.count(level, w.children(level, node))
		}
		return covered
	}
	leaves, marks := w.nodes[level][w.axis], w.marks
	for _, leaf := range children {
		if leaf&lone != 0 {
			covered += bit(marks, leaf&^lone)
		} else if leaves[leaf] <= shortLeaf {
			covered += countBits(marks, idsAt(leaves, leaf))
		} else {
			m, known := w.recall(leaf)
			if !known {
				m.overlap = uint32(w.overlap(leaves[leaf:]))
			}
			covered += uint64(m.overlap)
		}
	}
	return covered
}

// overlap counts the marked ids of a leaf, from whichever side is shortest.
func (w *walker) overlap(leaf []uint32) (n uint64) {
	ids, size := idsAt(leaf, 0), w.sizes[w.axis]
	shorter := min(len(ids), len(w.marked))
	switch {
	case !crowded(len(ids), size):
		return countBits(w.marks, ids)
	case shorter > bitmapWords(size):
		bitmap := bitmapAt(leaf[1+len(ids):], size)
		for i, marks := range w.marks[:len(bitmap)] {
			n += uint64(bits.OnesCount64(marks & bitmap[i]))
		}
		return n
	case shorter == len(ids):
		return countBits(w.marks, ids)
	}
	return countBits(bitmapAt(leaf[1+len(ids):], size), w.marked)
}

func countBits(bitmap []uint64, ids []uint32) (n uint64) {
	for _, id := range ids {
		n += bit(bitmap, id)
	}
	return n
}
