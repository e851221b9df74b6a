package mr

import (
	"fmt"
	"slices"
)

// Generate is a source: f gives the records of partition t.Partition().
func Generate[T any](partitions int, f func(t *Task, out *Out[T]) error) Flow[T] {
	return step(max(partitions, 1), f)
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
