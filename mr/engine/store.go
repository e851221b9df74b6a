package engine

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/edsrzf/mmap-go"

	"github.com/quarry/quarry/internal/patherr"
)

// WorkerMemory is the part of a budget that each running task has for its tables,
// sort runs and buffers. The rest is a Store's.
const WorkerMemory = 64 << 20

const (
	slabSize  = 4 << 20
	alignment = 64
)

// A Store keeps blocks in memory up to a limit, and in scratch files beyond it.
//
// Its memory lies outside Go's heap. The collector neither scans it nor lets garbage
// grow in proportion to it, and released slabs are used again without being cleared.
type Store struct {
	folder string

	mu       sync.Mutex
	unmapped int64 // the limit, less what is mapped
	idle     []mmap.MMap
	// spare is the last released region that is no slab. It lasts only until another is mapped,
	// and serves a loop that broadcasts a vector on each pass.
	spare mmap.MMap
}

// NewStore returns a store whose scratch files go in folder, or in the system's if that is empty.
func NewStore(limit int64, folder string) *Store {
	if folder == "" {
		folder = os.TempDir()
	}
	return &Store{folder: folder, unmapped: limit}
}

// Grow raises the limit, or lowers it by a negative number.
func (s *Store) Grow(bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unmapped += bytes
}

// Reserve lowers the limit, and returns to the system the idle memory that is now past it.
// Blocks stay where they are. A negative number gives the bytes back.
func (s *Store) Reserve(bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replaceSpare(nil)
	s.unmapped -= bytes
	s.trim()
}

// Trim returns to the system the idle memory that is past the limit.
func (s *Store) Trim() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trim()
}

func (s *Store) trim() {
	if s.unmapped < 0 {
		s.replaceSpare(nil)
	}
	for s.unmapped < 0 && len(s.idle) > 0 {
		s.unmap(s.popIdle())
	}
}

// Available returns how much more fits in memory.
func (s *Store) Available() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.available()
}

func (s *Store) available() int64 {
	return s.unmapped + int64(len(s.idle))*slabSize + int64(len(s.spare))
}

// Check returns an error if scratch files cannot be made.
func (s *Store) Check() error {
	file, err := s.newScratchFile()
	file.discard()
	return err
}

// Close returns the store's idle memory to the system.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replaceSpare(nil)
	for len(s.idle) > 0 {
		s.unmap(s.popIdle())
	}
}

// acquire returns size bytes, or nil when the limit does not allow them.
func (s *Store) acquire(size int) mmap.MMap {
	s.mu.Lock()
	defer s.mu.Unlock()
	if size == slabSize && len(s.idle) > 0 {
		return s.popIdle()
	}
	if region := s.spare; region != nil && size == len(region) {
		s.spare = nil
		return region
	}
	s.replaceSpare(nil)
	if s.available() < int64(size) {
		return nil
	}
	for s.unmapped < int64(size) {
		s.unmap(s.popIdle())
	}
	region, err := mmap.MapRegion(nil, size, mmap.COPY, mmap.ANON, 0)
	if err != nil {
		return nil
	}
	preferHugePages(region)
	s.unmapped -= int64(size)
	return region
}

func (s *Store) release(region mmap.MMap) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(region) == slabSize {
		s.idle = append(s.idle, region)
	} else if region != nil {
		s.replaceSpare(region)
	}
	if s.unmapped < 0 {
		s.replaceSpare(nil)
	}
}

func (s *Store) replaceSpare(region mmap.MMap) {
	if s.spare != nil {
		s.unmap(s.spare)
	}
	s.spare = region
}

func (s *Store) popIdle() mmap.MMap {
	last := s.idle[len(s.idle)-1]
	s.idle = s.idle[:len(s.idle)-1]
	return last
}

func (s *Store) unmap(region mmap.MMap) {
	s.unmapped += int64(len(region))
	_ = region.Unmap() // It fails only for a region that was never mapped.
}

// A scratchFile is private, and has no name from the start where the system allows that.
type scratchFile struct {
	*os.File
	linked bool
}

func (s *Store) newScratchFile() (*scratchFile, error) {
	file, err := os.CreateTemp(s.folder, "quarry-")
	if err != nil {
		return nil, s.scratchError(err)
	}
	return &scratchFile{file, os.Remove(file.Name()) != nil}, nil
}

func (f *scratchFile) discard() {
	if f == nil {
		return
	}
	_ = f.Close() // Nothing in it is wanted.
	if f.linked {
		_ = os.Remove(f.Name())
	}
}

// ErrScratch marks a failure to write or read a scratch file.
var ErrScratch = errors.New("cannot use scratch space")

func (s *Store) scratchError(err error) error {
	return fmt.Errorf("%w in %w", ErrScratch, patherr.Named(s.folder, err))
}

// Folder returns where scratch files go.
func (s *Store) Folder() string { return s.folder }
