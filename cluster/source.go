package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/quarry/quarry/cluster/internal/geometry"
	"github.com/quarry/quarry/cluster/internal/sampling"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/table/column"
)

// DenseWidth is the most columns with which [KMeans] and [Canopy] hold a sparse table as a dense one.
const DenseWidth = 256

// A source is a table's rows, cached, in the space in which they are clustered.
type source struct {
	// The table's blocks are the cached ones with the scaling applied.
	sampling.Table
	session *mr.Session
	cached  mr.Cached[table.Block]
	rows    int64
	columns moments.Names
	schema  column.Schema
	// means holds each dense column's, before scaling.
	means   []float64
	scaling moments.Scaling
	// deviation is each column's after scaling, if the rows are dense.
	deviation []float64
	// magnitude is the greatest deviation, or the greatest absolute value in sparse rows that are not scaled.
	magnitude float64
	// largestColumn is the column that has it.
	largestColumn int
	// standardised is set if each column was scaled by its own deviation.
	standardised bool
}

var (
	errTooLarge = errors.New("the values are too large: their squared distances overflow; scale the columns, " + moments.ScaleOption)
	errTooSmall = errors.New("the values are too small: their squared distances underflow; scale the columns, " + moments.ScaleOption)
)

// load caches the rows, as sparse ones only if keepSparse allows. The caller releases them.
func load(ctx context.Context, data table.Data, scale, keepSparse bool) (*source, error) {
	data = data.Complete()
	if data.Width == 0 {
		return nil, errors.New("there is no numeric column to cluster by")
	}
	shape := geometry.Shape{Width: data.Width, IsSparse: data.Sparse && keepSparse && data.Width > DenseWidth}
	cached, err := repack.Apply(data.Blocks, reshaping{geometry.ShapeOf(data), shape}).Cache(ctx)
	if err != nil {
		return nil, err
	}
	s := &source{
		Table:   sampling.Table{Shape: shape, Blocks: cached.Dataset},
		session: data.Session(),
		cached:  cached,
		columns: data.Numbers,
		schema:  data.Schema,
	}
	for _, size := range cached.Sizes {
		s.RowsBefore = append(s.RowsBefore, s.rows)
		s.rows += size
	}
	if err := s.measureColumns(ctx, scale); err != nil {
		s.release()
		return nil, err
	}
	return s, nil
}

func (s *source) release() { s.cached.Release() }

// checkFits refuses k centres and a sample that are more than the rows or the memory allow.
func (s *source) checkFits(k, sampled int) error {
	if int64(k) > s.rows {
		return fmt.Errorf("cannot make %d clusters of %s", k, english.Plural(int(s.rows), "row", ""))
	}
	if s.IsSparse {
		return nil
	}
	return s.session.Fit(fmt.Sprintf("%d centres of %d columns", k, s.Width), 8*float64(s.Width)*(8*float64(k)+3*float64(sampled)))
}

// givenCentres checks centres that the caller chose, and scales them as the rows are.
func (s *source) givenCentres(rows [][]float64) (geometry.Points, error) {
	centres := geometry.Points{Shape: s.Shape}
	for i, row := range rows {
		if len(row) != s.Width {
			return centres, fmt.Errorf("starting centre %d has %d values, not %d", i+1, len(row), s.Width)
		}
		if j := slices.IndexFunc(row, func(x float64) bool { return !number.IsFinite(x) }); j >= 0 {
			return centres, fmt.Errorf("starting centre %d, column %q: the value is missing or infinite", i+1, s.columns.Of(j))
		}
		centres.AppendDense(s.scaling.Apply(new([]float64), row))
	}
	return centres, nil
}

// unscaled returns dense centres as rows in the input's units.
func unscaled(scaling moments.Scaling, centres []float64, width int) [][]float64 {
	return slices.Collect(slices.Chunk(scaling.Undo(centres), width))
}

type reshaping struct{ from, to geometry.Shape }

type repackScratch struct{ pending, densified []float64 }

// repack cuts dense rows into blocks of the size that suits the kernels, and numbers each partition's rows from 0.
var repack = mr.Define("cluster.load", func(p reshaping, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
	width := p.to.Width
	fullBlock := geometry.BlockRows(width) * width
	return mr.MapPartitions(blocks, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[table.Block]) error {
		var emitted int64
		emit := func(b table.Block) {
			if b.Len > 0 {
				b.First = emitted
				emitted += int64(b.Len)
				out.Emit(b)
			}
		}
		if p.to.IsSparse {
			for b := range in.Records() {
				emit(table.Block{Len: b.Len, Sparse: b.Sparse})
			}
			return nil
		}
		scratch := mr.Scratch[repackScratch](t)
		pending := kernel.Resize(&scratch.pending, fullBlock)[:0]
		for b := range in.Records() {
			rows := geometry.FromBlock(&b, p.from)
			for values := range rows.DenseRows(width, &scratch.densified) {
				for len(values) > 0 {
					n := min(len(values), fullBlock-len(pending))
					pending = append(pending, values[:n]...)
					values = values[n:]
					if len(pending) == fullBlock {
						emit(table.Block{Len: fullBlock / width, Numbers: pending})
						pending = pending[:0]
					}
				}
			}
		}
		emit(table.Block{Len: len(pending) / width, Numbers: pending})
		return nil
	})
})
