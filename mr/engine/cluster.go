package engine

import "context"

// A Cluster is an engine whose tasks run apart from the driver, so that what they send it crosses a network.
type Cluster interface {
	// Tasks returns how many tasks run a stage of so many partitions.
	Tasks(ctx context.Context, partitions int) (int, error)
}
