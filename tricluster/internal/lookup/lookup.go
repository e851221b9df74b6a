// Package lookup has the small pieces with which the hot loops hash ids and search for them.
// They avoid branches that depend on the data, which a processor cannot predict.
package lookup

import (
	"math"
	"math/bits"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/view"
)

// Mix adds an id to a hash. Use the result's high bits.
func Mix(hash uint64, id uint32) uint64 {
	return (bits.RotateLeft64(hash, 29) ^ uint64(id)) * 0x9e3779b97f4a7c15
}

// Hash mixes some ids.
func Hash(ids []uint32) (hash uint64) {
	for _, id := range ids {
		hash = Mix(hash, id)
	}
	return hash
}

// AsString returns the memory of some ids as a string, to hash or intern them.
func AsString(ids []uint32) string { return view.String(codec.Bytes(ids)) }

// NonZero returns 0 for 0, and otherwise 1.
func NonZero(x uint32) int { return int((uint64(x) + math.MaxUint32) >> 32) }

// Search returns the place of an id among sorted ids, of which there is at least one.
func Search(ids []uint32, id uint32) (at int, found bool) {
	for n := len(ids); n > 1; {
		half := n >> 1
		at += half &^ ((int(id) - int(ids[at+half])) >> 63) // half if id >= ids[at+half]
		n -= half
	}
	return at, ids[at] == id
}

// Prefetch loads values[place] into the cache. The caller must use the result, or the compiler
// drops the load. A place with its top bit set is no place, and loads values[0].
func Prefetch(values []uint32, place uint32) uint32 {
	place &^= uint32(int32(place) >> 31)
	if int(place) < len(values) {
		return values[place]
	}
	return 0
}

// A Slot of an open-addressing hash table is two 32-bit halves. An empty one is 0.
type Slot uint64

// NewSlot joins two halves.
func NewSlot(high, low uint32) Slot { return Slot(high)<<32 | Slot(low) }

// High returns the high half.
func (s Slot) High() uint32 { return uint32(s >> 32) }

// Low returns the low half.
func (s Slot) Low() uint32 { return uint32(s) }
