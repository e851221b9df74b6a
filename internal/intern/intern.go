// Package intern numbers distinct byte strings in the order they first appear.
package intern

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

const (
	inlineBytes = 15
	longMark    = 0xff << 56
	firstSlots  = 1 << 10
	batchSize   = 256
)

// An entry holds a short key with its length in the last byte, or a long key's hash and place.
type entry struct{ low, high uint64 }

// A Table maps keys to ids 0, 1, 2... Its zero value is empty.
//
// Entries lie in order of arrival, so the commonest keys of skewed data share a
// few cache lines, and the open-addressed slots hold little more than their numbers.
type Table struct {
	slots   []uint32 // 1 + id, under as many bits of the hash as it leaves free; 0 for none
	entries []entry  // entries[0] matches no key, which spares the test for an empty slot
	long    []byte   // the length and the bytes of each long key, and then padding
}

// Len returns the number of distinct keys.
func (t *Table) Len() int { return max(len(t.entries)-1, 0) }

// Size returns the bytes that the keys take.
func (t *Table) Size() int { return 24*len(t.entries) + len(t.long) }

// Reset empties the table and keeps its memory.
func (t *Table) Reset() {
	clear(t.slots)
	t.entries = t.entries[:min(len(t.entries), 1)]
	t.long = t.long[:0]
}

// Key returns the key of an id. The string shares the table's memory and lasts until Reset.
func (t *Table) Key(id uint32) string {
	e := &t.entries[id+1]
	if e.high < longMark {
		return unsafe.String((*byte)(unsafe.Pointer(e)), e.high>>56)
	}
	return t.longKey(e.high)
}

// Add sets ids[i] to the id of keys[i], and keeps a copy of each key that is new.
func (t *Table) Add(ids []uint32, keys []string) {
	if t.slots == nil {
		t.start(firstSlots)
	}
	t.resolve(ids, keys, true)
}

// StartSmall makes a new table take little memory at first, and so more collisions, for those who hold thousands.
func (t *Table) StartSmall() {
	if t.slots == nil {
		t.start(16)
	}
}

func (t *Table) start(slots int) {
	t.slots, t.entries = make([]uint32, slots), []entry{{high: (inlineBytes + 1) << 56}}
}

// Absent is the id that Find gives to an unknown key.
const Absent = 1<<32 - 1

// Find is Add without adding. Goroutines may call it at the same time.
func (t *Table) Find(ids []uint32, keys []string) {
	if t.slots != nil {
		t.resolve(ids, keys, false)
		return
	}
	for i := range keys {
		ids[i] = Absent
	}
}

// A batch is keys on their way through the table. Each step is a loop of its own, without
// branches that cannot be predicted, so that its cache misses overlap.
type batch struct {
	wanted [batchSize]entry
	long   [batchSize]uint8 // the places of the long keys
	longs  int
}

func (t *Table) resolve(ids []uint32, keys []string, add bool) {
	var b batch
	for len(keys) > 0 {
		n := min(len(keys), batchSize)
		found := ids[:n]
		b.pack(keys[:n])
		t.guess(found, b.wanted[:n])
		if b.longs > 0 && len(t.long) > 0 {
			t.confirmLong(&b, found, keys)
		}
		entries := t.entries
		for i, slot := range found {
			if entries[slot] != b.wanted[uint8(i)] {
				slot = t.probe(b.wanted[uint8(i)], keys[i], add)
				entries = t.entries
			}
			found[i] = slot - 1
		}
		keys, ids = keys[n:], ids[n:]
	}
}

// pack loads each key as 16 bytes and masks it, which is safe as long as the load stays inside the key's page.
//
//go:norace
//go:nocheckptr
func (b *batch) pack(keys []string) {
	longs := uint(0)
	for i, key := range keys {
		if data := unsafe.Pointer(unsafe.StringData(key)); key != "" && uintptr(data)&4095 <= 4096-16 {
			mask := &masks[len(key)&15]
			b.wanted[uint8(i)] = entry{(*entry)(data).low & mask.low, (*entry)(data).high&mask.high | uint64(len(key))<<56}
		} else {
			b.wanted[uint8(i)] = packShort(key)
		}
		b.long[uint8(longs)] = uint8(i)
		longs += uint(inlineBytes-len(key)) >> (bits.UintSize - 1)
	}
	b.longs = int(longs)
	for _, i := range b.long[:longs] {
		b.wanted[i] = entry{hashLong(keys[i]), longMark}
	}
}

// guess reads each key's home slot.
func (t *Table) guess(found []uint32, wanted []entry) {
	slots := t.slots
	mask := uint32(len(slots) - 1)
	for i, e := range wanted[:len(found)] {
		found[i] = slots[e.hash()&mask] & mask
	}
}

var masks = func() (masks [16]entry) {
	for n := range masks {
		masks[n] = entry{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func packShort(key string) entry {
	var b [16]byte
	copy(b[:], key)
	b[15] = byte(len(key))
	return entry{binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:])}
}

// hash folds two full products, since one leaves patterned keys in clumps.
func (e entry) hash() uint32 {
	high, low := bits.Mul64(fold(e, 0x9e3779b97f4a7c15, 0xd1b54a32d192ed03), 0x8cb92ba72f3d8dd7)
	return uint32(high ^ low)
}

func (t *Table) probe(want entry, key string, add bool) uint32 {
	hash, mask := want.hash(), uint32(len(t.slots)-1)
	at := hash & mask
	for ; t.slots[at] != 0; at = (at + 1) & mask {
		if slot := t.slots[at] ^ hash&^mask; slot <= mask {
			if e := t.entries[slot]; e == want || t.holdsLong(e, want, key) {
				return slot
			}
		}
	}
	if !add {
		return 0
	}
	if want.high == longMark {
		want.high |= t.keepLong(key)
	}
	slot := uint32(len(t.entries))
	t.entries, t.slots[at] = append(t.entries, want), hash&^mask|slot
	if 2*len(t.entries) > len(t.slots) {
		t.grow()
	}
	return slot
}

func (t *Table) grow() {
	t.slots = make([]uint32, 2*len(t.slots))
	t.entries = slices.Grow(t.entries, len(t.entries))
	mask := uint32(len(t.slots) - 1)
	for slot := 1; slot < len(t.entries); slot++ {
		e := t.entries[slot]
		e.high = min(e.high, longMark)
		hash := e.hash()
		at := hash & mask
		for t.slots[at] != 0 {
			at = (at + 1) & mask
		}
		t.slots[at] = hash&^mask | uint32(slot)
	}
}
