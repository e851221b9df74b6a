package cluster

import (
	"iter"
	"slices"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/table"
)

// A shape is how the rows of a table are held.
type shape struct {
	d        int
	isSparse bool
}

// points are some rows or centres. Only the part that suits the shape is used.
type points struct {
	shape
	n      int
	dense  []float64
	sparse table.SparseRows
}

func (s shape) of(b *table.Block) points { return points{s, b.Len, b.Numbers, b.Sparse} }

func densePoints(values []float64, d int) points {
	return points{shape: shape{d: d}, n: len(values) / d, dense: values}
}

// row returns the values that a point holds.
func (p *points) row(i int) []float64 {
	if p.isSparse {
		_, values := p.sparse.Row(i)
		return values
	}
	return p.dense[i*p.d:][:p.d:p.d]
}

func (p *points) isZero(i int) bool {
	return !slices.ContainsFunc(p.row(i), func(x float64) bool { return x != 0 })
}

// part returns n of the points from the first on, which may be copies.
func (p *points) part(first, n int) (some points) {
	if !p.isSparse {
		return densePoints(p.dense[first*p.d:][:n*p.d], p.d)
	}
	for i := range n {
		some.add(p, first+i)
	}
	return some
}

// add appends a copy of another's point i.
func (p *points) add(from *points, i int) {
	if p.shape, p.n = from.shape, p.n+1; !p.isSparse {
		p.dense = append(p.dense, from.row(i)...)
		return
	}
	p.sparse.AppendRow(&from.sparse, i)
}

// subset returns copies of the listed points.
func (p *points) subset(indices ...int) points {
	chosen := points{shape: p.shape}
	for _, i := range indices {
		chosen.add(p, i)
	}
	return chosen
}

func (p *points) values() int { return len(p.dense) + len(p.sparse.Values) }

// A finder holds centres, dense or sparse, ready for use by any number of tasks.
type finder interface {
	// nearest returns each point's first nearest centre and its squared distance, on loan from the room.
	nearest(p *points, r *room) (labels []int32, distances []float64)
	// add adds each point to its nearest centre. Without weights, each is 1.
	add(sums *tally, p *points, weights []float64, r *room)
}

func newFinder(centres points) finder {
	if centres.isSparse {
		return newSparseFinder(centres, false)
	}
	return denseFinder{kernel.NewCentres(centres.dense, centres.d)}
}

// A room is one task's buffers.
type room struct {
	search         kernel.SearchScratch
	labels         []int32
	distances, all []float64
}

type denseFinder struct{ *kernel.Centres }

func (f denseFinder) nearest(p *points, r *room) ([]int32, []float64) {
	return f.Distances(&r.distances, p.dense, &r.search)
}

func (f denseFinder) add(sums *tally, p *points, weights []float64, r *room) {
	const batch = 1024 // Rows are added while finding their centres has left them in a cache.
	sse := 0.0
	for first := 0; first < p.n; first += batch {
		last := min(p.n, first+batch)
		rows := p.dense[first*p.d : last*p.d]
		sse += sums.dense.Add(f.Centres, rows, weights[min(first, len(weights)):min(last, len(weights))], f.Nearest(rows, &r.search))
	}
	sums.sse += sse
}

// denseRows yields the points as rows of d values: all at once, or sparse ones
// a few at a time in the buffer, without their columns from d on.
func denseRows(p points, d int, buffer *[]float64) iter.Seq[[]float64] {
	return func(yield func([]float64) bool) {
		if !p.isSparse {
			yield(p.dense)
			return
		}
		for first := 0; first < p.n; first += blockRows(d) {
			rows := kernel.Resize(buffer, min(blockRows(d), p.n-first)*d)
			if p.sparse.Fill(rows, first, d); !yield(rows) {
				return
			}
		}
	}
}
