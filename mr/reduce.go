package mr

import (
	"iter"

	"github.com/quarry/quarry/internal/codec"
)

// Reduce calls f once for each key, with its values in the input's order. The values can be
// read any number of times until f returns, and kept. A key may have more of them than fit in memory.
func Reduce[K comparable, V, U any](in Flow[Pair[K, V]], f func(key K, values iter.Seq[V], out *Out[U])) Flow[U] {
	return ReducePartitions(PartitionByKey(in, Reducers(in.Partitions())), f)
}

// ReducePartitions is Reduce without its shuffle, for pairs that a partitioner of your own has placed.
func ReducePartitions[K comparable, V, U any](in Flow[Pair[K, V]], f func(key K, values iter.Seq[V], out *Out[U])) Flow[U] {
	_, err := codec.KeysFor[K]()
	reduced := MapPartitions(in, func(t *Task, in In[Pair[K, V]], out *Out[U]) error {
		g := Scratch[groupReader[K, V]](t)
		defer g.release()
		values := iter.Seq[V](g.values)
		for g.grouper.load(in); g.grouper.more(); {
			g.open()
			f(g.grouper.key, values, out)
			g.finish()
		}
		return nil
	})
	return failIf(err, reduced)
}

// ReduceSorted is [Reduce] with each key's values in the given order: a secondary sort.
func ReduceSorted[K comparable, V, U any](in Flow[Pair[K, V]], order Order[V], f func(key K, values iter.Seq[V], out *Out[U])) Flow[U] {
	order = order.complete()
	byValue := Order[Pair[K, V]]{Key: func(pair *Pair[K, V]) uint64 { return order.Key(&pair.Value) }}
	if order.Compare != nil {
		byValue.Compare = func(a, b *Pair[K, V]) int { return order.Compare(&a.Value, &b.Value) }
	}
	// Grouping keeps the order of each key's values.
	return ReducePartitions(SortPartitions(PartitionByKey(in, Reducers(in.Partitions())), byValue), f)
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
// Fold must be associative, and may change, keep or return either argument.
func ReduceByKey[K comparable, V any](in Flow[Pair[K, V]], fold func(sum, value V) V) Flow[Pair[K, V]] {
	return foldPartitions(PartitionByKey(Combine(in, fold), Reducers(in.Partitions())), fold)
}

func foldPartitions[K comparable, V any](in Flow[Pair[K, V]], fold func(sum, value V) V) Flow[Pair[K, V]] {
	return MapPartitions(in, func(t *Task, in In[Pair[K, V]], out *Out[Pair[K, V]]) error {
		g := Scratch[grouper[K, V]](t)
		defer g.release()
		for g.load(in); g.more(); g.finish() {
			g.open()
			sum := g.batch[g.at].Value
			g.at++
			for pairs := g.take(); len(pairs) > 0; pairs = g.take() {
				for i := range pairs {
					sum = fold(sum, pairs[i].Value)
				}
			}
			Emit(out, g.key, sum)
		}
		return nil
	})
}
