package classify

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/metric"
	"github.com/quarry/quarry/mr"
)

// searched holds an answer for every query, and where each partition's queries start.
type searched struct {
	neighbourhoods []Neighbourhood
	firsts         []int
}

const (
	// batchBytes bounds the queries of one pass over the rows, with their answers.
	batchBytes = 16 << 20
	// manyNeighbours is the k past which the rows are counted first, to know what the answers will take.
	manyNeighbours = 1000
)

// searchRows answers the queries. If the distances turn out too large or small to square, it does so again in other units.
func searchRows(ctx context.Context, s space, rows, queries mr.Dataset[learn.Rows], k int, notSelf bool) (searched, error) {
	if k > manyNeighbours {
		all, err := extentJob.Apply(rows, mr.None{}).One(ctx)
		if err != nil {
			return searched{}, err
		}
		k = min(k, max(all.rows, 1))
	}
	found, err := searchBatches(ctx, queryBatch{space: s, k: k, notSelf: notSelf}, rows, queries)
	reach := found.reach()
	if err == nil && s.distance == metric.Euclidean && (reach == 0 || !moments.IsOrdinary(reach)) {
		var among, asked extent
		if among, err = extentJob.Apply(rows, mr.None{}).One(ctx); err == nil {
			asked, err = extentJob.Apply(queries, mr.None{}).One(ctx)
		}
		if among.merge(&asked); err == nil && !moments.IsOrdinary(among.widest) {
			unit := moments.Unit(among.widest)
			factors := slices.Repeat([]float64{unit}, s.width)
			found, err = searchBatches(ctx, queryBatch{space: s, k: k, notSelf: notSelf}, learn.Rescale(rows, factors), learn.Rescale(queries, factors))
			found.each(func(n *Neighbour) { n.Distance /= unit })
			reach = found.reach()
		}
	}
	if err == nil && math.IsInf(reach, 0) {
		err = errors.New("the values are too large: their distances overflow")
	}
	return found, err
}

func (s *searched) each(visit func(*Neighbour)) {
	for _, n := range s.neighbourhoods {
		for i := range n.Nearest {
			visit(&n.Nearest[i])
		}
	}
}

// reach returns the greatest distance to a neighbour.
func (s *searched) reach() (most float64) {
	for _, n := range s.neighbourhoods {
		if len(n.Nearest) > 0 {
			most = max(most, n.Nearest[len(n.Nearest)-1].Distance)
		}
	}
	return most
}

// searchBatches makes a pass over the rows for each batch of queries, which starts as the empty one.
func searchBatches(ctx context.Context, empty queryBatch, rows, queries mr.Dataset[learn.Rows]) (found searched, err error) {
	var batches []queryBatch
	var held, batched float64
	found.firsts = make([]int, queries.Partitions()+1)
	err = prepareQueries.Apply(queries, empty.space).Each(ctx, func(blocks []mr.Pair[int, points]) error {
		for _, block := range blocks {
			for i, row := range block.Value.rows {
				if len(batches) == 0 || batched > batchBytes {
					batches, batched = append(batches, empty), 0
				}
				size := 8*float64(batches[len(batches)-1].add(&block.Value, i)) + 32*float64(empty.k)
				held, batched = held+size, batched+size
				found.neighbourhoods = append(found.neighbourhoods, Neighbourhood{Query: row})
			}
			found.firsts[block.Key+1] += len(block.Value.rows)
		}
		return rows.Session().Fit("the queries and their neighbours", held)
	})
	for p := range queries.Partitions() {
		found.firsts[p+1] += found.firsts[p]
	}
	if err == nil && len(batches) > 2 {
		cached, err := rows.Cache(ctx)
		if err != nil {
			return found, err
		}
		defer cached.Release()
		rows = cached.Dataset
	}
	var room []radix.Item[int]
	for rest := found.neighbourhoods; err == nil && len(batches) > 0; batches = batches[1:] {
		var best []shortlist
		best, err = batches[0].search(ctx, rows)
		for i, list := range best {
			if rest[i].Nearest = list.nearest(empty.k, &room); len(list.rows) == 0 {
				return found, errors.New("there is no other complete row to be a neighbour")
			}
		}
		rest = rest[len(best):]
	}
	found.each(func(n *Neighbour) { n.Distance = empty.finish(n.Distance) })
	return found, err
}

var prepareQueries = mr.Define("knn.queries", func(s space, blocks mr.Flow[learn.Rows]) mr.Flow[mr.Pair[int, points]] {
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []learn.Rows, out *mr.Out[mr.Pair[int, points]]) error {
		for i := range blocks {
			mr.Emit(out, t.Partition(), s.points(&blocks[i], true, mr.Scratch[pointRoom](t)))
		}
		return nil
	})
})

// An extent counts some rows, and holds roughly the widest gap between their values in any column.
type extent struct {
	rows   int
	first  []float64 // the dense part of a row
	widest float64
}

func (e *extent) widen(row []float64) {
	if len(e.first) == 0 {
		e.first = slices.Clone(row)
	}
	for i, x := range row {
		e.widest = max(e.widest, math.Abs(x-e.first[i]))
	}
}

func (e *extent) merge(later *extent) {
	e.rows, e.widest = e.rows+later.rows, max(e.widest, later.widest)
	e.widen(later.first)
}

var extentJob = mr.Define("knn.extent", func(_ mr.None, blocks mr.Flow[learn.Rows]) mr.Flow[extent] {
	return mr.Aggregate(blocks, mr.Aggregator[learn.Rows, extent]{
		Add: func(_ *mr.Task, e *extent, blocks []learn.Rows) {
			for _, b := range blocks {
				e.rows, e.widest = e.rows+b.Len, max(e.widest, floats.Norm(b.Sparse.Values, math.Inf(1)))
				for row := range slices.Chunk(b.Numbers, max(1, len(b.Numbers)/max(1, b.Len))) {
					e.widen(row)
				}
			}
		},
		Merge: (*extent).merge,
	})
})
