package mr

import (
	"unsafe"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/threshold"
)

// shuffleBytes is what one task may buffer for all the partitions of a shuffle.
const shuffleBytes = 4 << 20

// mostBufferBytes bounds one partition's buffer, so that a few dozen of them stay in cache.
var mostBufferBytes = threshold.Size{Normal: 32 << 10, Tiny: 64}

// bufferBytes returns how much a shuffle buffers for each of its partitions. The extra cache line
// keeps the size from being a power of two, where the buffers' ends would evict each other.
func bufferBytes(partitions int) int {
	const least, cacheLine = 1 << 10, 64
	return min(max(shuffleBytes/partitions, least), mostBufferBytes.Get()) + cacheLine
}

// bufferMemory is used again by later stages, which find it in cache. Its words align any record.
var bufferMemory kernel.Pool[uint64]

// partitionBuffers gather pointer-free values for each partition of a shuffle. Where a
// buffer is sent depends only on what was added, so a task that runs again writes the same blocks.
type partitionBuffers[E any] struct {
	buffers []partitionBuffer[E]
	// memory holds the buffers end to end, each of size values.
	memory []uint64
	size   int
	// oversized is the partition that last had a row too long for its buffer.
	oversized int
	send      func(to, rows int, values []E)
}

// A partitionBuffer holds rows in values[:filled]. A row is one or more values that must stay together.
type partitionBuffer[E any] struct {
	values       []E
	filled, rows int
}

func newPartitionBuffers[E any](partitions int, send func(to, rows int, values []E)) partitionBuffers[E] {
	valueBytes := int(unsafe.Sizeof(*new(E)))
	b := partitionBuffers[E]{buffers: make([]partitionBuffer[E], partitions), size: bufferBytes(partitions) / valueBytes, send: send}
	b.memory = bufferMemory.Get((partitions*b.size*valueBytes + 7) / 8)
	for to := range b.buffers {
		b.empty(to)
	}
	return b
}

func (b *partitionBuffers[E]) empty(to int) {
	all := unsafe.Slice((*E)(unsafe.Pointer(unsafe.SliceData(b.memory))), len(b.buffers)*b.size)
	b.buffers[to] = partitionBuffer[E]{values: all[to*b.size:][:b.size]}
}

func (b *partitionBuffer[E]) lacks(width int) bool { return b.filled+width > len(b.values) }

// add returns a new row. Callers first make room for it; the two steps are apart so that both are inlined.
func (b *partitionBuffer[E]) add(width int) []E {
	b.rows++
	b.filled += width
	return b.values[b.filled-width : b.filled]
}

// makeRoom sends a partition's buffer, so that a row of the given width fits.
//
//go:noinline
func (b *partitionBuffers[E]) makeRoom(to, width int) {
	b.flushOne(to)
	if width > b.size {
		// Only one row that outgrows its buffer is held at a time.
		b.flushOne(b.oversized)
		b.buffers[to].values, b.oversized = make([]E, width), to
	}
}

func (b *partitionBuffers[E]) flushOne(to int) {
	if buffer := &b.buffers[to]; buffer.rows > 0 {
		b.send(to, buffer.rows, buffer.values[:buffer.filled])
		b.empty(to)
	}
}

func (b *partitionBuffers[E]) flush() {
	for to := range b.buffers {
		b.flushOne(to)
	}
	b.oversized = 0
}

func (b *partitionBuffers[E]) release() { bufferMemory.Put(b.memory) }

// largeRecordBytes is the size from which an encoded record is sent as a block by itself, sparing the buffers.
const largeRecordBytes = 2 << 10

// encodedBuffers do the same for records that hold strings or slices, which they encode.
type encodedBuffers[T any] struct {
	codec   codec.Codec[T]
	buffers [][]byte
	size    int
	first   []byte // a record for an empty buffer, until its size is known
	send    func(to int, block []byte)
}

func newEncodedBuffers[T any](partitions int, c codec.Codec[T], send func(to int, block []byte)) encodedBuffers[T] {
	return encodedBuffers[T]{codec: c, buffers: make([][]byte, partitions), size: bufferBytes(partitions), send: send}
}

// add takes a slice of one record, which spares a copy of it.
func (b *encodedBuffers[T]) add(to int, record []T) {
	if len(b.buffers[to]) > 0 {
		b.buffers[to] = codec.Append(b.codec, codec.Doubled(b.buffers[to], 128), record...)
		if len(b.buffers[to]) >= b.size {
			b.flushOne(to)
		}
		return
	}
	b.first = codec.Append(b.codec, b.first[:0], record...)
	if len(b.first) >= min(b.size, largeRecordBytes) {
		b.send(to, b.first)
	} else {
		b.buffers[to] = append(b.buffers[to], b.first...)
	}
}

func (b *encodedBuffers[T]) flushOne(to int) {
	block := b.buffers[to]
	b.send(to, block)
	b.buffers[to] = block[:0]
	if cap(block) > 4*b.size {
		b.buffers[to] = nil // A large record must not leave a large buffer in every partition.
	}
}

func (b *encodedBuffers[T]) flush() {
	for to := range b.buffers {
		b.flushOne(to)
	}
}
