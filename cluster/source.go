package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// DenseWidth is the most columns with which [KMeans] and [Canopy] hold a sparse table as a dense one.
const DenseWidth = 256

// A source is a table's rows, cached, in the space in which they are clustered.
type source struct {
	shape
	session *mr.Session
	cached  mr.Cached[table.Block]
	// blocks is cached with the scaling applied. A block's First counts from 0 in its partition.
	blocks mr.Dataset[table.Block]
	// starts holds the number of rows before each partition.
	starts  []int64
	n       int64
	columns moments.Names
	scaling moments.Scaling
	// deviation is each column's after scaling, if the rows are dense.
	deviation []float64
	// size is the greatest deviation, or the greatest magnitude in sparse rows that are not scaled.
	size float64
	// widest is the column that has it.
	widest int
}

var (
	errTooLarge = errors.New("the values are too large: their squared distances overflow; scale the columns, with --scale")
	errTooSmall = errors.New("the values are too small: their squared distances underflow; scale the columns, with --scale")
)

// load caches the rows, as sparse ones only if keepSparse allows. The caller releases them.
func load(ctx context.Context, data table.Data, scale, keepSparse bool) (*source, error) {
	if data.Width == 0 {
		return nil, errors.New("there is no numeric column to cluster by")
	}
	s := &source{shape: shape{data.Width, data.Sparse && keepSparse && data.Width > DenseWidth}, session: data.Session(), columns: data.Numbers}
	var err error
	if s.cached, err = repack.Apply(data.Blocks, repacking{shape{data.Width, data.Sparse}, s.shape}).Cache(ctx); err != nil {
		return nil, err
	}
	s.blocks = s.cached.Dataset
	for _, size := range s.cached.Sizes {
		s.starts, s.n = append(s.starts, s.n), s.n+size
	}
	if err := s.measureColumns(ctx, scale); err != nil {
		s.release()
		return nil, err
	}
	return s, nil
}

func (s *source) release() { s.cached.Release() }

// given returns centres that the caller chose, in the space of the rows.
func (s *source) given(rows [][]float64) (points, error) {
	centres := points{shape: s.shape}
	for i, row := range rows {
		if len(row) != s.d {
			return centres, fmt.Errorf("starting centre %d has %d values, not %d", i+1, len(row), s.d)
		}
		if j := slices.IndexFunc(row, func(x float64) bool { return !number.IsFinite(x) }); j >= 0 {
			return centres, fmt.Errorf("starting centre %d, column %q: the value is missing or infinite", i+1, s.columns.Of(j))
		}
		row, centres.n = s.scaling.Apply(new([]float64), row), centres.n+1
		if !s.isSparse {
			centres.dense = append(centres.dense, row...)
			continue
		}
		cells := &centres.sparse
		for j, x := range row {
			if x != 0 {
				cells.Columns, cells.Values = append(cells.Columns, uint32(j)), append(cells.Values, x)
			}
		}
		cells.Ends = append(cells.Ends, uint32(len(cells.Values)))
	}
	return centres, nil
}

// inUnits returns dense centres as rows in the input's units.
func inUnits(scaling moments.Scaling, centres []float64, d int) [][]float64 {
	return slices.Collect(slices.Chunk(scaling.Undo(centres), d))
}

type repacking struct{ from, to shape }

// blockRows is how many dense rows fill the kernels' tiles and fit the second-level cache.
func blockRows(d int) int {
	const tile, values = 64, 32 << 10
	rows := (values/d + tile - 1) / tile * tile
	if rows >= 16*tile {
		rows -= tile // A block of just over a power of two would waste the end of each of the store's slabs.
	}
	return max(1, min(rows, 16*values/d))
}

var repack = mr.Define("cluster.load", func(p repacking, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
	full := blockRows(p.to.d) * p.to.d
	return mr.MapPartitions(blocks, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[table.Block]) error {
		s := mr.Scratch[struct{ held, spread []float64 }](t)
		var first int64
		emit := func(b table.Block) {
			if b.First, first = first, first+int64(b.Len); b.Len > 0 {
				out.Emit(b)
			}
		}
		var held []float64
		if !p.to.isSparse { // One sparse row, made dense, can be larger than memory.
			held = kernel.Resize(&s.held, full)[:0]
		}
		for b := range in.Records() {
			if p.to.isSparse {
				emit(table.Block{Len: b.Len, Sparse: b.Sparse})
				continue
			}
			for rows := range denseRows(p.from.of(&b), p.to.d, &s.spread) {
				for len(rows) > 0 {
					n := min(len(rows), full-len(held))
					if held, rows = append(held, rows[:n]...), rows[n:]; len(held) == full {
						emit(table.Block{Len: full / p.to.d, Numbers: held})
						held = held[:0]
					}
				}
			}
		}
		emit(table.Block{Len: len(held) / p.to.d, Numbers: held})
		return nil
	})
})
