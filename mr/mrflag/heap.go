package mrflag

import (
	"os"
	"runtime/debug"
	"sync"
)

// ballast is never touched, so it takes no memory. It keeps the collector from running
// every few megabytes, as it would because the data lies outside the heap.
var ballast []byte

const (
	ballastBytes, frugalBallastBytes = 32 << 20, 16 << 20
	// frugalPercent is how far the heap of a frugal program may grow between collections, where Go's default is 100.
	frugalPercent = 25
)

var heapGrown sync.Once

func growHeap(budget int64, frugal bool) {
	percent := debug.SetGCPercent(-1) // Neither allocation is worth a collection of its own.
	size := min(ballastBytes, max(budget/32, frugalBallastBytes))
	if frugal && os.Getenv("GOGC") == "" {
		size, percent = frugalBallastBytes, frugalPercent
	}
	ballast = make([]byte, size)
	prepareHeap(budget)
	debug.SetGCPercent(percent)
}

// fitCollector fits Go's collector to an engine's budget.
func fitCollector(budget int64, frugal bool) {
	heapGrown.Do(func() { growHeap(budget, frugal) })
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(budget/4*3, 128<<20) + int64(len(ballast)))
	}
}
