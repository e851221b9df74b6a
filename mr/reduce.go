package mr

import (
	"iter"
	"slices"

	"github.com/quarry/quarry/internal/codec"
)

// Reduce calls f once for each key, with its values in the input's order. The values
// are a stream that can be read once, so a key may have more of them than fit in memory.
func Reduce[K comparable, V, U any](in Flow[Pair[K, V]], f func(key K, values iter.Seq[V], out *Out[U])) Flow[U] {
	return ReducePartitions(PartitionByKey(in, Reducers(in.Partitions())), f)
}

// ReducePartitions is Reduce without its shuffle, for pairs that a partitioner of your own has placed.
func ReducePartitions[K comparable, V, U any](in Flow[Pair[K, V]], f func(key K, values iter.Seq[V], out *Out[U])) Flow[U] {
	_, err := codec.KeysFor[K]()
	reduced := MapPartitions(in, func(t *Task, in In[Pair[K, V]], out *Out[U]) error {
		g := Scratch[grouper[K, V]](t)
		defer g.release()
		values := iter.Seq[V](g.values)
		for g.load(in); g.more(); g.finish() {
			g.open()
			f(g.key, values, out)
		}
		return nil
	})
	return failIf(err, reduced)
}

// ReduceSlices is [Reduce] with each key's values in a slice, which f may change until it returns.
// It is faster for small groups, but a group must fit in memory.
func ReduceSlices[K comparable, V, U any](in Flow[Pair[K, V]], f func(key K, values []V, out *Out[U])) Flow[U] {
	return MapPartitions(PartitionByKey(in, Reducers(in.Partitions())), func(t *Task, in In[Pair[K, V]], out *Out[U]) error {
		g := Scratch[grouper[K, V]](t)
		defer g.release()
		for g.load(in); g.more(); g.finish() {
			g.open()
			f(g.key, g.collect(), out)
		}
		return nil
	})
}

// ReduceByKey folds each key's values into one, combining before the shuffle.
// Fold must be associative, and may change and return its first argument.
func ReduceByKey[K comparable, V any](in Flow[Pair[K, V]], fold func(sum, value V) V) Flow[Pair[K, V]] {
	return foldPartitions(PartitionByKey(Combine(in, fold), Reducers(in.Partitions())), fold)
}

func foldPartitions[K comparable, V any](in Flow[Pair[K, V]], fold func(sum, value V) V) Flow[Pair[K, V]] {
	values, _ := codec.For[V]() // The shuffle holds the error.
	return MapPartitions(in, func(t *Task, in In[Pair[K, V]], out *Out[Pair[K, V]]) error {
		g := Scratch[grouper[K, V]](t)
		defer g.release()
		for g.load(in); g.more(); g.finish() {
			g.open()
			sum := g.batch[g.at].Value
			g.at++
			if values.Borrows {
				sum = codec.Clone(values, sum)[0]
			}
			for value := range g.values {
				sum = fold(sum, value)
			}
			Emit(out, g.key, sum)
		}
		return nil
	})
}

// CoGroup calls f once for each key of either flow, with the values from each.
func CoGroup[K comparable, A, B, U any](
	a Flow[Pair[K, A]], b Flow[Pair[K, B]], f func(key K, a iter.Seq[A], b iter.Seq[B], out *Out[U]),
) Flow[U] {
	n := Reducers(max(a.Partitions(), b.Partitions()))
	type groupers struct {
		left  grouper[K, A]
		right grouper[K, B]
	}
	return Zip(PartitionByKey(a, n), PartitionByKey(b, n), func(t *Task, a In[Pair[K, A]], b In[Pair[K, B]], out *Out[U]) error {
		both := Scratch[groupers](t)
		left, right := &both.left, &both.right
		defer left.release()
		defer right.release()
		left.load(a)
		right.load(b)
		leftValues, rightValues := iter.Seq[A](left.values), iter.Seq[B](right.values)
		for left.more() || right.more() {
			switch order := compareNextKeys(left, right); {
			case order < 0:
				left.open()
				f(left.key, leftValues, noValues[B], out)
				left.finish()
			case order > 0:
				right.open()
				f(right.key, noValues[A], rightValues, out)
				right.finish()
			default:
				left.open()
				right.open()
				f(left.key, leftValues, rightValues, out)
				left.finish()
				right.finish()
			}
		}
		return nil
	})
}

func noValues[V any](func(V) bool) {}

// compareNextKeys says which side's next group comes first. A side that has ended comes last.
func compareNextKeys[K comparable, A, B any](left *grouper[K, A], right *grouper[K, B]) int {
	switch {
	case !right.more():
		return -1
	case !left.more():
		return 1
	case left.keys.Equal(left.nextKey(), right.nextKey()):
		return 0
	}
	return left.keys.compare(left.nextKey(), right.nextKey())
}

// Join calls f for each value of a with each value of b that has the same key.
// The values that one key has in a must fit in memory; those in b stream.
func Join[K comparable, A, B, U any](a Flow[Pair[K, A]], b Flow[Pair[K, B]], f func(key K, a A, b B) U) Flow[U] {
	values, _ := codec.For[A]() // The shuffle holds the error.
	return CoGroup(a, b, func(key K, as iter.Seq[A], bs iter.Seq[B], out *Out[U]) {
		var held []A
		if values.Borrows {
			for a := range as {
				held = append(held, codec.Clone(values, a)...)
			}
		} else {
			held = slices.Collect(as)
		}
		for b := range bs {
			for _, a := range held {
				out.Emit(f(key, a, b))
			}
		}
	})
}
