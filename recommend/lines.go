package recommend

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/adjacency"
	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// The two sides of the matrix, which are also the dictionary's domains.
const (
	userSide = iota
	itemSide
)

// lines holds some consecutive users with their items, or items with their users, in rising order.
type lines struct {
	First  int
	Ends   []int
	Others []uint32
	Values []float64
}

// Records implements mr.Batch.
func (l *lines) Records() int { return len(l.Others) }

func (l *lines) at(i int) (others []uint32, values []float64) {
	start := 0
	if i > 0 {
		start = l.Ends[i-1]
	}
	return l.Others[start:l.Ends[i]], l.Values[start:l.Ends[i]]
}

// pairs is a table's rows in ids, with the names of each side.
type pairs struct {
	ids            *dictionary.Dictionary
	names          [2][]string
	valued, rating bool
}

// readPairs returns pairs whose ids are to be released.
func readPairs(ctx context.Context, data table.Data, ratings bool) (*pairs, error) {
	if len(data.Text) != 2 || data.Sparse || data.Width > 1 || ratings && data.Width == 0 {
		return nil, fmt.Errorf("the rows need a user and an item as text, and one number if they have strengths or ratings; they have %d and %d",
			len(data.Text), data.Width)
	}
	data = data.Complete()
	if data.Width > 0 {
		data.Blocks = checkJob.Apply(data.Blocks, ratings)
	}
	ids, err := dictionary.Encode(ctx, data, []int{userSide, itemSide})
	if err != nil {
		return nil, err
	}
	p := &pairs{ids: ids, valued: data.Width > 0, rating: ratings}
	if ids.Rows == 0 {
		err = ErrEmpty
	}
	for side := 0; side < len(p.names) && err == nil; side++ {
		err = adjacency.Each(ctx, ids.Words[side], func(words dictionary.Words) {
			for i := range words.Len() {
				p.names[side] = append(p.names[side], strings.Clone(words.At(i)))
			}
		})
	}
	if err != nil {
		ids.Release()
		return nil, err
	}
	return p, nil
}

// maxValue keeps sums of squares finite.
const maxValue = 1e100

var checkJob = mr.Define("recommend.check", func(ratings bool, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.MapBlocks(blocks, func(_ *mr.Task, blocks []table.Block, out *mr.Out[table.Block]) error {
		for _, block := range blocks {
			for i, value := range block.Numbers {
				if !(math.Abs(value) <= maxValue) {
					return fmt.Errorf("row %d: %g is not a number within ±%g", block.Row(i), value, maxValue)
				}
				if value < 0 && !ratings {
					return fmt.Errorf("row %d: the strength %g is negative", block.Row(i), value)
				}
			}
		}
		out.EmitBlock(blocks)
		return nil
	})
})

// lineBytes sets the size of a partition: a range of 2,048 lines at most.
const lineBytes = 2048

// group returns the lines of one side. A repeated pair has the sum of its strengths, or the mean of its ratings.
func (p *pairs) group(ctx context.Context, side int) (none mr.Cached[lines], err error) {
	layout, err := adjacency.Plan(ctx, p.ids.Blocks, adjacency.Shape{
		Sources: p.ids.Sizes[userSide], Targets: p.ids.Sizes[itemSide], Links: p.ids.Rows,
		Reversed: side == userSide, Weighted: p.valued, SumBytes: lineBytes,
	})
	if err != nil {
		return none, err
	}
	links, err := layout.Build(ctx, p.ids.Blocks)
	if err != nil {
		return none, err
	}
	defer links.Release()
	tiles := links.Tiles.Dataset
	if p.rating && links.Links() < p.ids.Rows {
		repeats, err := layout.Build(ctx, withoutNumbersJob.Apply(p.ids.Blocks, mr.None{}))
		if err != nil {
			return none, err
		}
		defer repeats.Release()
		tiles = divideJob.Apply(tiles, repeats.Tiles.Dataset, mr.None{})
	}
	firsts, err := firstTargetsJob.Apply(links.Tiles.Dataset, mr.None{}).Collect(ctx)
	if err != nil {
		return none, err
	}
	return groupJob.Apply(tiles, grouping{append(slices.Compact(firsts), p.ids.Sizes[side]), !p.rating}).Cache(ctx)
}

var withoutNumbersJob = mr.Define("recommend.repeats", func(_ mr.None, blocks mr.Flow[dictionary.Block]) mr.Flow[dictionary.Block] {
	return mr.FlatMap(blocks, func(block dictionary.Block, out *mr.Out[dictionary.Block]) {
		out.Emit(dictionary.Block{Len: block.Len, IDs: block.IDs})
	})
})

var divideJob = mr.Define2("recommend.means", func(_ mr.None, sums, counts mr.Flow[adjacency.Tile]) mr.Flow[adjacency.Tile] {
	return mr.Zip(sums, counts, func(_ *mr.Task, sums, counts mr.In[adjacency.Tile], out *mr.Out[adjacency.Tile]) error {
		var weights []float64
		for tile := range counts.Records() {
			weights = append(weights, tile.Weights...)
		}
		for tile := range sums.Records() {
			for i, sum := range tile.Weights {
				weights[i] = sum / weights[i]
			}
			tile.Weights, weights = weights[:len(tile.Cells)], weights[len(tile.Cells):]
			out.Emit(tile)
		}
		return nil
	})
})

