package mr

import (
	"cmp"
	"iter"
	"slices"
	"strings"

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
	return MapPartitions(in, func(t *Task, in In[Pair[K, V]], out *Out[U]) error {
		g := Scratch[grouper[K, V]](t)
		defer g.release()
		values := iter.Seq[V](g.values)
		for g.load(in); g.more(); g.finish() {
			g.key = g.block[0].Key
			f(g.key, values, out)
		}
		return nil
	}).failIf(err)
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
			g.key = g.block[0].Key
			sum := g.take()
			if values.Borrows() {
				sum = values.Clone(sum)[0]
			}
			for g.inGroup() {
				sum = fold(sum, g.take())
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
		as, bs := iter.Seq[A](left.values), iter.Seq[B](right.values)
		for left.more() || right.more() {
			if !right.more() || left.more() && left.keys.order(&left.block[0].Key, &right.block[0].Key) <= 0 {
				left.key = left.block[0].Key
			} else {
				left.key = right.block[0].Key
			}
			right.key = left.key
			f(left.key, as, bs, out)
			left.finish()
			right.finish()
		}
		return nil
	})
}

// Join calls f for each value of a with each value of b that has the same key.
// The values that one key has in a must fit in memory; those in b stream.
func Join[K comparable, A, B, U any](a Flow[Pair[K, A]], b Flow[Pair[K, B]], f func(key K, a A, b B) U) Flow[U] {
	values, _ := codec.For[A]() // The shuffle holds the error.
	return CoGroup(a, b, func(key K, as iter.Seq[A], bs iter.Seq[B], out *Out[U]) {
		var held []A
		if values.Borrows() {
			for a := range as {
				held = append(held, values.Clone(a)...)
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

// order is the order of groups: by hash, which a radix sort is quickest on.
func (k *keyer[K]) order(a, b *K) int {
	return cmp.Or(cmp.Compare(k.hash(a), k.hash(b)), strings.Compare(k.views(a, b)))
}

// A grouper walks a partition key by key.
type grouper[K comparable, V any] struct {
	sorter[Pair[K, V]]
	keys  *keyer[K]
	block []Pair[K, V]
	key   K
	taken int
}

func (g *grouper[K, V]) load(in In[Pair[K, V]]) {
	keys := newKeyer[K]()
	g.keys, g.block, g.taken = keys, nil, 0
	g.sort(in, noLimit, Order[Pair[K, V]]{
		Key:     func(pair *Pair[K, V]) uint64 { return keys.hash(&pair.Key) },
		Compare: func(a, b *Pair[K, V]) int { return strings.Compare(keys.views(&a.Key, &b.Key)) },
	})
}

func (g *grouper[K, V]) more() bool {
	if len(g.block) == 0 {
		g.block = g.next()
	}
	return len(g.block) > 0
}

func (g *grouper[K, V]) inGroup() bool {
	if !g.more() {
		return false
	}
	a, b := g.keys.views(&g.key, &g.block[0].Key)
	return a == b
}

func (g *grouper[K, V]) take() V {
	value := g.block[0].Value
	g.block = g.block[1:]
	g.taken++
	return value
}

func (g *grouper[K, V]) values(yield func(V) bool) {
	for g.inGroup() {
		if !yield(g.take()) {
			return
		}
	}
}

// finish passes over the values that were not read.
func (g *grouper[K, V]) finish() {
	for g.inGroup() {
		g.take()
	}
	g.task.CountGroup(g.taken)
	g.taken = 0
}
