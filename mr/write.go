package mr

import (
	"unsafe"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/threshold"
)

// blockBytes is about the size of a stored block: long enough to cost nothing, short enough to stay in cache.
var blockBytes = threshold.Size{Normal: 128 << 10, Tiny: 128}

// A blockWriter encodes records into blocks of about blockBytes.
type blockWriter[T any] struct {
	codec  codec.Codec[T]
	buffer []byte
	send   func(block []byte)
}

func (w *blockWriter[T]) add(records []T) {
	if !w.codec.Flat {
		for i := range records {
			w.buffer = codec.Append(w.codec, w.buffer, records[i:i+1]...)
			if len(w.buffer) >= blockBytes.Get() {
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
		} else {
			w.buffer = append(w.buffer, rest[:n]...)
		}
		if len(w.buffer) == full {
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
