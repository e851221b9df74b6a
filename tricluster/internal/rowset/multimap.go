package rowset

import (
	"iter"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/rowlist"
	"github.com/quarry/quarry/tricluster/internal/lookup"
)

// A Multimap gives all the rows of a growing list that have a key.
// Its hash table holds the latest of them, and each row links to the one before.
type Multimap struct {
	latest   keyTable
	previous []uint32 // by row; noRow for the first of a key
}

// NewMultimap returns an empty multimap whose keys are the given columns.
func NewMultimap(keyColumns []int) Multimap {
	return Multimap{latest: keyTable{key: rowlist.HashTerms(keyColumns)}}
}

// Extend adds the rows that the list has gained since the last call.
func (m *Multimap) Extend(list *rowlist.List) {
	t := &m.latest
	m.previous = codec.Doubled(m.previous, list.Len()-len(m.previous))
	for values := range slices.Chunk(list.Values[len(m.previous)*list.Width:], batchRows.Get()*list.Width) {
		rows := rowlist.Of(list.Width, values)
		for i, short := range t.prepare(list, rows) {
			hash := uint32(short)
			slot := &t.slots[t.find(list, rows.At(uint32(i)), hash, t.candidate(t.home(hash), hash))]
			t.keys += 1 - lookup.NonZero(slot.Low())
			m.previous = append(m.previous, rowIn(*slot))
			*slot = slotFor(hash, len(m.previous)-1)
		}
	}
}

// Matching yields the numbers of the list's rows that have the key of the given row.
func (m *Multimap) Matching(list *rowlist.List, row []uint32) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		number := m.latest.get(list, row)
		for number != noRow && yield(number) {
			number = m.previous[number]
		}
	}
}

// Firsts returns, for each row, the number of the first row with its key.
func (m *Multimap) Firsts() []uint32 {
	firsts := make([]uint32, len(m.previous))
	for row, previous := range m.previous {
		firsts[row] = uint32(row)
		if previous != noRow {
			firsts[row] = firsts[previous]
		}
	}
	return firsts
}

// Bytes returns about how much memory the multimap holds.
func (m *Multimap) Bytes() int { return 8*len(m.latest.slots) + 4*cap(m.previous) }
