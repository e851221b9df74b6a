package kernel

import "sync"

// A Pool holds slices that are done with, since fresh memory costs more than most work on it. The zero value is ready.
type Pool[T any] struct{ slices sync.Pool }

// Get returns n values, which may be stale.
func (p *Pool[T]) Get(n int) []T {
	if buffer, ok := p.slices.Get().(*[]T); ok {
		return Resize(buffer, n)
	}
	return Resize(new([]T), n)
}

// Put gives up a slice, with all of its capacity.
func (p *Pool[T]) Put(values []T) {
	if cap(values) > 0 {
		p.slices.Put(&values)
	}
}

// merged holds sums that have been merged. They are still in a cache when the next partition needs room.
var merged Pool[float64]

// Spare returns n zeros, in room that was recycled if there is any.
func Spare(n int) []float64 {
	zeros := merged.Get(n)
	clear(zeros)
	return zeros
}

// Recycle gives up a slice for [Spare] to use again.
func Recycle(values []float64) { merged.Put(values) }

var (
	panels64 Pool[float64]
	panels32 Pool[float32]
)

// panels returns the pool of room for the packed parts of a product.
func panels[T Float]() *Pool[T] {
	if p, ok := any(&panels64).(*Pool[T]); ok {
		return p
	}
	return any(&panels32).(*Pool[T])
}
