package mr

import (
	"github.com/quarry/quarry/internal/codec"
)

// A Pair is a record with a key.
type Pair[K comparable, V any] struct {
	Key   K
	Value V
}

// Emit passes on a pair.
func Emit[K comparable, V any](out *Out[Pair[K, V]], key K, value V) {
	n := len(out.buffer)
	out.buffer = out.buffer[:n+1]
	pair := &out.buffer[n] // Filling it in place spares two copies.
	pair.Key, pair.Value = key, value
	if n+1 == cap(out.buffer) {
		out.flush()
	}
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
	return partition(in, n, func(*Task) placer[T] { return placeEach(place) })
}

// PartitionByKey moves the pairs of each key to one of n partitions.
func PartitionByKey[K comparable, V any](in Flow[Pair[K, V]], n int) Flow[Pair[K, V]] {
	_, err := codec.KeysFor[K]()
	return failIf(err, partition(in, n, func(*Task) placer[Pair[K, V]] { return placeByKey[K, V](n) }))
}

// Spread changes the number of partitions to n and keeps the records' order. It joins
// neighbouring partitions or adds empty ones, and never cuts one.
func Spread[T any](in Flow[T], n int) Flow[T] {
	m := in.Partitions()
	if m == n {
		return in
	}
	return partition(in, n, func(t *Task) placer[T] {
		return placeEach(func(*T) int { return t.partition * n / m })
	})
}

func partition[T any](in Flow[T], n int, newPlacer func(*Task) placer[T]) Flow[T] {
	return Shuffle(in, n, func(t *Task, in In[T], out *Shuffler[T]) error {
		place := newPlacer(t)
		in.edge.each(t, func(block []T) { out.emitPlaced(block, place) })
		return nil
	})
}

// A placer sets to[i] to the partition of records[i].
type placer[T any] func(to []int, records []T)

func placeEach[T any](place func(*T) int) placer[T] {
	return func(to []int, records []T) {
		for i := range records {
			to[i] = place(&records[i])
		}
	}
}
