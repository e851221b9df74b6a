package rowset

import (
	"math"
	"math/bits"

	"github.com/quarry/quarry/internal/rowlist"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/tricluster/internal/lookup"
)

var (
	// batchRows is how many rows are hashed together: few enough for their slots to stay in the cache.
	batchRows = threshold.Size{Normal: 512, Tiny: 4}
	// cachedKeys is the most keys whose rows are likely to be in the cache without a prefetch.
	cachedKeys = threshold.Size{Normal: 1 << 17, Tiny: 8}
)

// noRow is the number of no row.
const noRow = math.MaxUint32

// A keyTable is a hash table from a key to one row of a list. It holds no keys, since the list does.
type keyTable struct {
	key []rowlist.Term
	// A slot holds a key's hash in its high half, and 1 more than a row's number in its low half.
	slots      []lookup.Slot
	keys       int
	hashes     []uint64
	prefetched uint32
}

func slotFor(hash uint32, row int) lookup.Slot { return lookup.NewSlot(hash, uint32(row+1)) }

// rowIn returns noRow for an empty slot.
func rowIn(s lookup.Slot) uint32 { return s.Low() - 1 }

// shorten gives the part of a hash that a slot holds. It mixes again, since the rows of a partition share the high bits.
func shorten(hash uint64) uint32 { return uint32(lookup.Mix(hash, 0) >> 32) }

// home returns the slot at which the search for a hash starts.
func (t *keyTable) home(hash uint32) int { return int(uint64(hash) * uint64(len(t.slots)) >> 32) }

func (t *keyTable) sameKey(a, b []uint32) bool {
	for _, term := range t.key {
		if a[term.Column] != b[term.Column] {
			return false
		}
	}
	return true
}

// prepare grows the table for some rows and returns their short hashes. It prefetches their slots
// and, in a large table, the rows that those lead to, so that the cache misses overlap.
func (t *keyTable) prepare(list *rowlist.List, rows rowlist.List) []uint64 {
	if need := 3 * (t.keys + rows.Len()) / 2; need >= len(t.slots) {
		t.grow(1 << bits.Len(uint(need)))
	}
	hashes := rows.Sums(t.hashes, t.key)
	var prefetched uint32
	for i, hash := range hashes {
		hashes[i] = uint64(shorten(hash))
		prefetched += t.slots[t.home(shorten(hash))].Low()
	}
	if t.keys > cachedKeys.Get() {
		for _, hash := range hashes {
			s := t.slots[t.home(uint32(hash))]
			ifEqual := uint32(lookup.NonZero(s.High()^uint32(hash)) - 1) // all ones or 0
			prefetched += lookup.Prefetch(list.Values, (rowIn(s)&ifEqual)*uint32(list.Width))
		}
	}
	t.hashes = hashes
	t.prefetched = prefetched
	return hashes
}

func (t *keyTable) grow(size int) {
	old := t.slots
	t.slots = make([]lookup.Slot, size)
	clear(t.slots) // Reading a new page before writing it would fault twice.
	for _, s := range old {
		if s != 0 {
			at := t.home(s.High())
			for t.slots[at] != 0 {
				at = (at + 1) & (size - 1)
			}
			t.slots[at] = s
		}
	}
}

// candidate returns the first slot, from a place on, that is empty or has the hash.
func (t *keyTable) candidate(at int, hash uint32) int {
	for s := t.slots[at]; s != 0 && s.High() != hash; s = t.slots[at] {
		at = (at + 1) & (len(t.slots) - 1)
	}
	return at
}

// find returns the place of a row's key, whose slot is empty if the key is new. The search starts from a candidate.
func (t *keyTable) find(list *rowlist.List, row []uint32, hash uint32, at int) int {
	for t.slots[at] != 0 && !t.sameKey(row, list.At(rowIn(t.slots[at]))) {
		at = t.candidate((at+1)&(len(t.slots)-1), hash)
	}
	return at
}

// get returns the number of the list's row that has the key of the given row, or noRow.
func (t *keyTable) get(list *rowlist.List, row []uint32) uint32 {
	if t.keys == 0 {
		return noRow
	}
	hash := shorten(rowlist.Of(len(row), row).Sums(nil, t.key)[0])
	return rowIn(t.slots[t.find(list, row, hash, t.candidate(t.home(hash), hash))])
}
