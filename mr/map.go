package mr

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/quarry/quarry/internal/hashing"
)

// Generate is a source: f gives the records of partition t.Partition().
func Generate[T any](partitions int, f func(t *Task, out *Out[T]) error) Flow[T] {
	return step(max(partitions, 1), f)
}

// GenerateInOrder is [Generate] for a source that is fastest if its partitions are begun in
// order, such as one compressed stream. It must still give any partition at any time.
func GenerateInOrder[T any](partitions int, f func(t *Task, out *Out[T]) error) Flow[T] {
	flow := Generate(partitions, f)
	flow.node.inOrder = true
	return flow
}

func step[T any](partitions int, f func(t *Task, out *Out[T]) error, inputs ...*link) Flow[T] {
	return newFlow(partitions, func(t *Task, sink func([]T)) {
		out := newOut(t, sink)
		t.Fail(f(t, out))
		out.flush()
	}, inputs...)
}

// MapPartitions calls f once for each partition.
func MapPartitions[T, U any](in Flow[T], f func(t *Task, in In[T], out *Out[U]) error) Flow[U] {
	input := use(in)
	return step(input.from.partitions, func(t *Task, out *Out[U]) error {
		return f(t, In[T]{t, input}, out)
	}, input.link)
}

// MapBlocks calls f once for each block of records. It is the form for hot loops.
func MapBlocks[T, U any](in Flow[T], f func(t *Task, block []T, out *Out[U]) error) Flow[U] {
	return MapPartitions(in, func(t *Task, in In[T], out *Out[U]) error {
		in.edge.each(t, func(block []T) { t.Fail(f(t, block, out)) })
		return nil
	})
}

// FlatMap calls f on each record, which may emit any number of others.
func FlatMap[T, U any](in Flow[T], f func(record T, out *Out[U])) Flow[U] {
	return MapBlocks(in, func(_ *Task, block []T, out *Out[U]) error {
		for _, record := range block {
			f(record, out)
		}
		return nil
	})
}

// Map replaces each record with f of it.
func Map[T, U any](in Flow[T], f func(T) U) Flow[U] {
	return MapBlocks(in, func(_ *Task, block []T, out *Out[U]) error {
		for _, record := range block {
			out.Emit(f(record))
		}
		return nil
	})
}

// Filter keeps the records for which keep is true.
func Filter[T any](in Flow[T], keep func(T) bool) Flow[T] {
	return FlatMap(in, func(record T, out *Out[T]) {
		if keep(record) {
			out.Emit(record)
		}
	})
}

// KeyBy pairs each record with its key.
func KeyBy[K comparable, T any](in Flow[T], key func(T) K) Flow[Pair[K, T]] {
	return MapBlocks(in, func(t *Task, block []T, out *Out[Pair[K, T]]) error {
		// A key holds no pointer, so pairs can wait for a whole batch even where Emit would pass each on at once.
		pairs := Scratch[[keyBatch]Pair[K, T]](t)
		for batch := range slices.Chunk(block, keyBatch) {
			for i := range batch {
				pairs[i].Key, pairs[i].Value = key(batch[i]), batch[i]
			}
			out.EmitBlock(pairs[:len(batch)])
		}
		return nil
	})
}

// MapValues replaces each pair's value with f of it.
func MapValues[K comparable, V, U any](in Flow[Pair[K, V]], f func(V) U) Flow[Pair[K, U]] {
	return MapBlocks(in, func(_ *Task, block []Pair[K, V], out *Out[Pair[K, U]]) error {
		for i := range block {
			Emit(out, block[i].Key, f(block[i].Value))
		}
		return nil
	})
}

// Sample keeps each record with a probability from 0 to 1. The same input and seed give the same records.
func Sample[T any](in Flow[T], probability float64, seed uint64) Flow[T] {
	if !(probability >= 0 && probability <= 1) {
		return Fail[T](fmt.Errorf("a sample's probability must be from 0 to 1, not %v", probability))
	}
	return MapPartitions(in, func(t *Task, in In[T], out *Out[T]) error {
		random := rand.New(rand.NewPCG(hashing.Mix(seed), hashing.Mix(uint64(t.Partition()))))
		for record := range in.Borrowed() {
			if random.Float64() < probability {
				out.Emit(record)
			}
		}
		return nil
	})
}

// Zip calls f with the partitions of a and b that have the same number.
func Zip[A, B, U any](a Flow[A], b Flow[B], f func(t *Task, a In[A], b In[B], out *Out[U]) error) Flow[U] {
	left, right := use(a), use(b)
	zipped := step(left.from.partitions, func(t *Task, out *Out[U]) error {
		return f(t, In[A]{t, left}, In[B]{t, right}, out)
	}, left.link, right.link)
	if m, n := left.from.partitions, right.from.partitions; m != n {
		return failIf(fmt.Errorf("cannot zip %d partitions with %d", m, n), zipped)
	}
	return zipped
}

// Union gives the records of both flows. Each partition holds those of a, then those of b.
func Union[T any](a, b Flow[T]) Flow[T] {
	n := max(a.Partitions(), b.Partitions())
	return Zip(Spread(a, n), Spread(b, n), func(_ *Task, a, b In[T], out *Out[T]) error {
		for _, in := range []In[T]{a, b} {
			for block := range in.Blocks() {
				out.EmitBlock(block)
			}
		}
		return nil
	})
}

// Head keeps the first n records, in one partition.
func Head[T any](in Flow[T], n int) Flow[T] {
	first := func(_ *Task, in In[T], out *Out[T]) error {
		left := n
		for block := range in.Blocks() {
			block = slices.Clip(block[:max(0, min(len(block), left))])
			out.EmitBlock(block)
			left -= len(block)
			if left <= 0 {
				break
			}
		}
		return nil
	}
	return MapPartitions(Spread(MapPartitions(in, first), 1), first)
}
