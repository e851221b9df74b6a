package kernel

import "sync"

// A Pool reuses slices, since fresh memory costs more than most work on it. The zero value is ready.
type Pool[T any] struct{ slices sync.Pool }

// Get returns n values, which may be stale.
func (p *Pool[T]) Get(n int) []T {
	if buffer, ok := p.slices.Get().(*[]T); ok {
		return Resize(buffer, n)
	}
	return Resize(new([]T), n)
}

// Put returns a slice to the pool. No part of its capacity may be used afterwards.
func (p *Pool[T]) Put(values []T) {
	if cap(values) > 0 {
		p.slices.Put(&values)
	}
}

// partialSums holds the slices of partial sums that have been partialSums. They are still in the
// CPU cache when the next partition starts its own sums.
var partialSums Pool[float64]

// PooledZeros returns n zeros, in a slice from the pool if it has one.
func PooledZeros(n int) []float64 {
	zeros := partialSums.Get(n)
	clear(zeros)
	return zeros
}

// ReturnToPool releases a slice for [PooledZeros] to use again.
func ReturnToPool(values []float64) { partialSums.Put(values) }

var (
	panels64 Pool[float64]
	panels32 Pool[float32]
)

// panels returns the pool of buffers for the packed panels of a product.
func panels[T Float]() *Pool[T] {
	if p, ok := any(&panels64).(*Pool[T]); ok {
		return p
	}
	return any(&panels32).(*Pool[T])
}
