package mrflag

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// hugeHeapBytes is how much of the heap lies in huge pages: all of it in a short run, where faults count most.
const hugeHeapBytes = 96 << 20

// prepareHeap marks a stretch of untouched heap for huge pages and frees it for the allocator
// to use again. Touching it is then several times cheaper, and what is not used costs nothing.
func prepareHeap() {
	_ = unix.Madvise(make([]byte, hugeHeapBytes), unix.MADV_HUGEPAGE)
	runtime.GC()
}
