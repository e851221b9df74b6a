package mr

import (
	"github.com/quarry/quarry/internal/codec"
)

// Shuffle calls f once for each partition of in, and moves the records that f emits to n new
// partitions. Each of those gets its records by source partition, and then in the order emitted.
func Shuffle[T, U any](in Flow[T], n int, f func(t *Task, in In[T], out *Shuffler[U]) error) Flow[U] {
	input := use(in)
	return newShuffle[U](n, func(t *Task) {
		out := newShuffler[U](t)
		defer out.release()
		t.eachPartition(func() {
			t.Fail(f(t, In[T]{t, input}, out))
			out.flush()
		})
	}, input.link)
}

// A Shuffler takes the records of a [Shuffle], each with the partition that it goes to.
type Shuffler[T any] struct {
	task  *Task
	weigh func([]T) int64
	// Pointer-free records go to flat, and others to encoded.
	isFlat  bool
	flat    partitionBuffers[T]
	encoded encodedBuffers[T]
	one     [1]T
	places  []int
}

func newShuffler[T any](t *Task) *Shuffler[T] {
	c, err := codec.For[T]()
	t.Fail(err)
	s := &Shuffler[T]{task: t, weigh: weigher[T](), isFlat: c.Flat}
	partitions := t.stage.end.partitions
	if !s.isFlat {
		s.encoded = newEncodedBuffers(partitions, c, t.write)
		return s
	}
	s.flat = newPartitionBuffers(partitions, func(to, _ int, records []T) {
		t.counters.RecordsOut += s.weigh(records)
		t.write(to, codec.Bytes(records))
	})
	return s
}

// Emit sends a record to a partition.
func (s *Shuffler[T]) Emit(to int, record T) {
	s.one[0] = record
	s.EmitBlock([]int{to}, s.one[:])
}

// EmitBlock sends records[i] to partition to[i]. It is the form for hot loops.
func (s *Shuffler[T]) EmitBlock(to []int, records []T) {
	to = to[:len(records)]
	if !s.isFlat {
		s.task.counters.RecordsOut += s.weigh(records)
		for i, partition := range to {
			s.encoded.add(partition, records[i:i+1])
		}
		return
	}
	buffers := s.flat.buffers
	for i, partition := range to {
		buffer := &buffers[partition]
		if buffer.filled == len(buffer.values) {
			s.flat.makeRoom(partition, 1)
		}
		buffer.values[buffer.filled] = records[i]
		buffer.filled++
		buffer.rows++
	}
}

// emitPlaced sends each record to the partition that place gives.
func (s *Shuffler[T]) emitPlaced(records []T, place placer[T]) {
	s.places = codec.Resized(s.places[:0], len(records))
	place(s.places, records)
	s.EmitBlock(s.places, records)
}

func (s *Shuffler[T]) flush() {
	s.flat.flush()
	s.encoded.flush()
}

func (s *Shuffler[T]) release() { s.flat.release() }
