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
	s.rowBits = uint(bits.Len(uint(s.len())))
	return s.sortFrom(0)
}

// sortFrom orders rows by their ids from the given one on. Those that do not fit in an item go first.
func (s *rowSorter) sortFrom(from int) (to int) {
	high := s.rowBits
	for to = from; to < len(s.idBits) && high+s.idBits[to] <= 64; to++ {
		high += s.idBits[to]
	}
	terms, shift := make([]term, to-from), high
	for i := range terms {
		shift -= s.idBits[from+i]
		terms[i] = term{from + i, 1 << shift}
	}
	if to == len(s.idBits) {
		items := s.sums(s.items, terms)
		for i := range items {
			items[i] |= uint64(i)
		}
		s.items, s.scratch = items, codec.Resized(s.scratch[:0], len(items))
	} else {
		s.sortFrom(to)
		items, keys, rowMask := s.items, s.sums(s.scratch, terms), uint64(1)<<s.rowBits-1
		for i, item := range items {
			items[i] = keys[item&rowMask] | item&rowMask
		}
	}
	s.items, s.scratch = radix.SortBits(s.items, s.scratch, s.rowBits, high)
	return to
}
