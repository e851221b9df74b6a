package intern

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/quarry/quarry/internal/codec"
)

// Four windows of 16 bytes, which may overlap, cover a key of up to windowedBytes.
// Hashing and comparing it then take no branch on its length, which could not be predicted.
const windowedBytes = 64

//go:nocheckptr
func window(key unsafe.Pointer, at int) entry { return *(*entry)(unsafe.Add(key, at)) }

func fold(e entry, low, high uint64) uint64 {
	high, low = bits.Mul64(e.low^low, e.high^high)
	return high ^ low
}

func hashLong(key string) uint64 {
	if len(key) > windowedBytes {
		return xxh3.HashString(key)
	}
	p, last := unsafe.Pointer(unsafe.StringData(key)), len(key)-16
	return uint64(last) + fold(window(p, 0), 0xa0761d6478bd642f, 0xe7037ed1a0b428db) +
		fold(window(p, min(16, last)), 0x8ebc6af09c88c6e3, 0x589965cc75374cc3) +
		fold(window(p, min(32, last)), 0xc2b2ae3d27d4eb4f, 0x9fb21c651e98df25) +
		fold(window(p, last), 0xd6e8feb86659fd93, 0xbf58476d1ce4e5b9)
}

func (t *Table) longKey(high uint64) string {
	stored := t.long[high&^longMark:]
	return unsafe.String(&stored[4], binary.LittleEndian.Uint32(stored))
}

// keepLong stores a key and returns its place. Padding follows the last key, for windows to read.
// It is within the slice's length, so that it travels with the table.
func (t *Table) keepLong(key string) uint64 {
	const first = 4 // No stored key may look like a wanted one, whose place is 0.
	t.long = codec.Doubled(t.long, first+4+len(key)+windowedBytes)
	if len(t.long) == 0 {
		t.long = append(t.long, make([]byte, first+windowedBytes)...)
	}
	place := len(t.long) - windowedBytes
	t.long = binary.LittleEndian.AppendUint32(t.long[:place], uint32(len(key)))
	t.long = append(t.long, key...)
	t.long = append(t.long, make([]byte, windowedBytes)...)
	return uint64(place)
}

// holdsLong reports whether e is the entry of a long key.
func (t *Table) holdsLong(e, want entry, key string) bool {
	return e.low == want.low && want.high == longMark && e.high > longMark && t.longKey(e.high) == key
}

// confirmLong makes the wanted entry of each long key that was guessed right equal to the table's.
//
//go:nocheckptr
func (t *Table) confirmLong(b *batch, found []uint32, keys []string) {
	var places [batchSize]uint64
	long := b.long[:b.longs]
	t.locate(&places, long, found)
	for _, i := range long {
		key, place := keys[i], places[i]
		stored := unsafe.Pointer(&t.long[place])
		p, q, last := unsafe.Pointer(unsafe.StringData(key)), unsafe.Add(stored, 4), min(len(key), windowedBytes)-16
		differs := (uint64(*(*uint32)(stored)) ^ uint64(len(key))) | difference(p, q, 0) |
			difference(p, q, min(16, last)) | difference(p, q, min(32, last)) | difference(p, q, last)
		if len(key) > windowedBytes && differs == 0 && t.longKey(place) != key {
			differs = 1
		}
		if differs != 0 {
			place = 0
		}
		b.wanted[i].high = longMark | place
	}
}

// locate finds where the guessed keys are stored, and touches their bytes so that comparing them does not wait.
//
//go:noinline
func (t *Table) locate(places *[batchSize]uint64, long []uint8, found []uint32) (sum byte) {
	entries, stored := t.entries, t.long
	for _, i := range long {
		high := entries[found[i]].high
		places[i] = high &^ longMark & uint64(int64(high)>>63) // For a short key it is 0, where the length is 0.
	}
	for _, i := range long {
		sum += stored[places[i]] + stored[places[i]+32]
	}
	return sum
}

func difference(p, q unsafe.Pointer, at int) uint64 {
	a, b := window(p, at), window(q, at)
	return (a.low ^ b.low) | (a.high ^ b.high)
}
