package tricluster

import (
	"iter"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/radix"
)

// A rowItem is a row's number with its sort key.
type rowItem = radix.Item[uint32]

// A rowSorter sorts rows of any width by their leading ids.
type rowSorter struct {
	words []uint32
	width int
	// idBits gives the bits in each leading id.
	idBits         []uint
	items, scratch []rowItem
}

func (s *rowSorter) start(width int, idBits []uint) {
	s.words, s.width, s.idBits = s.words[:0], width, idBits
}

func (s *rowSorter) row(item rowItem) []uint32 { return s.words[int(item.Value)*s.width:][:s.width] }

// sort sets s.items to the rows in order. It reports whether each item's key holds all the leading ids.
func (s *rowSorter) sort() (packed bool) {
	s.items = codec.Resized(s.items, len(s.words)/s.width)
	s.scratch = codec.Resized(s.scratch, len(s.items))
	for i := range s.items {
		s.items[i].Value = uint32(i)
	}
	return s.sortFrom(s.items, 0)
}

// sortFrom orders rows by their ids from the given one on, packing as many as fit into each radix key.
func (s *rowSorter) sortFrom(items []rowItem, from int) (packed bool) {
	to := from
	for used := uint(0); to < len(s.idBits) && used+s.idBits[to] <= 64; to++ {
		used += s.idBits[to]
	}
	shifts := s.idBits[from:to]
	for i, item := range items {
		var key uint64
		for j, id := range s.words[int(item.Value)*s.width+from:][:len(shifts)] {
			key = key<<(shifts[j]&63) | uint64(id)
		}
		items[i].Key = key
	}
	if radix.Sort(items, s.scratch); to == len(s.idBits) {
		return true
	}
	for tied := range radix.Ties(items) {
		s.sortFrom(tied, to)
	}
	return false
}

// runs sorts the rows, and yields each stretch that differs only in the last leading id, with the ids that it shares.
func (s *rowSorter) runs() iter.Seq2[[]uint32, []rowItem] {
	return func(yield func([]uint32, []rowItem) bool) {
		keyWidth, packed := len(s.idBits)-1, s.sort()
		for rest := s.items; len(rest) > 0; {
			n, key := 1, s.row(rest[0])[:keyWidth]
			if shift := s.idBits[keyWidth] & 63; packed {
				for n < len(rest) && (rest[n].Key^rest[0].Key)>>shift == 0 {
					n++
				}
			} else {
				for n < len(rest) && slices.Equal(s.row(rest[n])[:keyWidth], key) {
					n++
				}
			}
			if !yield(key, rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}
