// Package adjacency keeps a sparse matrix of links partitioned and cached, and multiplies
// vectors by it. Repeating that product is most of PageRank, hop counting and co-clustering.
//
// The targets are cut into stripes whose sums fit a processor's cache. A partition holds
// the links into one stripe, in order of source, so a product reads its vector forwards
// and has no branch to mispredict. A stripe with many links, such as a hub's, takes
// several partitions.
package adjacency

import (
	"context"

	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/mr"
)

// A Shape describes the links that a matrix is built from.
type Shape struct {
	// Sources and Targets are the numbers of ids at each end, and Links the number of rows.
	Sources, Targets int
	Links            int64
	// Reversed turns each link round, and Symmetric takes it both ways. A loop is taken once.
	Reversed, Symmetric bool
	// Weighted gives each link the sum of its rows' numbers, or the count of its rows if they have none.
	Weighted bool
	// SumBytes is the size of what a product keeps for each target.
	SumBytes int
}

// A Matrix is the distinct links, held by the engine until they are released.
type Matrix struct {
	Tiles  mr.Cached[Tile]
	Layout Layout
}

// A Cell is a link's place in its tile: a source, and then a target.
type Cell uint32

// A Split says how many bits of a cell are its target.
type Split struct{ bits, mask uint32 }

// Bits returns the number of the target's bits.
func (s Split) Bits() int { return int(s.bits) }

// Source returns a link's source, counted from the tile's first.
func (s Split) Source(c Cell) int { return int(uint32(c) >> (s.bits % 32)) }

// Target returns a link's target, counted from the tile's first.
func (s Split) Target(c Cell) int { return int(uint32(c) & s.mask) }

// side is the most sources that a tile spans. In a widened stripe it spans fewer, which divide these.
const side = 1 << (32 - narrowBits)

// A Tile is some of the links from a range of sources into a stripe.
type Tile struct {
	FirstSource, FirstTarget int
	Split                    Split
	Cells                    []Cell
	// Weights is empty unless the matrix is weighted.
	Weights []float64
}

// Records implements mr.Batch.
func (t *Tile) Records() int { return len(t.Cells) }

// Hub returns a target, and whether nearly all of the tile's links seem to go to it.
func (t *Tile) Hub() (target int, dominant bool) {
	const samples = 8
	target, others := t.Split.Target(t.Cells[len(t.Cells)/2]), 0
	for i := range samples {
		if t.Split.Target(t.Cells[(2*i+1)*len(t.Cells)/(2*samples)]) != target {
			others++
		}
	}
	return target, others <= 1
}

// Build makes the matrix of the rows for which the layout was planned.
func (l Layout) Build(ctx context.Context, rows mr.Dataset[dictionary.Block]) (Matrix, error) {
	tiles, err := buildJob.Apply(rows, l).Cache(ctx)
	return Matrix{tiles, l}, err
}

// Links returns the number of distinct links.
func (m Matrix) Links() int64 { return m.Tiles.Len() }

// Release frees the links.
func (m Matrix) Release() { m.Tiles.Release() }

// eachWay calls f with the ends of a block's links, once for each way that they are taken.
func (s Shape) eachWay(block *dictionary.Block, f func(sources, targets []uint32, mirrored bool)) {
	sources, targets := block.IDs[0], block.IDs[1]
	if s.Reversed {
		sources, targets = targets, sources
	}
	if f(sources, targets, false); s.Symmetric {
		f(targets, sources, true)
	}
}

// Loops returns the number of links from an id to itself.
func (m Matrix) Loops(ctx context.Context) (int64, error) {
	return loopsJob.Apply(m.Tiles.Dataset, 1<<m.Layout.shift).One(ctx)
}

var loopsJob = mr.Define("adjacency.loops", func(stripeTargets int, tiles mr.Flow[Tile]) mr.Flow[int64] {
	return mr.Aggregate(tiles, mr.Aggregator[Tile, int64]{
		Exact: true,
		Add: func(_ *mr.Task, loops *int64, tiles []Tile) {
			for _, tile := range tiles {
				if tile.FirstSource >= tile.FirstTarget+stripeTargets || tile.FirstTarget >= tile.FirstSource+side {
					continue
				}
				for _, cell := range tile.Cells {
					if tile.FirstSource+tile.Split.Source(cell) == tile.FirstTarget+tile.Split.Target(cell) {
						*loops++
					}
				}
			}
		},
		Merge: func(loops, later *int64) { *loops += *later },
	})
})
