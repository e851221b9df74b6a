package engine

import (
	"sync"
	"sync/atomic"

	"github.com/edsrzf/mmap-go"
	"github.com/klauspost/compress/s2"
)

const (
	// smallLog is how much a log keeps on the heap, so that a small job maps nothing.
	smallLog = 256 << 10
	// compressionPause is how many blocks are spilled as they are after one that did not halve.
	compressionPause = 32
)

// A Log is a set of blocks in a Store that are released together. Goroutines may share it.
type Log struct {
	store *Store
	pause atomic.Int32

	mu      sync.Mutex
	onHeap  int
	regions []mmap.MMap
	free    []byte
	file    *scratchFile
	spilled int64
}

// A Place says where a log keeps a block.
type Place struct {
	memory       []byte
	offset       int64
	size, stored int
}

// A Buffer is the memory that one reader or writer of a log needs for spilled blocks.
type Buffer struct{ plain, packed []byte }

// NewLog returns an empty log.
func (s *Store) NewLog() *Log { return &Log{store: s} }

// Append keeps a copy of a block.
func (l *Log) Append(block []byte, buffer *Buffer) (Place, error) {
	if memory := l.reserve(len(block)); memory != nil {
		copy(memory, block)
		return Place{memory: memory}, nil
	}
	stored := block
	if l.pause.Add(-1) < 0 {
		buffer.packed = s2.Encode(buffer.packed[:cap(buffer.packed)], block)
		l.pause.Store(compressionPause)
		if len(buffer.packed) < len(block)/2 {
			l.pause.Store(0)
			stored = buffer.packed
		}
	}
	offset, err := l.reserveFile(len(stored))
	if err != nil {
		return Place{}, err
	}
	if _, err := l.file.WriteAt(stored, offset); err != nil {
		return Place{}, l.store.scratchError(err)
	}
	return Place{offset: offset, size: len(block), stored: len(stored)}, nil
}

func (l *Log) reserve(size int) []byte {
	padded := aligned(size)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.onHeap+padded <= smallLog {
		l.onHeap += padded
		return make([]byte, size, padded)
	}
	if padded > len(l.free) {
		alone := padded > slabSize/4
		regionSize := slabSize
		if alone {
			regionSize = padded
		}
		region := l.store.acquire(regionSize)
		if region == nil {
			return nil
		}
		l.regions = append(l.regions, region)
		if alone {
			return region[:size]
		}
		l.free = region
	}
	memory := l.free[:size:size]
	l.free = l.free[padded:]
	return memory
}

func (l *Log) reserveFile(size int) (offset int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		if l.file, err = l.store.newScratchFile(); err != nil {
			return 0, err
		}
	}
	l.spilled += int64(size)
	return l.spilled - int64(size), nil
}

// Read returns a block, which is read-only and lasts until the buffer is used again.
func (l *Log) Read(place Place, buffer *Buffer) ([]byte, error) {
	if place.memory != nil {
		return place.memory, nil
	}
	block := Resize(&buffer.plain, place.size)
	stored := block
	if place.stored < place.size {
		stored = Resize(&buffer.packed, place.stored)
	}
	_, err := l.file.ReadAt(stored, place.offset)
	if err == nil && place.stored < place.size {
		block, err = s2.Decode(block, stored)
	}
	if err != nil {
		return nil, l.store.scratchError(err)
	}
	return block, nil
}

// Spilled returns the bytes written to disk.
func (l *Log) Spilled() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.spilled
}

// Release frees the blocks.
func (l *Log) Release() {
	for _, region := range l.regions {
		l.store.release(region)
	}
	l.file.discard()
	l.regions, l.free, l.file = nil, nil, nil
}

// Resize gives a reusable buffer a length, without keeping its contents, and returns it.
func Resize(buffer *[]byte, size int) []byte {
	if cap(*buffer) < size {
		*buffer = make([]byte, aligned(size+size/4))
	}
	*buffer = (*buffer)[:size]
	return *buffer
}

func aligned(size int) int { return (size + alignment - 1) &^ (alignment - 1) }
