package density

import (
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/rowlist"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/box"
	"github.com/quarry/quarry/tricluster/internal/lookup"
	"github.com/quarry/quarry/tricluster/internal/setstore"
)

var (
	// minSharedSet is the size from which boxes gain by sharing the work on their largest set.
	minSharedSet = threshold.Size{Normal: 64, Tiny: 3}
	// membersPerPartition is how long a set can be before its boxes go to several partitions.
	membersPerPartition = threshold.Size{Normal: 1 << 16, Tiny: 8}
)

// Colocate replaces the hashes of some candidates' sets, so that those with the same largest set
// meet in one partition, where counting them shares work. Equal candidates still meet.
//
// Any number of boxes may share a small set and have little work in common, so those keep their
// hash. The boxes of a vast set are split among several partitions.
func Colocate(hashes []uint64, candidates rowlist.List) {
	minShared, perPartition := uint32(minSharedSet.Get()), uint32(membersPerPartition.Get())
	for i, hash := range hashes {
		c := box.Candidate(candidates.At(uint32(i)))
		axis := box.LargestAxis(c.Sizes())
		if size := c.Sizes()[axis]; size >= minShared {
			part := hashing.Bucket(hash, int(size/perPartition+1))
			hashes[i] = lookup.Mix(lookup.Mix(0, c.Sets()[axis]), uint32(part))
		}
	}
}

// Count sets how many tuples each of some boxes covers, or 0 if it is not dense enough.
func (x *Index) Count(t *mr.Task, boxes []uint32, least box.MinDensity) {
	w := x.walker(t)
	choose := func(b box.Box) (minCovered uint64, wanted bool) {
		// A box with only one set of several members is a line of tuples, and so is full.
		sizes := b.Sizes()
		if length := sizes[box.LargestAxis(sizes)]; box.Volume(sizes) == uint64(length) {
			b.SetCovered(length)
			return 0, false
		}
		return least.MinCovered(sizes), true
	}
	w.walk(boxes, choose, func(t *traversal, leaves []uint32) {
		n := w.countMarked(leaves)
		t.box.SetCovered(t.box.Covered() + uint32(n))
		t.countEmpty(uint64(len(leaves)*len(w.marked))-n, nil)
	})
	for b := range slices.Chunk(box.Box(boxes), box.Width(x.Arity())) {
		if uint64(b.Covered()) < least.MinCovered(b.Sizes()) {
			b.SetCovered(0)
		}
	}
}

// countMarked adds up the overlaps of some leaves with the marked set.
func (w *walker) countMarked(leaves []uint32) (n uint64) {
	entries, marks, shortLeaf := w.leaves[w.axis], w.marks, w.shortLeaf
	for _, leaf := range leaves {
		switch {
		case leaf&setstore.Singleton != 0:
			n += marks.Bit(leaf &^ setstore.Singleton)
		case entries[leaf] <= shortLeaf:
			n += marks.count(setstore.At(entries, leaf))
		default:
			m, known := w.memoOf(leaf)
			if !known {
				m.overlap = uint32(w.overlap(entries[leaf:]))
			}
			n += uint64(m.overlap)
		}
	}
	return n
}

// overlap counts the marked ids of a leaf, by the shortest of three loops: over its ids, over
// the marked ones, or over the words of both bitmaps.
func (w *walker) overlap(leaf []uint32) (n uint64) {
	ids, axisSize := setstore.At(leaf, 0), w.Sizes[w.axis]
	if !w.hasBitmap(len(ids), axisSize) {
		return w.marks.count(ids)
	}
	switch shorter := min(len(ids), len(w.marked)); {
	case shorter > bitmapWords(axisSize):
		leafBits := bitmapAt(leaf[1+len(ids):], axisSize)
		for i, marks := range w.marks[:len(leafBits)] {
			n += uint64(bits.OnesCount64(marks & leafBits[i]))
		}
		return n
	case shorter == len(ids):
		return w.marks.count(ids)
	}
	return bitmapAt(leaf[1+len(ids):], axisSize).count(w.marked)
}
