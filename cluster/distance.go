package cluster

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
)

// A Distance is a way to measure how far apart two rows are.
type Distance string

// The distances. The zero value is Euclidean.
const (
	Euclidean Distance = "euclidean"
	Manhattan Distance = "manhattan"
	// Cosine is 1 less the cosine of the angle. A row of zeros is at ½ from every other row.
	Cosine Distance = "cosine"
)

func (d Distance) isKnown() bool {
	return slices.Contains([]Distance{"", Euclidean, Manhattan, Cosine}, d)
}

// A gauge measures from some rows to centres in raw form, which keeps the order of distances and needs no root.
type gauge struct {
	distance  Distance
	tiles     kernel.Points
	unit, raw []float64
}

// toRaw never gives 0, which would part a row from itself.
func (d Distance) toRaw(x float64) float64 {
	switch d {
	case Manhattan:
		return x
	case Cosine:
		return 2 * x
	default:
		return max(x*x, math.SmallestNonzeroFloat64)
	}
}

// fromRaw converts distances in place.
func (d Distance) fromRaw(raw []float64) []float64 {
	if d == Manhattan || d == Cosine {
		floats.Scale(1/d.toRaw(1), raw)
		return raw
	}
	for i, squared := range raw {
		raw[i] = math.Sqrt(squared)
	}
	return raw
}

// measureRows returns a function that gives, on loan, the distances from one of the rows to all.
func (d Distance) measureRows(rows []float64, width int) func(row int) []float64 {
	var g gauge
	g.set(d, rows, width)
	prepared := densePoints(d.prepare(new([]float64), rows, width), width)
	return func(row int) []float64 { return d.fromRaw(g.to(prepared.row(row)).Row(0)) }
}

// prepare returns rows as they are measured: for the cosine, in the buffer with a length of 1.
func (d Distance) prepare(buffer *[]float64, rows []float64, width int) []float64 {
	if d != Cosine {
		return rows
	}
	copy(kernel.Resize(buffer, len(rows)), rows)
	for row := range slices.Chunk(*buffer, width) {
		if length := math.Sqrt(floats.Dot(row, row)); length > 0 {
			floats.Scale(1/length, row)
		}
	}
	return *buffer
}

// set makes rows the ones to measure from.
func (g *gauge) set(distance Distance, rows []float64, d int) {
	g.distance = distance
	g.tiles.Set(distance.prepare(&g.unit, rows, d), d)
}

// to returns, on loan, a row for each prepared centre with its raw distance to each of the rows.
func (g *gauge) to(centres []float64) kernel.Matrix[float64] {
	if g.distance == Manhattan {
		return g.tiles.ManhattanDistances(&g.raw, centres)
	}
	return g.tiles.SquaredDistances(&g.raw, centres)
}

// gaugeRows is how many rows a gauge is given at once, so that their distances stay in a cache.
const gaugeRows = 128

// A labeller appends the first nearest centre of each dense row.
type labeller func(labels []int64, rows []float64, r *labelling) []int64

// labelling is one task's buffers.
type labelling struct {
	room
	gauge
	densityRoom
	spread, scaled []float64
}

func (d Distance) labeller(centres []float64, width int) labeller {
	centres = d.prepare(new([]float64), centres, width)
	if d != Manhattan {
		prepared := kernel.NewCentres(centres, width)
		return func(labels []int64, rows []float64, r *labelling) []int64 {
			return appendLabels(labels, prepared.Nearest(d.prepare(&r.unit, rows, width), &r.search))
		}
	}
	return func(labels []int64, rows []float64, r *labelling) []int64 {
		for some := range slices.Chunk(rows, gaugeRows*width) {
			r.set(d, some, width)
			labels = appendFirstLeast(labels, r.to(centres))
		}
		return labels
	}
}

func appendLabels(labels []int64, more []int32) []int64 {
	for _, label := range more {
		labels = append(labels, int64(label))
	}
	return labels
}

// appendFirstLeast appends, for each column, the first row that holds its least value. It overwrites the first row.
func appendFirstLeast(labels []int64, costs kernel.Matrix[float64]) []int64 {
	labels = append(labels, make([]int64, costs.Columns)...)
	added, least := labels[len(labels)-costs.Columns:], costs.Row(0)
	for c := 1; c < costs.Rows; c++ {
		for i, cost := range costs.Row(c) {
			if cost < least[i] {
				least[i], added[i] = cost, int64(c)
			}
		}
	}
	return labels
}
