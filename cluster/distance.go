package cluster

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/metric"
)

// A gauge measures to some points in raw form, which keeps the order of distances and needs no root:
// the Euclidean distance is squared, and the cosine's is that of unit vectors, which doubles it.
type gauge struct {
	distance metric.Distance
	n        int
	tiles    kernel.Points
	index    *sparseFinder
	// zeros lists the points that have no angle.
	zeros     []int
	unit, raw []float64
}

func newGauge(distance metric.Distance, to points) *gauge {
	g := new(gauge)
	g.set(distance, to)
	return g
}

// set makes some points the ones to measure to.
func (g *gauge) set(distance metric.Distance, to points) {
	g.distance, g.n, g.zeros = distance, to.n, g.zeros[:0]
	if to = g.prepare(to); to.isSparse {
		g.index = newSparseFinder(to, distance == metric.Manhattan)
	} else {
		g.tiles.Set(to.dense, to.d)
	}
	for i := 0; distance == metric.Cosine && i < to.n; i++ {
		if to.isZero(i) {
			g.zeros = append(g.zeros, i)
		}
	}
}

// prepare returns points as they are measured: for the cosine, on loan with a length of 1.
func (g *gauge) prepare(p points) points {
	if g.distance != metric.Cosine {
		return p
	}
	if g.unit = append(append(g.unit[:0], p.dense...), p.sparse.Values...); p.isSparse {
		p.sparse.Values = g.unit
	} else {
		p.dense = g.unit
	}
	for i := range p.n {
		kernel.Normalise(p.row(i))
	}
	return p
}

// from returns, on loan, a row for each of a few points with its raw distances.
func (g *gauge) from(p points) kernel.Matrix[float64] { return g.fromPrepared(g.prepare(p), 0, p.n) }

// fromPrepared is from for n of some prepared points, from the first on.
func (g *gauge) fromPrepared(p points, first, n int) (raw kernel.Matrix[float64]) {
	switch {
	case p.isSparse:
		raw = kernel.Dense(kernel.Resize(&g.raw, n*g.n), n, g.n)
		for i := range n {
			g.index.measure(raw.Row(i), &p, first+i)
		}
	case g.distance == metric.Manhattan:
		raw = g.tiles.ManhattanDistances(&g.raw, p.dense[first*p.d:][:n*p.d])
	default:
		raw = g.tiles.SquaredDistances(&g.raw, p.dense[first*p.d:][:n*p.d])
	}
	for i := 0; g.distance == metric.Cosine && i < n; i++ {
		row, rightAngle := raw.Row(i), toRaw(metric.Cosine, 1)
		for _, j := range g.zeros {
			row[j] = rightAngle
		}
		if p.isZero(first + i) {
			clear(row)
			floats.AddConst(rightAngle, row)
		}
	}
	return raw
}

// toRaw never gives 0, which would part a row from itself.
func toRaw(distance metric.Distance, x float64) float64 {
	switch distance {
	case metric.Manhattan:
		return x
	case metric.Cosine:
		return 2 * x
	default:
		return max(x*x, math.SmallestNonzeroFloat64)
	}
}

// among returns a function that gives, on loan, the true distances from one of the rows to all.
func among(distance metric.Distance, rows points) func(row int) []float64 {
	g := newGauge(distance, rows)
	prepared := g.prepare(rows)
	return func(row int) []float64 {
		raw := g.fromPrepared(prepared, row, 1).Row(0)
		for i, x := range raw {
			if distance == metric.Manhattan || distance == metric.Cosine {
				raw[i] = x / toRaw(distance, 1)
			} else {
				raw[i] = math.Sqrt(x)
			}
		}
		return raw
	}
}

// A labeller appends the first nearest centre of each row.
type labeller func(labels []int64, rows points, r *labelling) []int64

// labelling is one task's buffers, for one labeller.
type labelling struct {
	room
	densityRoom
	gauge          *gauge
	spread, scaled []float64
}

func newLabeller(distance metric.Distance, centres points) labeller {
	if distance != metric.Manhattan && distance != metric.Cosine {
		f := newFinder(centres)
		return func(labels []int64, rows points, r *labelling) []int64 {
			found, _ := f.nearest(&rows, &r.room)
			for _, label := range found {
				labels = append(labels, int64(label))
			}
			return labels
		}
	}
	return func(labels []int64, rows points, r *labelling) []int64 {
		const together = 16
		if r.gauge == nil {
			r.gauge = newGauge(distance, centres)
		}
		rows = r.gauge.prepare(rows)
		for first := 0; first < rows.n; first += together {
			raw := r.gauge.fromPrepared(rows, first, min(together, rows.n-first))
			for i := range raw.Rows {
				labels = append(labels, int64(floats.MinIdx(raw.Row(i))))
			}
		}
		return labels
	}
}
