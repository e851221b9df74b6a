package mr

import (
	"cmp"
	"math/bits"
	"strings"
	"unsafe"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/hashing"
)

// A keyer hashes and compares keys by their bytes, for one task.
type keyer[K comparable] struct{ codec.Keys[K] }

func newKeyer[K comparable]() *keyer[K] {
	keys, _ := codec.KeysFor[K]() // The plan was refused if this fails.
	return &keyer[K]{keys}
}

// hashPairs returns the hash of each pair's key, in the memory of hashes.
func hashPairs[K comparable, V any](hashes []uint64, keys *keyer[K], pairs []Pair[K, V]) []uint64 {
	hashes = codec.Resized(hashes[:0], len(pairs))
	if len(pairs) > 0 {
		keys.HashEach(hashes, &pairs[0].Key, unsafe.Sizeof(pairs[0]))
	}
	return hashes
}

// groupEnds returns where each run of equal keys ends, in the memory of ends.
func groupEnds[K comparable, V any](ends []int, keys *keyer[K], pairs []Pair[K, V]) []int {
	if len(pairs) == 0 {
		return ends[:0]
	}
	ends = keys.Changes(codec.Resized(ends[:0], len(pairs)), &pairs[0].Key, unsafe.Sizeof(pairs[0]))
	return append(ends, len(pairs))
}

func placeByKey[K comparable, V any](n int) placer[Pair[K, V]] {
	keys := newKeyer[K]()
	var hashes []uint64
	return func(to []int, pairs []Pair[K, V]) {
		hashes = hashPairs(hashes, keys, pairs)
		hashing.Buckets(to, hashes, n)
	}
}

// rankOf orders the groups of a partition. It leads with the hash's low half, since the high half chose the partition.
func rankOf(hash uint64) uint64 { return bits.RotateLeft64(hash, 32) }

func (k *keyer[K]) rank(key *K) uint64 { return rankOf(k.Hash(key)) }

// compare orders keys by rank, and those of equal rank by their bytes.
func (k *keyer[K]) compare(a, b *K) int {
	byRank := cmp.Compare(k.rank(a), k.rank(b))
	if byRank != 0 {
		return byRank
	}
	k.Reset()
	return strings.Compare(k.View(a), k.View(b))
}
