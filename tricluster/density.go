package tricluster

import (
	"math/bits"

	"github.com/quarry/quarry/mr"
)

// shortLeaf is the longest leaf that is quicker to count again than to remember.
const shortLeaf = 8

type measuring struct {
	index index
	least threshold
}

// measure sets how many tuples each box covers, or 0 if they are too few.
func (m *measuring) measure(t *mr.Task, boxes []uint32) {
	w := m.index.walker(t)
	w.walk(boxes, func(b box) (need uint64, wanted bool) {
		// A box with one set of several members is a line of tuples, and so is full.
		sizes := b.sizes()
		if length := sizes[largest(sizes)]; volumeOf(sizes) == uint64(length) {
			*b.covered() = length
			return 0, false
		}
		return m.least.need(sizes), true
	}, func(trip *trip, leaves []uint32) {
		n := w.count(leaves)
		*trip.box.covered() += uint32(n)
		trip.miss(uint64(len(leaves)*len(w.marked))-n, nil)
	})
	for at, width := 0, boxWidth(w.arity()); at < len(boxes); at += width {
		if b := box(boxes[at : at+width]); uint64(*b.covered()) < m.least.need(b.sizes()) {
			*b.covered() = 0
		}
	}
}

// count adds up the overlaps of some leaves with the marked set.
func (w *walker) count(leaves []uint32) (n uint64) {
	words, marks := w.leaves[w.axis], w.marks
	for _, leaf := range leaves {
		switch {
		case leaf&lone != 0:
			n += bit(marks, leaf&^lone)
		case words[leaf] <= shortLeaf:
			n += countBits(marks, idsAt(words, leaf))
		default:
			m, known := w.recall(leaf)
			if !known {
				m.overlap = uint32(w.overlap(words[leaf:]))
			}
			n += uint64(m.overlap)
		}
	}
	return n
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
