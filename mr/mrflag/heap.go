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
	ballastBytes = 16 << 20
	// garbagePercent is below Go's 100 because the heap is mostly free of pointers, and so is quick to collect.
	garbagePercent = 50
)

var heapGrown sync.Once

func growHeap(budget int64) {
	percent := debug.SetGCPercent(-1) // Neither allocation is worth a collection of its own.
	ballast = make([]byte, ballastBytes)
	prepareHeap(budget)
	if os.Getenv("GOGC") == "" && percent == 100 {
		percent = garbagePercent
	}
	debug.SetGCPercent(percent)
}

// fitCollector fits Go's collector to an engine's budget.
func fitCollector(budget int64) {
	heapGrown.Do(func() { growHeap(budget) })
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(budget/4*3, 128<<20) + int64(len(ballast)))
	}
}
