package mrflag

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// An eighth of the budget, within these bounds, lies in huge pages: all of the heap in a short run, where faults count most.
const leastHugeHeap, mostHugeHeap = 96 << 20, 384 << 20

// prepareHeap marks a stretch of untouched heap for huge pages and frees it for the allocator
// to use again. Touching it is then several times cheaper, and what is not used costs nothing.
func prepareHeap(budget int64) {
	_ = unix.Madvise(make([]byte, min(max(budget/8, leastHugeHeap), mostHugeHeap)), unix.MADV_HUGEPAGE)
	runtime.GC()
}
