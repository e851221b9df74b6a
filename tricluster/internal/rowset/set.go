// Package rowset has hash tables over rows of ids: a set of rows, and a multimap from key to rows.
package rowset

import (
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/rowlist"
)

// A Set keeps the first row that has each key, and numbers those rows in order of arrival.
type Set struct {
	rowlist.List
	index   keyTable
	numbers []uint32
}

// Reset empties the set, for rows whose first keyWidth columns are their key.
func (s *Set) Reset(width, keyWidth int) {
	s.List = rowlist.Of(width, s.Values[:0])
	clear(s.index.slots)
	s.index.key = rowlist.HashTerms(rowlist.FirstColumns(keyWidth))
	s.index.keys = 0
}

// Reserve makes room for about so many rows, which spares growing by steps. It leaves most
// slots empty, since each collision is a mispredicted branch.
func (s *Set) Reserve(rows int) {
	s.Values = slices.Grow(s.Values, rows*s.Width)
	if len(s.index.slots) < 3*rows {
		s.index.grow(1 << bits.Len(uint(3*rows)))
	}
}

// Contains reports whether a row's key is in the set.
func (s *Set) Contains(row []uint32) bool { return s.index.get(&s.List, row) != noRow }

// Bytes returns about how much memory the set holds.
func (s *Set) Bytes() int { return 8*len(s.index.slots) + 4*cap(s.Values) }

// Add adds the rows whose keys are new, and returns the number of each row's key.
// The rows may be narrower than the set's; the caller then fills in the rest.
func (s *Set) Add(rows rowlist.List) []uint32 {
	s.numbers = codec.Resized(s.numbers[:0], rows.Len())
	rest := rows.Values
	for numbers := range slices.Chunk(s.numbers, batchRows.Get()) {
		n := len(numbers) * rows.Width
		s.addBatch(numbers, rowlist.Of(rows.Width, rest[:n]))
		rest = rest[n:]
	}
	return s.numbers
}

func (s *Set) addBatch(numbers []uint32, rows rowlist.List) {
	t := &s.index
	hashes := t.prepare(&s.List, rows)
	s.Values = codec.Doubled(s.Values, len(hashes)*s.Width)[:(t.keys+len(hashes))*s.Width]
	for i, hash := range hashes {
		row := rows.At(uint32(i))
		at := t.candidate(t.home(uint32(hash)), uint32(hash))
		if t.slots[at] != 0 {
			at = t.find(&s.List, row, uint32(hash), at)
		}
		if t.slots[at] == 0 {
			t.slots[at] = slotFor(uint32(hash), t.keys)
			copy(s.Values[t.keys*s.Width:], row)
			t.keys++
		}
		numbers[i] = rowIn(t.slots[at])
	}
	s.Values = s.Values[:t.keys*s.Width]
}
