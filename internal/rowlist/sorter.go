package rowlist

import (
	"math/bits"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/radix"
)

// A Sorter sorts rows by their leading columns, by radix. Equal rows keep their order.
// The rows stay where they are; what is sorted is an item for each.
type Sorter struct {
	List
	// An item is a row's number in the low NumberBits, and above it as many leading columns as fit.
	Items      []uint64
	NumberBits uint
	// Spare is as long as Items, and is free to use between sorts.
	Spare []uint64

	columnBits []uint
}

// Reset empties the sorter. The values in column i of the new rows must be below 2^columnBits[i].
func (s *Sorter) Reset(width int, columnBits []uint) {
	s.List = List{width, s.Values[:0]}
	s.columnBits = columnBits
}

// Row returns the row of an item.
func (s *Sorter) Row(item uint64) []uint32 { return s.At(uint32(item & (1<<(s.NumberBits%64) - 1))) }

// Sort sets s.Items to the rows in order. It returns how many of the leading columns the items hold.
func (s *Sorter) Sort() (packed int) {
	s.NumberBits = uint(bits.Len(uint(s.Len())))
	return s.sortFrom(0)
}

// sortFrom orders the rows by their columns from the given one on, and returns the end of those
// that fit in an item. Any later columns are sorted first, as in any least-significant-digit sort.
func (s *Sorter) sortFrom(from int) (to int) {
	usedBits := s.NumberBits
	for to = from; to < len(s.columnBits) && usedBits+s.columnBits[to] <= 64; to++ {
		usedBits += s.columnBits[to]
	}
	packing := make([]Term, to-from)
	shift := usedBits
	for i := range packing {
		shift -= s.columnBits[from+i]
		packing[i] = Term{from + i, 1 << shift}
	}
	if to == len(s.columnBits) {
		items := s.Sums(s.Items, packing)
		for i := range items {
			items[i] |= uint64(i)
		}
		s.Items = items
		s.Spare = codec.Resized(s.Spare[:0], len(items))
	} else {
		s.sortFrom(to)
		keys := s.Sums(s.Spare, packing)
		numberMask := uint64(1)<<s.NumberBits - 1
		for i, item := range s.Items {
			s.Items[i] = keys[item&numberMask] | item&numberMask
		}
	}
	s.Items, s.Spare = radix.SortBits(s.Items, s.Spare, s.NumberBits, usedBits)
	return to
}
