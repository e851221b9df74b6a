package report

import (
	"fmt"
	"os"
	"runtime/metrics"
	"time"
)

// A MemoryTrace samples this process's memory, less often as the run goes on.
type MemoryTrace struct {
	stop   chan struct{}
	points chan []Point
}

// TraceMemory starts sampling.
func TraceMemory() *MemoryTrace {
	t := &MemoryTrace{make(chan struct{}), make(chan []Point, 1)}
	go func() {
		defer close(t.points)
		var points []Point
		start := time.Now()
		sample := func() { points = append(points, Point{time.Since(start).Seconds(), residentBytes() / 1e6}) }
		for {
			sample()
			select {
			case <-t.stop:
				sample()
				t.points <- points
				return
			case <-time.After(5*time.Millisecond + time.Since(start)/100):
			}
		}
	}()
	return t
}

// Stop ends the sampling and returns the samples. Later calls, and a nil trace, give none.
func (t *MemoryTrace) Stop() []Point {
	if t == nil {
		return nil
	}
	select {
	case t.stop <- struct{}{}:
		return <-t.points
	case points := <-t.points:
		return points
	}
}

// residentBytes returns the resident set size on Linux. Elsewhere it returns what
// Go's runtime has mapped, which leaves out the engine's store.
func residentBytes() float64 {
	var size, resident float64
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		if _, err := fmt.Sscan(string(statm), &size, &resident); err == nil {
			return resident * float64(os.Getpagesize())
		}
	}
	held := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(held)
	return float64(held[0].Value.Uint64())
}
