// Package blocks keeps the output of a stage, by partition and in a fixed order.
package blocks

import (
	"cmp"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr/engine"
)

// An Address says where a block goes and where it stands among the others there.
type Address struct {
	From, To int32
	// Sequence rises with each block that a task writes.
	Sequence int64
}

type kept struct {
	Address
	place engine.Place
}

// A Writer adds blocks to a log, in any order, for one goroutine.
type Writer struct {
	Log    *engine.Log
	buffer engine.Buffer
	blocks []kept
}

// Write keeps a copy of a block.
func (w *Writer) Write(at Address, block []byte) error {
	place, err := w.Log.Append(block, &w.buffer)
	w.blocks = append(codec.Doubled(w.blocks, 1), kept{at, place})
	return err
}

// Len returns the number of blocks written.
func (w *Writer) Len() int { return len(w.blocks) }

// A Set is the blocks of a range of partitions. Goroutines may share it.
type Set struct {
	*engine.Log
	first      int
	partitions [][]kept
}

// NewSet puts in order what writers have added to a log.
func NewSet(log *engine.Log, covers engine.Range, writers ...*Writer) *Set {
	s := &Set{Log: log, first: covers.Start, partitions: make([][]kept, covers.Len())}
	counts := make([]int, covers.Len())
	for _, w := range writers {
		for i := range w.blocks {
			counts[int(w.blocks[i].To)-s.first]++
		}
	}
	for p, n := range counts {
		s.partitions[p] = make([]kept, 0, n)
	}
	for _, w := range writers {
		for _, block := range w.blocks {
			partition := &s.partitions[int(block.To)-s.first]
			*partition = append(*partition, block)
		}
	}
	for _, partition := range s.partitions {
		slices.SortFunc(partition, func(a, b kept) int {
			return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Sequence, b.Sequence))
		})
	}
	return s
}

// A Cursor is a task's place in one set.
type Cursor struct {
	partition, next int
	buffer          engine.Buffer
}

// Read returns a partition's next block, or nil after its last.
func (c *Cursor) Read(s *Set, partition int) ([]byte, error) {
	if partition != c.partition {
		c.partition, c.next = partition, 0
	}
	blocks := s.partitions[partition-s.first]
	if c.next == len(blocks) {
		return nil, nil
	}
	c.next++
	return s.Read(blocks[c.next-1].place, &c.buffer)
}
