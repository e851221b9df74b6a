package mr

import (
	"unsafe"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/threshold"
)

// blockBytes is about the size of a stored block: long enough to cost nothing, short enough to stay in cache.
var blockBytes = threshold.Size{Normal: 128 << 10, Tiny: 128}

const (
	// scatterBytes is what one task may buffer for all the partitions of a shuffle.
	scatterBytes = 4 << 20
	// loneBytes is the size from which a record is sent as a block by itself, sparing the buffers.
	loneBytes = 2 << 10
)

// A blockWriter encodes records into blocks of about blockBytes.
type blockWriter[T any] struct {
	codec  codec.Codec[T]
	buffer []byte
	send   func(block []byte)
}

func (w *blockWriter[T]) add(records []T) {
	if !w.codec.Flat() {
		for i := range records {
			if w.buffer = w.codec.Append(w.buffer, records[i:i+1]...); len(w.buffer) >= blockBytes.Get() {
				w.flush()
			}
		}
		return
	}
	size := int(unsafe.Sizeof(*new(T)))
	full := max(1, blockBytes.Get()/size) * size
	for rest := codec.Bytes(records); len(rest) > 0; {
		n := min(len(rest), full-len(w.buffer))
		if n == full {
			w.send(rest[:n])
		} else if w.buffer = append(w.buffer, rest[:n]...); len(w.buffer) == full {
			w.flush()
		}
		rest = rest[n:]
	}
}

func (w *blockWriter[T]) flush() {
	if len(w.buffer) > 0 {
		w.send(w.buffer)
	}
	w.buffer = w.buffer[:0]
}

// writePartitions is the task of a stage whose records stay in their partitions.
func writePartitions[T any](t *Task, from edge[T]) {
	w := blockWriter[T]{codec: from.codec, send: func(block []byte) { t.write(t.partition, block) }}
	t.counters.Sizes = map[int]int64{}
	t.eachPartition(func() {
		var size int64
		from.each(t, func(block []T) {
			size += from.weigh(block)
			w.add(block)
		})
		w.flush()
		t.counters.Sizes[t.partition] = size
		t.counters.RecordsOut += size
	})
}

// A scatter buffers records by the partition that they go to.
type scatter[T any] struct {
	task    *Task
	codec   codec.Codec[T]
	weigh   func([]T) int64
	full    int
	flat    [][]T
	encoded [][]byte
	spare   []byte
}

func newScatter[T any](t *Task) *scatter[T] {
	c, err := codec.For[T]()
	t.Fail(err)
	n := t.stage.end.partitions
	s := &scatter[T]{task: t, codec: c, weigh: weigher[T](), full: min(max(scatterBytes/n, 4<<10), blockBytes.Get())}
	if c.Flat() {
		s.flat, s.full = make([][]T, n), max(1, s.full/int(unsafe.Sizeof(*new(T))))
	} else {
		s.encoded = make([][]byte, n)
	}
	return s
}

// add sends each record to the partition that place gives.
func (s *scatter[T]) add(records []T, place func(*T) int) {
	s.task.counters.RecordsOut += s.weigh(records)
	if s.flat != nil {
		for i := range records {
			to := place(&records[i])
			buffer := &s.flat[to]
			if len(*buffer) == cap(*buffer) {
				*buffer = codec.Doubled(*buffer, 1)
			}
			if *buffer = append(*buffer, records[i]); len(*buffer) >= s.full {
				s.send(to)
			}
		}
		return
	}
	for i := range records {
		s.encode(place(&records[i]), records[i:i+1])
	}
}

func (s *scatter[T]) encode(to int, record []T) {
	if len(s.encoded[to]) > 0 {
		if s.encoded[to] = s.codec.Append(codec.Doubled(s.encoded[to], 128), record...); len(s.encoded[to]) >= s.full {
			s.send(to)
		}
	} else if s.spare = s.codec.Append(s.spare[:0], record...); len(s.spare) >= min(s.full, loneBytes) {
		s.task.write(to, s.spare)
	} else {
		s.encoded[to] = append(s.encoded[to], s.spare...)
	}
}

func (s *scatter[T]) send(to int) {
	if s.flat != nil {
		s.task.write(to, codec.Bytes(s.flat[to]))
		s.flat[to] = s.flat[to][:0]
		return
	}
	block := s.encoded[to]
	s.task.write(to, block)
	if s.encoded[to] = block[:0]; cap(block) > 4*s.full {
		s.encoded[to] = nil // A large record must not leave a large buffer in every partition.
	}
}

func (s *scatter[T]) flush() {
	for to := range max(len(s.flat), len(s.encoded)) {
		s.send(to)
	}
}
