package mr

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/threshold"
)

// combinerBytes is where a combiner flushes. It is fixed, because flushing changes how floats round.
var combinerBytes = threshold.Size{Normal: 16 << 20, Tiny: 512}

const (
	// An exact combiner can flush anywhere, so it grows with the store's free memory, as long as its keys
	// come leastRepeats times each. A large table of keys that do not repeat only misses the cache.
	mostCombinerBytes = 128 << 20
	leastRepeats      = 3
	keyBatch          = 256
)

// An Integer is a type whose sums are exact in any order.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Combine folds the values of equal keys within each partition, to shrink a shuffle.
// A key can still come out more than once. Fold must be associative, and may change,
// keep or return either argument.
func Combine[K comparable, V any](in Flow[Pair[K, V]], fold func(sum, value V) V) Flow[Pair[K, V]] {
	_, err := codec.KeysFor[K]()
	values, valueErr := codec.For[V]()
	combined := MapPartitions(in, func(t *Task, in In[Pair[K, V]], out *Out[Pair[K, V]]) error {
		c := Scratch[combiner[K, V]](t)
		c.start(out.EmitBlock)
		var arena codec.Arena
		var copied []V
		in.edge.each(t, func(block []Pair[K, V]) {
			for batch := range slices.Chunk(block, keyBatch) {
				for i, id := range c.pairIDs(batch) {
					switch {
					case int(id) >= len(c.values):
						c.values, _ = codec.Keep(values, &arena, c.values, batch[i].Value)
					case values.Borrows:
						copied, _ = codec.Keep(values, &arena, copied[:0], batch[i].Value)
						c.values[id] = fold(c.values[id], copied[0])
					default:
						c.values[id] = fold(c.values[id], batch[i].Value)
					}
				}
				if !values.Flat {
					c.grown += encodedSize(&c.measured, values, batch)
				}
				c.flushIfFull()
			}
		})
		c.flush()
		return nil
	})
	return failIf(cmp.Or(err, valueErr), combined)
}

// encodedSize bounds how much values that hold memory can have grown a combiner.
func encodedSize[K comparable, V any](buffer *[]byte, values codec.Codec[V], batch []Pair[K, V]) (size int) {
	for i := range batch {
		*buffer = codec.Append(values, (*buffer)[:0], batch[i].Value)
		size += len(*buffer)
	}
	return size
}

// Count gives each distinct record with the number of times that it occurs.
func Count[K comparable](in Flow[K]) Flow[Pair[K, int64]] {
	return sumExactly(in, func(c *combiner[K, int64], batch []K) {
		c.keys.Reset()
		ids := c.add(c.keys.Views(c.views[:], batch))
		counts := c.zeroNew()
		for _, id := range ids {
			counts[id]++
		}
	})
}

// Sum adds up the whole numbers of each key. It does the work of [ReduceByKey] faster,
// since exact sums need not be combined in a fixed order.
func Sum[K comparable, V Integer](in Flow[Pair[K, V]]) Flow[Pair[K, V]] {
	return sumExactly(in, func(c *combiner[K, V], batch []Pair[K, V]) {
		ids := c.pairIDs(batch)
		sums := c.zeroNew()
		for i, id := range ids {
			sums[id] += batch[i].Value
		}
	})
}

// Distinct gives each distinct record once.
func Distinct[K comparable](in Flow[K]) Flow[K] {
	return Map(Count(in), func(counted Pair[K, int64]) K { return counted.Key })
}

// sumExactly keeps one combiner for all of a task's partitions.
func sumExactly[T any, K comparable, V Integer](in Flow[T], add func(*combiner[K, V], []T)) Flow[Pair[K, V]] {
	input := use(in)
	n := Reducers(input.from.partitions)
	_, err := codec.KeysFor[K]()
	partial := newShuffle[Pair[K, V]](n, func(t *Task) {
		out, place := newShuffler[Pair[K, V]](t), placeByKey[K, V](n)
		defer out.release()
		c := new(combiner[K, V])
		c.start(func(block []Pair[K, V]) { out.emitPlaced(block, place) })
		c.lendsKeys = true // They are encoded at once.
		share := t.host.Store().Available() / int64(16*runtime.GOMAXPROCS(0))
		c.limit = max(c.limit, int(min(share, mostCombinerBytes)))
		t.eachPartition(func() {
			input.each(t, func(block []T) {
				for batch := range slices.Chunk(block, keyBatch) {
					add(c, batch)
					c.flushIfFull()
				}
			})
		})
		c.flush()
		out.flush()
	}, input.link)
	partial.node.merges = true
	return foldPartitions(failIf(err, partial), func(sum, value V) V { return sum + value })
}

// A combiner is a table from keys to partial results.
type combiner[K comparable, V any] struct {
	keys      *keyer[K]
	table     intern.Table
	values    []V
	grown     int // bytes that the values may point to
	taken     int // records since the last flush
	limit     int // bytes
	measured  []byte
	lendsKeys bool
	emit      func([]Pair[K, V])
	views     [keyBatch]string
	ids       [keyBatch]uint32
}

func (c *combiner[K, V]) start(emit func([]Pair[K, V])) {
	c.keys, c.emit, c.limit = newKeyer[K](), emit, combinerBytes.Get()
	c.reset()
}

func (c *combiner[K, V]) reset() {
	c.table.Reset()
	clear(c.values)
	c.values, c.grown, c.taken = c.values[:0], 0, 0
}

func (c *combiner[K, V]) add(views []string) []uint32 {
	ids := c.ids[:len(views)]
	c.taken += len(views)
	c.table.Add(ids, views)
	return ids
}

func (c *combiner[K, V]) pairIDs(batch []Pair[K, V]) []uint32 {
	c.keys.Reset()
	for i := range batch {
		c.views[i] = c.keys.View(&batch[i].Key)
	}
	return c.add(c.views[:len(batch)])
}

// zeroNew gives the keys that have no value yet the zero value.
func (c *combiner[K, V]) zeroNew() []V {
	c.values = codec.Extended(c.values, c.table.Len())
	return c.values
}

func (c *combiner[K, V]) flushIfFull() {
	size := c.table.Size() + len(codec.Bytes(c.values)) + c.grown
	if size >= c.limit || size >= combinerBytes.Get() && c.taken < leastRepeats*len(c.values) {
		c.flush()
	}
}

func (c *combiner[K, V]) flush() {
	block := make([]Pair[K, V], min(len(c.values), keyBatch))
	id := uint32(0)
	for values := range slices.Chunk(c.values, keyBatch) {
		for i, value := range values {
			block[i] = Pair[K, V]{Value: value}
			c.keys.Restore(&block[i].Key, c.table.Key(id), c.lendsKeys)
			id++
		}
		c.emit(block[:len(values)])
	}
	c.reset()
}