var firstTargetsJob = mr.Define("recommend.ranges", func(_ mr.None, tiles mr.Flow[adjacency.Tile]) mr.Flow[int] {
	return mr.Map(tiles, func(tile adjacency.Tile) int { return tile.FirstTarget })
})

type grouping struct {
	// Bounds holds the first line of each target range, and then the number of lines.
	Bounds    []int
	DropZeros bool
}

// groupJob brings each target range's tiles together, and sorts their links by target.
var groupJob = mr.Define("recommend.group", func(g grouping, tiles mr.Flow[adjacency.Tile]) mr.Flow[lines] {
	ranges := mr.Partition(tiles, len(g.Bounds)-1, func(tile *adjacency.Tile) int {
		i, _ := slices.BinarySearch(g.Bounds, tile.FirstTarget)
		return i
	})
	return mr.MapPartitions(ranges, func(t *mr.Task, in mr.In[adjacency.Tile], out *mr.Out[lines]) error {
		first, end := g.Bounds[t.Partition()], g.Bounds[t.Partition()+1]
		others, values := make([][]uint32, end-first), make([][]float64, end-first)
		for tile := range in.Records() {
			for i, cell := range tile.Cells {
				value := 1.0
				if len(tile.Weights) > 0 {
					value = tile.Weights[i]
				}
				if value != 0 || !g.DropZeros {
					line := tile.Packing.Target(cell)
					others[line] = append(others[line], uint32(tile.FirstSource+tile.Packing.Source(cell)))
					values[line] = append(values[line], value)
				}
			}
		}
		l := lines{First: first, Others: slices.Concat(others...), Values: slices.Concat(values...)}
		links := 0
		for _, line := range others {
			links += len(line)
			l.Ends = append(l.Ends, links)
		}
		out.Emit(l)
		return nil
	})
})

// selectLinks keeps the links for which keep is true, with the ids that it gives their other ends.
func selectLinks(in mr.Flow[lines], keep func(line int, other uint32) (uint32, bool)) mr.Flow[lines] {
	return mr.MapPartitions(in, func(_ *mr.Task, in mr.In[lines], out *mr.Out[lines]) error {
		for l := range in.Records() {
			kept := lines{First: l.First}
			for i := range l.Ends {
				others, values := l.at(i)
				for j, other := range others {
					if id, ok := keep(l.First+i, other); ok {
						kept.Others = append(kept.Others, id)
						kept.Values = append(kept.Values, values[j])
					}
				}
				kept.Ends = append(kept.Ends, len(kept.Others))
			}
			out.Emit(kept)
		}
		return nil
	})
}

// A split holds out a share of the pairs by their hash, so that both sides agree on them.
type split struct {
	Share float64
	Seed  uint64
	Side  int
	Held  bool // which part is wanted
}

var splitJob = mr.Define("recommend.split", func(s split, in mr.Flow[lines]) mr.Flow[lines] {
	return selectLinks(in, func(line int, other uint32) (uint32, bool) {
		pair := uint64(line)<<32 | uint64(other)
		if s.Side == itemSide {
			pair = uint64(other)<<32 | uint64(line)
		}
		return other, (uniform(s.Seed, pair) < s.Share) == s.Held
	})
})

// uniform returns a number from 0 up to 1 that depends only on its arguments.
func uniform(seed, key uint64) float64 {
	return float64(hashing.Mix(hashing.Mix(seed+0x9e3779b97f4a7c15)^key)>>11) / (1 << 53)
}

// A matrix holds its links twice: by user and by item.
type matrix [2]mr.Cached[lines]

func newMatrix(side func(int) (mr.Cached[lines], error)) (m matrix, err error) {
	if m[userSide], err = side(userSide); err != nil {
		return m, err
	}
	if m[itemSide], err = side(itemSide); err != nil {
		m[userSide].Release()
	}
	return m, err
}

// without returns a new matrix without a share of the pairs, and those pairs, which last as long as m.
func (m matrix) without(ctx context.Context, share float64, seed uint64) (matrix, heldOut, error) {
	rest, err := newMatrix(func(side int) (mr.Cached[lines], error) {
		return splitJob.Apply(m[side].Dataset, split{share, seed, side, false}).Cache(ctx)
	})
	return rest, heldOut{users: splitJob.Apply(m[userSide].Dataset, split{share, seed, userSide, true})}, err
}

func (m matrix) release() {
	m[userSide].Release()
	m[itemSide].Release()
}

// eachLine passes every line to f in order, in the driver.
func eachLine(ctx context.Context, in mr.Dataset[lines], f func(line int, others []uint32, values []float64)) error {
	return adjacency.Each(ctx, in, func(l lines) {
		for i := range l.Ends {
			others, values := l.at(i)
			f(l.First+i, others, values)
		}
	})
}
