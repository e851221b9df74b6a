// Package neighbours finds exactly the k nearest rows to each of some queries.
//
// The queries are collected into batches, and each batch takes one pass over the rows. Its map
// keeps the nearest rows that a task has met for each query, and its reduce merges those lists.
package neighbours

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/metric"
	"github.com/quarry/quarry/mr"
)

// A Neighbour is a training row near a query.
type Neighbour struct {
	Row      int64
	Distance float64
	// Label is the row's value, or the position of its class, if the rows have labels.
	Label float64
}

// A Neighbourhood is a query's nearest rows, nearest first. Of two at the same distance, the earlier row is first.
type Neighbourhood struct {
	Query   int64
	Nearest []Neighbour
	// Weights holds the weight of each of them, if the rows have weights.
	Weights []float64
}

// A Result holds an answer for every query.
type Result struct {
	Neighbourhoods []Neighbourhood
	// Firsts holds where the queries of each partition start.
	Firsts []int
}

var (
	// batchBytes bounds the queries of one pass over the rows, with their answers.
	batchBytes = threshold.Size{Normal: 16 << 20, Tiny: 2 << 10}
	// manyNeighbours is the k past which the rows are counted first, to know what the answers will take.
	manyNeighbours = threshold.Size{Normal: 1000, Tiny: 2}
)

// Search answers the queries. With excludeSelf, a row that has a query's number is not its neighbour.
// If the distances turn out too large or small to square, it searches again in other units.
func Search(ctx context.Context, s Space, rows, queries mr.Dataset[learn.Rows], k int, excludeSelf bool) (Result, error) {
	if k > manyNeighbours.Get() {
		all, err := extentJob.Apply(rows, mr.None{}).One(ctx)
		if err != nil {
			return Result{}, err
		}
		k = min(k, max(all.rows, 1))
	}
	empty := queryBatch{Space: s, k: k, excludeSelf: excludeSelf}
	found, err := searchBatches(ctx, empty, rows, queries)
	if err != nil {
		return Result{}, err
	}
	if radius := found.radius(); s.Distance == metric.Euclidean && (radius == 0 || !moments.IsOrdinary(radius)) {
		found, err = searchRescaled(ctx, empty, rows, queries, found)
	}
	if err == nil && math.IsInf(found.radius(), 0) {
		err = errors.New("the values are too large: their distances overflow")
	}
	return found, err
}

// searchRescaled searches in units in which the values can be squared. If they can be already, the first result stands.
func searchRescaled(ctx context.Context, empty queryBatch, rows, queries mr.Dataset[learn.Rows], first Result) (Result, error) {
	all, err := extentJob.Apply(rows, mr.None{}).One(ctx)
	if err != nil {
		return Result{}, err
	}
	ofQueries, err := extentJob.Apply(queries, mr.None{}).One(ctx)
	if err != nil {
		return Result{}, err
	}
	all.merge(&ofQueries)
	if moments.IsOrdinary(all.widest) {
		return first, nil
	}
	unit := moments.Unit(all.widest)
	factors := slices.Repeat([]float64{unit}, empty.Width)
	found, err := searchBatches(ctx, empty, learn.Rescale(rows, factors), learn.Rescale(queries, factors))
	found.each(func(n *Neighbour) { n.Distance /= unit })
	return found, err
}

func (r *Result) each(visit func(*Neighbour)) {
	for _, n := range r.Neighbourhoods {
		for i := range n.Nearest {
			visit(&n.Nearest[i])
		}
	}
}

// radius returns the greatest distance to a neighbour.
func (r *Result) radius() (most float64) {
	for _, n := range r.Neighbourhoods {
		if len(n.Nearest) > 0 {
			most = max(most, n.Nearest[len(n.Nearest)-1].Distance)
		}
	}
	return most
}

// searchBatches makes a pass over the rows for each batch of queries.
func searchBatches(ctx context.Context, empty queryBatch, rows, queries mr.Dataset[learn.Rows]) (Result, error) {
	batches, found, err := collectQueries(ctx, empty, queries)
	if err != nil {
		return Result{}, err
	}
	if len(batches) > 2 {
		cached, err := rows.Cache(ctx)
		if err != nil {
			return Result{}, err
		}
		defer cached.Release()
		rows = cached.Dataset
	}
	var buffer []radix.Item[int]
	unanswered := found.Neighbourhoods
	for _, batch := range batches {
		lists, err := batch.search(ctx, rows)
		if err != nil {
			return Result{}, err
		}
		for i, list := range lists {
			if len(list.rows) == 0 {
				return Result{}, errors.New("there is no other complete row to be a neighbour")
			}
			unanswered[i].Nearest = list.nearest(empty.k, &buffer)
		}
		unanswered = unanswered[len(lists):]
	}
	found.each(func(n *Neighbour) { n.Distance = empty.toDistance(n.Distance) })
	return found, nil
}

// collectQueries returns the queries in batches, each of which starts as the empty one, and a result that has no neighbours yet.
func collectQueries(ctx context.Context, empty queryBatch, queries mr.Dataset[learn.Rows]) (batches []queryBatch, found Result, err error) {
	var totalBytes, lastBytes float64
	limit := float64(batchBytes.Get())
	found.Firsts = make([]int, queries.Partitions()+1)
	err = prepareQueries.Apply(queries, empty.Space).Each(ctx, func(blocks []mr.Pair[int, points]) error {
		for _, block := range blocks {
			for i, row := range block.Value.rows {
				if len(batches) == 0 || lastBytes > limit {
					batches = append(batches, empty)
					lastBytes = 0
				}
				values := batches[len(batches)-1].add(&block.Value, i)
				size := 8*float64(values) + 32*float64(empty.k)
				totalBytes += size
				lastBytes += size
				found.Neighbourhoods = append(found.Neighbourhoods, Neighbourhood{Query: row})
			}
			found.Firsts[block.Key+1] += len(block.Value.rows)
		}
		return queries.Session().Fit("the queries and their neighbours", totalBytes)
	})
	for p := range queries.Partitions() {
		found.Firsts[p+1] += found.Firsts[p]
	}
	return batches, found, err
}

// prepareQueries gives each block's points, under the number of their partition.
var prepareQueries = mr.Define("knn.queries", func(s Space, blocks mr.Flow[learn.Rows]) mr.Flow[mr.Pair[int, points]] {
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []learn.Rows, out *mr.Out[mr.Pair[int, points]]) error {
		for i := range blocks {
			mr.Emit(out, t.Partition(), s.points(&blocks[i], true, mr.Scratch[pointScratch](t)))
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
	e.rows += later.rows
	e.widest = max(e.widest, later.widest)
	e.widen(later.first)
}

var extentJob = mr.Define("knn.extent", func(_ mr.None, blocks mr.Flow[learn.Rows]) mr.Flow[extent] {
	return mr.Aggregate(blocks, mr.Aggregator[learn.Rows, extent]{
		Add: func(_ *mr.Task, e *extent, blocks []learn.Rows) {
			for _, b := range blocks {
				e.rows += b.Len
				e.widest = max(e.widest, floats.Norm(b.Sparse.Values, math.Inf(1)))
				for row := range slices.Chunk(b.Numbers, max(1, len(b.Numbers)/max(1, b.Len))) {
					e.widen(row)
				}
			}
		},
		Merge: (*extent).merge,
	})
})
