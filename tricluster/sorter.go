package tricluster

import (
	"math/bits"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/radix"
)

// A rowSorter sorts rows of any width by their leading ids.
type rowSorter struct {
	rowList
	// idBits gives the bits in each leading id.
	idBits []uint
	// An item is a row's number in the low rowBits, below as many of its ids as fit.
	items, scratch []uint64
	rowBits        uint
}

func (s *rowSorter) start(width int, idBits []uint) {
	s.rowList, s.idBits = rowList{width, s.words[:0]}, idBits
}

func (s *rowSorter) row(item uint64) []uint32 { return s.at(uint32(item & (1<<(s.rowBits%64) - 1))) }

// sort sets s.items to the rows in order. It returns how many of the leading ids they hold.
func (s *rowSorter) sort() (packed int) {
	n := s.len()
	s.items, s.scratch, s.rowBits = codec.Resized(s.items[:0], n), codec.Resized(s.scratch[:0], n), uint(bits.Len(uint(n)))
	for i := range s.items {
		s.items[i] = uint64(i)
	}
	return s.sortFrom(0)
}

// sortFrom orders rows by their ids from the given one on. Those that do not fit in an item go first.
func (s *rowSorter) sortFrom(from int) (to int) {
	high := s.rowBits
	for to = from; to < len(s.idBits) && high+s.idBits[to] <= 64; to++ {
		high += s.idBits[to]
	}
	if to < len(s.idBits) {
		s.sortFrom(to)
	}
	kept, shift := uint64(1)<<s.rowBits-1, high
	for column := from; column < to && len(s.items) > 0; column++ {
		shift -= s.idBits[column]
		s.pack(s.words[column:], shift, kept)
		kept = 1<<64 - 1
	}
	s.items, s.scratch = radix.SortBits(s.items, s.scratch, s.rowBits, high)
	return to
}

// pack keeps some bits of each item, and adds to them its row's id in a column.
func (s *rowSorter) pack(column []uint32, shift uint, kept uint64) {
	items, width, rowMask, scale := s.items, uint64(s.width), uint64(1)<<s.rowBits-1, uint64(1)<<shift
	for i, item := range items {
		items[i] = item&kept | uint64(column[item&rowMask*width])*scale
	}
}
