package mr

import (
	"github.com/zeebo/xxh3"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/hashing"
)

// A Pair is a record with a key.
type Pair[K comparable, V any] struct {
	Key   K
	Value V
}

// Emit passes on a pair.
func Emit[K comparable, V any](out *Out[Pair[K, V]], key K, value V) {
	out.Emit(Pair[K, V]{key, value})
}

// Reducers returns how many partitions a shuffle has by default, given its input's.
func Reducers(inputPartitions int) int { return min(inputPartitions, 1024) }

// PartitionsFor returns into how many partitions to cut a known amount of work, for a step
// that holds a partition whole. They fit a processor's cache while there are few of them,
// and never average more than 24 MiB.
func PartitionsFor(bytes int64) int {
	const small, large, few = 2 << 20, 24 << 20, 128
	return int(max(min(bytes/small, few), bytes/large) + 1)
}

// Partition moves each record to the partition, below n, that place gives.
func Partition[T any](in Flow[T], n int, place func(*T) int) Flow[T] {
	return partition(in, n, func(*Task) func(*T) int { return place })
}

// PartitionByKey moves the pairs of each key to one of n partitions.
func PartitionByKey[K comparable, V any](in Flow[Pair[K, V]], n int) Flow[Pair[K, V]] {
	_, err := codec.KeysFor[K]()
	return partition(in, n, func(*Task) func(*Pair[K, V]) int { return placeByKey[K, V](n) }).failIf(err)
}

// Spread changes the number of partitions to n and keeps the records' order. It joins
// neighbouring partitions or adds empty ones, and never cuts one.
func Spread[T any](in Flow[T], n int) Flow[T] {
	m := in.Partitions()
	if m == n {
		return in
	}
	return partition(in, n, func(t *Task) func(*T) int { return func(*T) int { return t.partition * n / m } })
}

func partition[T any](in Flow[T], n int, newPlace func(*Task) func(*T) int) Flow[T] {
	return Shuffle(in, n, func(t *Task, in In[T], out *Shuffler[T]) error {
		place := newPlace(t)
		in.edge.each(t, func(block []T) { out.emitPlaced(block, place) })
		return nil
	})
}

func placeByKey[K comparable, V any](n int) func(*Pair[K, V]) int {
	keys := newKeyer[K]()
	return func(pair *Pair[K, V]) int { return hashing.Bucket(keys.hash(&pair.Key), n) }
}

// A keyer hashes and compares keys by their bytes, for one task.
type keyer[K comparable] struct{ codec.Keys[K] }

func newKeyer[K comparable]() *keyer[K] {
	keys, _ := codec.KeysFor[K]() // The plan was refused if this fails.
	return &keyer[K]{keys}
}

func (k *keyer[K]) hash(key *K) uint64 {
	k.Reset()
	return xxh3.HashString(k.View(key))
}

func (k *keyer[K]) views(a, b *K) (string, string) {
	k.Reset()
	return k.View(a), k.View(b)
}
