package adjacency

import (
	"context"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr"
)

// A Run is the values of consecutive ids, the same number for each.
type Run[T any] struct {
	First  int
	Values []T
}

// A Product generalises the product of a matrix and a vector: each link adds something of
// its source to the sum of its target, for any meaning of adding whose zero is T's.
type Product[T any] struct {
	// Width is the number of values in a target's sum.
	Width int
	// Add adds a tile's links to the sums of its targets.
	Add func(t *mr.Task, sums []T, tile *Tile)
	// Merge adds later sums of the same targets.
	Merge func(sums, later []T)
}

// Multiply gives the sums of all targets in order, a stripe at a time.
func Multiply[T any](l Layout, tiles mr.Flow[Tile], product Product[T]) mr.Flow[Run[T]] {
	partial := partialSums(l, tiles, product)
	if len(l.stripeOf) == l.stripes() {
		return partial
	}
	byStripe := mr.Partition(partial, l.stripes(), func(r *Run[T]) int { return r.First >> l.shift })
	return mr.MapPartitions(byStripe, func(t *mr.Task, in mr.In[Run[T]], out *mr.Out[Run[T]]) error {
		first, n := l.targetsOf(int32(t.Partition()))
		sums := zeros[T](t, n*product.Width)
		for run := range in.Records() {
			product.Merge(sums, run.Values)
		}
		out.Emit(Run[T]{first, sums})
		return nil
	})
}

// partialSums gives the sums of each partition.
func partialSums[T any](l Layout, tiles mr.Flow[Tile], product Product[T]) mr.Flow[Run[T]] {
	return mr.MapPartitions(tiles, func(t *mr.Task, in mr.In[Tile], out *mr.Out[Run[T]]) error {
		first, n := l.targetsOf(l.stripeOf[t.Partition()])
		sums := zeros[T](t, n*product.Width)
		for block := range in.Blocks() {
			for i := range block {
				product.Add(t, sums, &block[i])
			}
		}
		out.Emit(Run[T]{first, sums})
		return nil
	})
}

func zeros[T any](t *mr.Task, n int) []T {
	buffer := mr.Scratch[[]T](t)
	*buffer = codec.Resized((*buffer)[:0], n)
	clear(*buffer)
	return *buffer
}

// Add is the Merge of ordinary sums.
func Add[T uint32 | int64 | float32 | float64](sums, later []T) {
	for i, value := range later {
		sums[i] += value
	}
}

// A Step multiplies the driver's vector, which has the same number of values for each source,
// and returns the sums to the driver. It takes one stage and no shuffle.
type Step[T any] struct {
	job   mr.Job[stepping[T], Tile, Run[T]]
	merge func(sums, later []T)
}

type stepping[T any] struct {
	layout Layout
	vector mr.Shared[T]
	width  int
}

// DefineStep registers a step. Add is given the vector from the tile's first source on.
func DefineStep[T any](name string, add func(sums, vector []T, width int, tile *Tile), merge func(sums, later []T)) Step[T] {
	return Step[T]{merge: merge, job: mr.Define(name, func(p stepping[T], tiles mr.Flow[Tile]) mr.Flow[Run[T]] {
		return partialSums(p.layout, tiles, Product[T]{Width: p.width, Add: func(t *mr.Task, sums []T, tile *Tile) {
			vector := p.vector.Get(t)[tile.FirstSource*p.width:]
			if p.layout.widened {
				first, last := tile.Split.Source(tile.Cells[0]), tile.Split.Source(tile.Cells[len(tile.Cells)-1])
				warm(codec.Bytes(vector[first*p.width:last*p.width]), len(tile.Cells))
			}
			add(sums, vector, p.width, tile)
		}})
	})}
}

// warm loads values into the cache, if they are few and will be read often enough. The processor
// streams them in several times as fast when no line is skipped.
//
//go:noinline
func warm(values []byte, reads int) (unused byte) {
	const mostLines = 1 << 10
	for i := 0; i < len(values) && len(values) <= min(reads, mostLines)*cacheLine; i += cacheLine {
		unused |= values[i]
	}
	return unused
}

// Apply passes the sums of all targets, in order and on loan, to each, which may change the vector.
func (s Step[T]) Apply(ctx context.Context, m Matrix, vector []T, each func(Run[T])) error {
	session, stripes := m.Tiles.Session(), m.Layout.stripeOf
	shared, err := mr.BroadcastSlice(ctx, session, vector)
	if err != nil {
		return err
	}
	defer shared.Release(session)
	var earlier []T // the sums so far of a stripe that has several partitions
	return Each(ctx, s.job.Apply(m.Tiles.Dataset, stepping[T]{m.Layout, shared, len(vector) / m.Layout.shape.Sources}), func(run Run[T]) {
		if earlier != nil {
			s.merge(earlier, run.Values)
			run.Values = earlier
		}
		if len(stripes) == 1 || stripes[1] != stripes[0] {
			each(run)
			earlier = nil
		} else if earlier == nil {
			earlier = slices.Clone(run.Values)
		}
		stripes = stripes[1:]
	})
}

// Each passes a dataset's records to f, in order and on loan.
func Each[T any](ctx context.Context, records mr.Dataset[T], f func(T)) error {
	return records.Each(ctx, func(block []T) error {
		for _, record := range block {
			f(record)
		}
		return nil
	})
}

// TargetTotals gives the number of links into each target.
func (m Matrix) TargetTotals() mr.Dataset[Run[float64]] {
	return targetTotalsJob.Apply(m.Tiles.Dataset, m.Layout)
}

var targetTotalsJob = mr.Define("adjacency.targets", func(l Layout, tiles mr.Flow[Tile]) mr.Flow[Run[float64]] {
	return Multiply(l, tiles, Product[float64]{Width: 1, Merge: Add[float64], Add: func(_ *mr.Task, sums []float64, tile *Tile) {
		split := tile.Split
		for _, cell := range tile.Cells {
			sums[split.Target(cell)]++
		}
	}})
})

// SourceTotals gives the weight of the links out of each source, or their number if they have none.
func (m Matrix) SourceTotals() mr.Dataset[Run[float64]] {
	return sourceTotalsJob.Apply(m.Tiles.Dataset, m.Layout.shape.Sources)
}

var sourceTotalsJob = mr.Define("adjacency.sources", func(sources int, tiles mr.Flow[Tile]) mr.Flow[Run[float64]] {
	bySource := mr.Partition(tiles, (sources+side-1)/side, func(tile *Tile) int { return tile.FirstSource / side })
	return mr.MapPartitions(bySource, func(t *mr.Task, in mr.In[Tile], out *mr.Out[Run[float64]]) error {
		first := t.Partition() * side
		sums := zeros[float64](t, min(side, sources-first))
		for tile := range in.Records() {
			totals, split := sums[tile.FirstSource-first:], tile.Split
			for i, weight := range tile.Weights {
				totals[split.Source(tile.Cells[i])] += weight
			}
			for _, cell := range tile.Cells[len(tile.Weights):] {
				totals[split.Source(cell)]++
			}
		}
		out.Emit(Run[float64]{first, sums})
		return nil
	})
})
