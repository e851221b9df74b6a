package worker

import (
	"slices"
	"sync"

	"github.com/quarry/quarry/mr/engine"
)

// A cache holds copies of what the host would otherwise send again. Anything in it can
// be fetched anew, so losing it costs only time.
type cache struct {
	mu      sync.Mutex
	entries map[cacheKey]*entry
}

// A cacheKey names a broadcast, or some partitions of a dataset.
type cacheKey struct {
	id     engine.ID
	covers engine.Range
}

type releaser interface{ Release() }

type entry struct {
	users int // guarded by the cache

	loading sync.Mutex
	value   releaser
}

// pin returns an entry, which is empty if it is new, and which stays until it is unpinned.
func (s *cache) pin(l cacheKey) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.entries == nil {
		s.entries = map[cacheKey]*entry{}
	}
	if s.entries[l] == nil {
		s.entries[l] = &entry{}
	}
	s.entries[l].users++
	return s.entries[l]
}

func (s *cache) unpin(entries []*entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, it := range entries {
		it.users--
	}
}

// keepOnly frees the idle entries that the driver has released.
func (s *cache) keepOnly(ids []int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for l, it := range s.entries {
		if it.users > 0 || slices.Contains(ids, int64(l.id)) {
			continue
		}
		delete(s.entries, l)
		if it.value != nil {
			it.value.Release()
		}
	}
}

// offer gives an entry its value, or releases the value if it is not needed. It must not wait:
// when lost blocks are computed again, the task that is loading them is waiting for this one.
func (it *entry) offer(value releaser) {
	if it.loading.TryLock() {
		defer it.loading.Unlock()
		if it.value == nil {
			it.value = value
			return
		}
	}
	value.Release()
}

// fill returns an entry's value, which one task loads while any others wait.
func fill[T releaser](it *entry, load func() (T, error)) (T, error) {
	it.loading.Lock()
	defer it.loading.Unlock()
	if value, ok := it.value.(T); ok {
		return value, nil
	}
	value, err := load()
	if err == nil {
		it.value = value
	}
	return value, err
}
