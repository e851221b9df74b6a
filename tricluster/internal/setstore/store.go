// Package setstore stores sets of ids in one flat array for each axis, which the partitions of a
// job write side by side and any task can then read. It holds the prime sets and the density index.
//
// An entry is known by its offset in its axis's array. A set's entry is its size and then its
// sorted members. A set of one member is not stored: its id is [Singleton] plus that member.
package setstore

import (
	"fmt"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/relation"
)

// Singleton marks a set id that is not an offset but the set's only member.
const Singleton = 1 << 31

// At returns the members of the set that is stored at an offset.
func At(entries []uint32, offset uint32) []uint32 { return entries[offset+1:][:entries[offset]] }

// Members returns the members of any set. A singleton's is put in the buffer.
func Members(entries []uint32, id uint32, buffer *[1]uint32) []uint32 {
	if id&Singleton == 0 {
		return At(entries, id)
	}
	buffer[0] = id &^ Singleton
	return buffer[:]
}

// Key joins an axis and an id on it, so that they sort in that order.
func Key(axis int, id uint32) uint64 { return uint64(axis)<<32 | uint64(id) }

// SplitKey is the inverse of Key.
func SplitKey(key uint64) (axis int, id uint32) { return int(key >> 32), uint32(key) }

// A Writer appends the entries of one partition. The offsets that it returns count from the start
// of the partition; adding the partition's base in the [Layout] gives those in the axis.
type Writer struct {
	emit      func(entries []uint32)
	pending   []uint32
	emitted   int
	batchSize int
}

// NewWriter returns a writer that passes its entries to emit, in batches. End with Flush.
func NewWriter(t *mr.Task, emit func(entries []uint32)) *Writer {
	w := mr.Scratch[Writer](t)
	*w = Writer{emit: emit, pending: w.pending[:0], batchSize: relation.BatchValues.Get()}
	return w
}

// StartEntry returns the offset of a new, empty entry.
func (w *Writer) StartEntry() (offset uint32) {
	if len(w.pending) >= w.batchSize {
		w.Flush()
	}
	return uint32(w.emitted + len(w.pending))
}

// AddSet starts an entry with a set, and returns its offset.
func (w *Writer) AddSet(members []uint32) (offset uint32) {
	offset = w.StartEntry()
	w.pending = append(append(w.pending, uint32(len(members))), members...)
	return offset
}

// Extend adds n zeros to the current entry, and returns them to be filled.
func (w *Writer) Extend(n int) []uint32 {
	w.pending = append(w.pending, make([]uint32, n)...)
	return w.pending[len(w.pending)-n:]
}

// Trim takes the last n values off the current entry.
func (w *Writer) Trim(n int) { w.pending = w.pending[:len(w.pending)-n] }

// Flush emits the entries so far.
func (w *Writer) Flush() {
	if len(w.pending) > 0 {
		w.emit(w.pending)
	}
	w.emitted += len(w.pending)
	w.pending = w.pending[:0]
}

// A Layout says where the partitions' entries lie when they are put end to end.
type Layout struct {
	// Bases holds the offset of each partition within its axis.
	Bases []uint32
	// Starts holds the offset of each axis within the whole.
	Starts []int
}

// NewLayout lays out partitions of the given sizes. What names their contents, for an error.
func NewLayout(s *relation.Shape, what string, sizes []int64) (Layout, error) {
	var l Layout
	total := 0
	for partition, size := range sizes {
		if partition%s.Partitions == 0 {
			l.Starts = append(l.Starts, total)
		}
		start := l.Starts[s.AxisOf(partition)]
		l.Bases = append(l.Bases, uint32(total-start))
		total += int(size)
		if total-start >= Singleton {
			return l, fmt.Errorf("%s of one column would pass the limit of 8 GiB", what)
		}
	}
	return l, nil
}

// Shared is a store that has been broadcast. Past the memory budget it is a mapped file.
type Shared struct {
	Entries mr.Shared[uint32]
	Starts  []int
}

// Get returns the entries of each axis.
func (s Shared) Get(t *mr.Task) [][]uint32 {
	entries := s.Entries.Get(t)
	axes := make([][]uint32, len(s.Starts))
	for axis, start := range s.Starts {
		axes[axis] = entries[start:]
	}
	return axes
}
