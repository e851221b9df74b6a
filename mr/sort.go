package mr

import (
	"slices"
	"sort"

	"github.com/quarry/quarry/internal/codec"
)

// SortPartitions sorts each partition by itself. It spills what does not fit.
func SortPartitions[T any](in Flow[T], order Order[T]) Flow[T] {
	return sortPartitions(in, noLimit, order)
}

func sortPartitions[T any](in Flow[T], limit int, order Order[T]) Flow[T] {
	return MapPartitions(in, func(t *Task, in In[T], out *Out[T]) error {
		s := Scratch[sorter[T]](t)
		defer s.release()
		s.sort(in, limit, order)
		for batch := s.next(); len(batch) > 0; batch = s.next() {
			out.EmitBlock(batch)
		}
		return nil
	})
}

// Top gives the first n records of [Sort], in one partition, for less work.
// A negative n means all of them, and is Sort.
func Top[T any](in Flow[T], n int, order Order[T]) Flow[T] {
	if n < 0 {
		return Sort(in, order)
	}
	return sortPartitions(Spread(sortPartitions(in, n, order), 1), n, order)
}

// Sort puts all records in order, across partitions. A sample sets the range that each partition takes.
func Sort[T any](in Flow[T], order Order[T]) Flow[T] {
	sources := in.Partitions()
	if sources == 1 {
		return SortPartitions(in, order)
	}
	n, order := Reducers(sources), order.complete()
	input, bounds := use(in), use(sortBounds(in, n, order))
	return SortPartitions(newShuffle[T](n, func(t *Task) {
		out := newShuffler[T](t)
		defer out.release()
		t.eachPartition(func() {
			limits := In[Pair[int32, T]]{t, bounds}.AppendTo(nil)
			keys := make([]uint64, len(limits))
			for i := range limits {
				keys[i] = order.Key(&limits[i].Value)
			}
			place := placeEach(func(record *T) int {
				key := order.Key(record)
				return sort.Search(len(keys), func(i int) bool { return order.compare(key, keys[i], record, &limits[i].Value) <= 0 })
			})
			input.each(t, func(block []T) { out.emitPlaced(block, place) })
			out.flush()
		})
	}, input.link, bounds.link), order)
}

// samplesPerPartition is the most that a partition gives; it gives at least half as many, if it has them.
const samplesPerPartition = 64

// A sample stands for weight records.
type sample[T any] struct {
	weight int
	record T
}

// sortBounds gives every partition of in the records that cut it into n ranges of about equal size.
func sortBounds[T any](in Flow[T], n int, order Order[T]) Flow[Pair[int32, T]] {
	sources := in.Partitions()
	bounds := MapPartitions(Spread(MapPartitions(in, takeSamples), 1), func(_ *Task, in In[sample[T]], out *Out[Pair[int32, T]]) error {
		samples := in.AppendTo(nil)
		slices.SortStableFunc(samples, func(a, b sample[T]) int {
			return order.compare(order.Key(&a.record), order.Key(&b.record), &a.record, &b.record)
		})
		var total, passed, cuts int
		for _, s := range samples {
			total += s.weight
		}
		for _, s := range samples {
			passed += s.weight
			if cuts < n-1 && passed*n >= total*(cuts+1) {
				cuts++
				for to := range int32(sources) {
					Emit(out, to, s.record)
				}
			}
		}
		return nil
	})
	return Partition(bounds, sources, func(bound *Pair[int32, T]) int { return int(bound.Key) })
}

// takeSamples takes records at a stride that doubles whenever there are too many.
func takeSamples[T any](t *Task, in In[T], out *Out[sample[T]]) error {
	t.Fail(in.edge.from.cannotTravel)
	var kept []T
	stride, next := 1, 0
	for block := range in.Blocks() {
		for ; next < len(block); next += stride {
			if len(kept) == samplesPerPartition {
				for i := range len(kept) / 2 {
					kept[i] = kept[2*i]
				}
				kept, stride = kept[:len(kept)/2], 2*stride
			}
			kept = append(kept, codec.Clone(in.edge.codec, block[next])...)
		}
		next -= len(block)
	}
	for _, record := range kept {
		out.Emit(sample[T]{stride, record})
	}
	return nil
}
