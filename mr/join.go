package mr

import "iter"

// CoGroup calls f once for each key of either flow, with the values from each, which are as in [Reduce].
func CoGroup[K comparable, A, B, U any](
	a Flow[Pair[K, A]], b Flow[Pair[K, B]], f func(key K, a iter.Seq[A], b iter.Seq[B], out *Out[U]),
) Flow[U] {
	return coGroup(a, b, func(left *groupReader[K, A], right *groupReader[K, B], out *Out[U]) func(K) {
		as, bs := iter.Seq[A](left.values), iter.Seq[B](right.values)
		return func(key K) { f(key, as, bs, out) }
	})
}

// coGroup calls start once for each partition, and its result once for each key, with the readers at that key's groups.
func coGroup[K comparable, A, B, U any](
	a Flow[Pair[K, A]], b Flow[Pair[K, B]], start func(*groupReader[K, A], *groupReader[K, B], *Out[U]) func(K),
) Flow[U] {
	n := Reducers(max(a.Partitions(), b.Partitions()))
	type readers struct {
		left  groupReader[K, A]
		right groupReader[K, B]
	}
	return Zip(PartitionByKey(a, n), PartitionByKey(b, n), func(t *Task, a In[Pair[K, A]], b In[Pair[K, B]], out *Out[U]) error {
		both := Scratch[readers](t)
		left, right := &both.left, &both.right
		defer left.release()
		defer right.release()
		left.grouper.load(a)
		right.grouper.load(b)
		reduce := start(left, right, out)
		for left.grouper.more() || right.grouper.more() {
			var key K
			order := compareNextKeys(&left.grouper, &right.grouper)
			if order >= 0 {
				right.open()
				key = right.grouper.key
			}
			if order <= 0 {
				left.open()
				key = left.grouper.key
			}
			reduce(key)
			left.finish()
			right.finish()
		}
		return nil
	})
}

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

// Join calls f for each value of a with each value of b that has the same key. Neither side has to fit in memory.
func Join[K comparable, A, B, U any](a Flow[Pair[K, A]], b Flow[Pair[K, B]], f func(key K, a A, b B) U) Flow[U] {
	return coGroup(a, b, func(left *groupReader[K, A], right *groupReader[K, B], out *Out[U]) func(K) {
		return func(key K) {
			for bs := range right.blocks {
				for j := range bs {
					for as := range left.blocks {
						for i := range as {
							out.Emit(f(key, as[i].Value, bs[j].Value))
						}
					}
				}
			}
		}
	})
}

// LeftJoin is [Join], and also calls f with nil for each value of a whose key b lacks.
func LeftJoin[K comparable, A, B, U any](a Flow[Pair[K, A]], b Flow[Pair[K, B]], f func(key K, a A, b *B) U) Flow[U] {
	return outerJoin(a, b, false, func(key K, a *A, b *B) U { return f(key, *a, b) })
}

// OuterJoin is [Join], and also calls f with nil on one side for each value whose key that side lacks.
func OuterJoin[K comparable, A, B, U any](a Flow[Pair[K, A]], b Flow[Pair[K, B]], f func(key K, a *A, b *B) U) Flow[U] {
	return outerJoin(a, b, true, f)
}

func outerJoin[K comparable, A, B, U any](a Flow[Pair[K, A]], b Flow[Pair[K, B]], full bool, f func(K, *A, *B) U) Flow[U] {
	return coGroup(a, b, func(left *groupReader[K, A], right *groupReader[K, B], out *Out[U]) func(K) {
		// f is given copies, so that what it does to one cannot reach its next call.
		var copyOfA A
		var copyOfB B
		return func(key K) {
			if right.isEmpty() {
				for copyOfA = range left.values {
					out.Emit(f(key, &copyOfA, nil))
				}
			}
			for b := range right.values {
				if full && left.isEmpty() {
					copyOfB = b
					out.Emit(f(key, nil, &copyOfB))
				}
				for copyOfA = range left.values {
					copyOfB = b
					out.Emit(f(key, &copyOfA, &copyOfB))
				}
			}
		}
	})
}
