package tricluster

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/quarry/quarry/internal/codec"
)

// rowBatch is how many rows are hashed together: few enough for their slots to stay in the cache.
const rowBatch = 512

// none stands for no row.
const none = 1<<32 - 1

// A rowList is rows of one width, end to end.
type rowList struct {
	width int
	words []uint32
}

func (l rowList) len() int { return len(l.words) / max(l.width, 1) }

func (l *rowList) at(number uint32) []uint32 { return l.words[int(number)*l.width:][:l.width] }

// A term is a column of a row with a factor.
type term struct {
	column int
	factor uint64
}

// hashOver returns the terms whose sum is a hash of some columns. Its high bits are the good ones.
func hashOver(columns []int) []term {
	terms, factors := make([]term, len(columns)), rand.NewPCG(1, 1)
	for i, column := range columns {
		terms[i] = term{column, factors.Uint64() | 1}
	}
	return terms
}

// sums fills a buffer with each row's sum of terms.
func (l rowList) sums(buffer []uint64, terms []term) []uint64 {
	sums := codec.Resized(buffer[:0], l.len())
	clear(sums)
	for some := range slices.Chunk(terms, 3) {
		var padded [3]term
		copy(padded[:], some)
		l.addTerms(sums, &padded)
	}
	return sums
}

// addTerms takes three at once, which leaves no inner loop for rows of the usual widths.
func (l rowList) addTerms(sums []uint64, t *[3]term) {
	words, at := l.words, 0
	for i := range sums {
		sums[i] += uint64(words[at+t[0].column])*t[0].factor + uint64(words[at+t[1].column])*t[1].factor + uint64(words[at+t[2].column])*t[2].factor
		at += l.width
	}
}

// A keyTable finds the latest row of a list that has a key. It holds no keys, since the list does.
type keyTable struct {
	key []term
	// A slot holds a key's hash in its high half and 1 more than a row's number in its low half, or is 0.
	slots  []slot
	keys   int
	hashes []uint64
	warmed uint32
}

// shorten gives the part of a hash that a slot holds. It mixes again, since the rows of a partition share the high bits.
func shorten(hash uint64) uint32 { return uint32(mix(hash, 0) >> 32) }

func (t *keyTable) home(hash uint32) int { return int(uint64(hash) * uint64(len(t.slots)) >> 32) }

func (t *keyTable) sameKey(a, b []uint32) bool {
	for _, term := range t.key {
		if a[term.column] != b[term.column] {
			return false
		}
	}
	return true
}

// prepare makes room for some rows and returns their short hashes. It loads ahead their slots and,
// in a large table, the rows that those lead to, so that the waits overlap.
func (t *keyTable) prepare(list *rowList, rows rowList) []uint64 {
	const cachedKeys = 1 << 17
	if need := 3 * (t.keys + rows.len()) / 2; need >= len(t.slots) {
		t.grow(1 << bits.Len(uint(need)))
	}
	hashes, warmed := rows.sums(t.hashes, t.key), uint32(0)
	for i, hash := range hashes {
		hashes[i] = uint64(shorten(hash))
		warmed += t.slots[t.home(shorten(hash))].low()
	}
	if t.keys > cachedKeys {
		for _, hash := range hashes {
			s := t.slots[t.home(uint32(hash))]
			matches := uint32(nonZero(s.high()^uint32(hash)) - 1)
			warmed += warm(list.words, (s.low()-1)&matches*uint32(list.width))
		}
	}
	t.hashes, t.warmed = hashes, warmed
	return hashes
}

func (t *keyTable) grow(size int) {
	old := t.slots
	t.slots = make([]slot, size)
	clear(t.slots) // Reading a new page before writing it would fault twice.
	for _, s := range old {
		if s != 0 {
			at := t.home(s.high())
			for t.slots[at] != 0 {
				at = (at + 1) & (size - 1)
			}
			t.slots[at] = s
		}
	}
}

// candidate returns the first slot from a place on that is empty or has a hash.
func (t *keyTable) candidate(at int, hash uint32) int {
	for s := t.slots[at]; s != 0 && s.high() != hash; s = t.slots[at] {
		at = (at + 1) & (len(t.slots) - 1)
	}
	return at
}

// find returns the place of a row's key, whose slot is empty if the key is new. The search starts from a candidate.
func (t *keyTable) find(list *rowList, row []uint32, hash uint32, at int) int {
	for t.slots[at] != 0 && !t.sameKey(row, list.at(t.slots[at].low()-1)) {
		at = t.candidate((at+1)&(len(t.slots)-1), hash)
	}
	return at
}

// latest returns the last row with the key of the given one, or none.
func (t *keyTable) latest(list *rowList, row []uint32) uint32 {
	if t.keys == 0 {
		return none
	}
	hash := shorten(rowList{len(row), row}.sums(nil, t.key)[0])
	return t.slots[t.find(list, row, hash, t.candidate(t.home(hash), hash))].low() - 1
}

func newSlot(hash uint32, number int) slot { return slot(hash)<<32 | slot(number+1) }

// A rowSet keeps the first row that has each key, and numbers them in order of arrival.
type rowSet struct {
	rowList
	table   keyTable
	numbers []uint32
}

// reset empties the set, for rows of a width whose keys are their first words.
func (s *rowSet) reset(width, keyWidth int) {
	clear(s.table.slots)
	s.rowList, s.table.key, s.table.keys = rowList{width, s.words[:0]}, hashOver(firstNumbers(keyWidth)), 0
}

// reserve makes room for about so many rows, which spares growing by steps. It leaves most
// slots empty, since each collision is a mispredicted branch.
func (s *rowSet) reserve(rows int) {
	if s.words = slices.Grow(s.words, rows*s.width); len(s.table.slots) < 3*rows {
		s.table.grow(1 << bits.Len(uint(3*rows)))
	}
}

// add returns the number of each row's key. The rows may be narrower than the set's, and the caller fills in the rest.
func (s *rowSet) add(rows rowList) []uint32 {
	s.numbers = codec.Resized(s.numbers[:0], rows.len())
	for first := 0; first < len(s.numbers); first += rowBatch {
		numbers := s.numbers[first:min(first+rowBatch, len(s.numbers))]
		s.addBatch(numbers, rowList{rows.width, rows.words[first*rows.width:][:len(numbers)*rows.width]})
	}
	return s.numbers
}

func (s *rowSet) addBatch(numbers []uint32, rows rowList) {
	t := &s.table
	hashes := t.prepare(&s.rowList, rows)
	s.words = codec.Doubled(s.words, len(hashes)*s.width)[:(t.keys+len(hashes))*s.width]
	for i, hash := range hashes {
		row, at := rows.at(uint32(i)), t.candidate(t.home(uint32(hash)), uint32(hash))
		if t.slots[at] != 0 {
			at = t.find(&s.rowList, row, uint32(hash), at)
		}
		if t.slots[at] == 0 {
			t.slots[at] = newSlot(uint32(hash), t.keys)
			copy(s.words[t.keys*s.width:], row)
			t.keys++
		}
		numbers[i] = t.slots[at].low() - 1
	}
	s.words = s.words[:t.keys*s.width]
}
