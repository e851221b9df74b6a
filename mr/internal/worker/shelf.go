package worker

import (
	"slices"
	"sync"

	"github.com/quarry/quarry/mr/engine"
)

// A shelf holds copies of what the host would otherwise send again. Anything on it can
// be fetched anew, so losing it costs only time.
type shelf struct {
	mu    sync.Mutex
	items map[label]*item
}

// A label names a broadcast, or some partitions of a dataset.
type label struct {
	id     engine.ID
	covers engine.Range
}

type releaser interface{ Release() }

type item struct {
	users int // guarded by the shelf

	loading sync.Mutex
	value   releaser
}

// borrow returns an item, which is empty if it is new, and which stays until it is given back.
func (s *shelf) borrow(l label) *item {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.items == nil {
		s.items = map[label]*item{}
	}
	if s.items[l] == nil {
		s.items[l] = &item{}
	}
	s.items[l].users++
	return s.items[l]
}

func (s *shelf) giveBack(items []*item) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, it := range items {
		it.users--
	}
}

// keepOnly frees the idle items that the driver has released.
func (s *shelf) keepOnly(ids []int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for l, it := range s.items {
		if it.users > 0 || slices.Contains(ids, int64(l.id)) {
			continue
		}
		if delete(s.items, l); it.value != nil {
			it.value.Release()
		}
	}
}

// offer gives an item its value, or releases the value if it is not needed. It must not wait:
// when lost blocks are computed again, the task that is loading them is waiting for this one.
func (it *item) offer(value releaser) {
	if it.loading.TryLock() {
		defer it.loading.Unlock()
		if it.value == nil {
			it.value = value
			return
		}
	}
	value.Release()
}

// fill returns an item's value, which one task loads while any others wait.
func fill[T releaser](it *item, load func() (T, error)) (T, error) {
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
