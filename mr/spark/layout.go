package spark

import (
	"context"

	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/mr/internal/wire"
)

// subtreesPerTask evens out the tasks when their number is not a power of two.
const subtreesPerTask = 8

// layout divides partitions among tasks: one wave of them, so that a stage's overhead and
// its partial results follow the cluster's size and not the data's. Datasets with as many
// partitions may be read together, so they keep one layout though executors come and go.
func (e *Engine) layout(ctx context.Context, partitions int) ([]engine.Range, error) {
	known, ok := e.layouts.Load(partitions)
	if !ok {
		tasks := e.tasks
		if tasks <= 0 {
			described, err := e.app.ask(ctx, wire.Describe, nil)
			if err != nil {
				return nil, err
			}
			tasks = int(described[0])
		}
		known, _ = e.layouts.LoadOrStore(partitions, divide(partitions, tasks))
	}
	return known.([]engine.Range), nil
}

// divide gives each task a run of whole subtrees.
func divide(partitions, tasks int) []engine.Range {
	ranges := make([]engine.Range, max(1, min(tasks, partitions)))
	subtrees := engine.Range{End: partitions}.Subtrees(len(ranges) * subtreesPerTask)
	for i := range ranges {
		first, last := i*len(subtrees)/len(ranges), (i+1)*len(subtrees)/len(ranges)-1
		ranges[i] = engine.Range{Start: subtrees[first].Start, End: subtrees[last].End}
	}
	return ranges
}
