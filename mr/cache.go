package mr

import (
	"context"

	"github.com/quarry/quarry/mr/engine"
)

// A Cached dataset has been computed and is kept, in memory while the budget allows,
// until it is released or the session ends.
type Cached[T any] struct {
	Dataset[T]
	id engine.ID
	// Sizes holds the number of records in each partition; see [Batch].
	Sizes []int64
}

// Cache computes the dataset and keeps it, for a loop to read again and again.
func (d Dataset[T]) Cache(ctx context.Context) (cached Cached[T], err error) {
	if d.origin != nil && d.origin.sizes != nil {
		return Cached[T]{Dataset: d, Sizes: d.origin.sizes}, nil // Whoever cached it first releases it.
	}
	e, err := d.session.plan(d.origin)
	if err != nil {
		return cached, err
	}
	err = e.run(ctx, len(e.stages)-1, func(stage *engine.Stage) (engine.Counters, error) {
		id, counters, err := d.session.engine.Cache(ctx, stage)
		if err == nil {
			sizes := make([]int64, stage.Partitions)
			for p := range sizes {
				sizes[p] = counters.Sizes[p]
			}
			cached = newCached[T](d.session, id, sizes)
		}
		return counters, err
	})
	return cached, err
}

func newCached[T any](session *Session, id engine.ID, sizes []int64) Cached[T] {
	return Cached[T]{Dataset[T]{session, &origin{flow: storedNode(id, len(sizes)), sizes: sizes}}, id, sizes}
}

// Len returns the number of records.
func (c Cached[T]) Len() (n int64) {
	for _, size := range c.Sizes {
		n += size
	}
	return n
}

// Release frees the records. The dataset cannot be used afterwards.
func (c Cached[T]) Release() {
	if c.id != 0 {
		c.session.engine.Release(c.id)
	}
}

// Consume returns the dataset for one last run, which releases the records as soon as its
// stages have read them. Later stages of that run can then have their memory.
func (c Cached[T]) Consume() Dataset[T] {
	if c.id == 0 {
		return c.Dataset // They belong to whoever cached them first.
	}
	stored := storedNode(c.id, len(c.Sizes))
	stored.consumed = true
	return Dataset[T]{c.session, &origin{flow: stored}}
}
