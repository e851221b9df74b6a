package spark

import "context"

// Tasks implements engine.Cluster.
func (e *Engine) Tasks(ctx context.Context, partitions int) (int, error) {
	tasks, err := e.layout(ctx, partitions)
	return len(tasks), err
}
