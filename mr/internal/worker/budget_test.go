package worker

import (
	"runtime/debug"
	"testing"

	"github.com/quarry/quarry/mr/engine"
)

func TestTheHeapAndTheStoreShareOneBudget(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	const perTask = 256 << 20
	b := budget{perTask: perTask, store: engine.NewStore(0, t.TempDir()), cache: &cache{}}
	defer b.store.Close()
	check := func(tasks, leastHeap int64) {
		t.Helper()
		heap := debug.SetMemoryLimit(-1)
		if heap < leastHeap || heap+b.store.Available()+programBytes != tasks*perTask {
			t.Errorf("%d tasks have a heap of %d MiB and a store of %d", tasks, heap>>20, b.store.Available()>>20)
		}
	}
	b.allow(1)
	check(1, taskHeap)
	b.allow(2)
	check(2, 2*taskHeap)

	idle, log := b.cache.pin(cacheKey{id: 1}), b.store.NewLog()
	_, err := log.Append(make([]byte, 100<<20), &engine.Buffer{})
	if err != nil || log.Spilled() > 0 {
		t.Fatalf("the block was not kept in memory: %v", err)
	}
	idle.offer(log)
	b.cache.unpin([]*entry{idle})
	b.raise(0, 300<<20)
	check(2, 300<<20)
	if len(b.cache.entries) > 0 {
		t.Error("a cached block kept memory that the heap needs")
	}
}
