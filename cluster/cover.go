package cluster

import (
	"math"
	"slices"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/metric"
)

// A canopyRule says how canopies form.
type canopyRule struct {
	shape
	t1, t2   float64
	distance metric.Distance
	// unit is what the rows have been multiplied by, and the thresholds have not.
	unit float64
	// overlap, unless it is 0, is the most canopies that a sparse row may join on average. Their cost follows it.
	// So many values more are too cheap to count.
	overlap, cheap int
}

// canopies are centres with their counts, or none if they passed a limit.
type canopies struct {
	sample
	tooMany bool
}

func (rule canopyRule) apply(rows sample) canopies {
	c := cover{canopyRule: rule, coverRoom: new(coverRoom)}
	c.add(rows)
	return c.centres()
}

// A cover is the sequential algorithm, taken some rows at a time.
type cover struct {
	canopyRule
	// seeds holds each canopy's first row, as prepared for measuring.
	seeds   points
	counts  []float64
	tooMany bool
	// Dense rows are summed as differences from the first of all.
	origin moments.Scaling
	sums   []float64
	sparse sparseMembers
	// offered counts the rows' values, and summed counts them once for each canopy that they have joined.
	offered, summed int
	*coverRoom
}

type coverRoom struct {
	gauge                    gauge
	centred, nearest, joined []float64
}

// coverRows is how many rows are measured at once, so that their distances stay in a cache.
const coverRows = 128

var unitWeights = slices.Repeat([]float64{1}, coverRows)

// add takes rows in order, until there are too many canopies. Without weights, each is 1.
func (c *cover) add(rows sample) {
	for first := 0; first < rows.n && !c.tooMany; first += coverRows {
		n := min(coverRows, rows.n-first)
		some := sample{rows.part(first, n), unitWeights[:n]}
		if len(rows.weights) > 0 {
			some.weights = rows.weights[first:][:n]
		}
		c.offered += some.values()
		c.addSome(&some)
	}
}

func (c *cover) addSome(rows *sample) {
	c.gauge.set(c.distance, rows.points)
	if !c.isSparse {
		if c.seeds.n == 0 {
			c.origin = moments.Centring(slices.Clone(rows.row(0)))
		}
		terms := kernel.Dense(c.origin.Apply(&c.centred, rows.dense), rows.n, c.d)
		kernel.ScaleRows(terms, terms, rows.weights)
	}
	for i := range kernel.Resize(&c.nearest, rows.n) {
		c.nearest[i] = math.Inf(1)
	}
	const together = 16
	for first := 0; first < c.seeds.n && !c.tooMany; first += together {
		c.join(rows, 0, first, c.gauge.fromPrepared(c.seeds, first, min(together, c.seeds.n-first)))
	}
	for i := 0; i < rows.n && !c.tooMany; i++ {
		// By the cosine, a row of zeros is near to none, so each would start a canopy.
		if c.nearest[i] < toRaw(c.distance, c.t2*c.unit) || c.distance == metric.Cosine && c.seeds.n > 0 && rows.isZero(i) {
			continue
		}
		seed := c.gauge.prepare(rows.part(i, 1))
		c.seeds.add(&seed, 0)
		if c.counts = append(c.counts, 0); !c.isSparse {
			c.sums = append(c.sums, make([]float64, c.d)...)
		}
		raw := c.gauge.fromPrepared(seed, 0, 1)
		raw.Row(0)[i] = 0
		c.join(rows, i, c.seeds.n-1, raw)
	}
}

// join offers the rows from the given one on to some canopies from the first on, given their raw distances to all the rows.
func (c *cover) join(rows *sample, row, first int, raw kernel.Matrix[float64]) {
	k, n := raw.Rows, rows.n-row
	members := raw.Part(0, row, k, n)
	for j := range k {
		kernel.Min(c.nearest[row:], members.Row(j))
		kernel.MarkBelow(members.Row(j), toRaw(c.distance, c.t1*c.unit))
		for i := 0; c.isSparse && i < n && !c.isFull(); i++ {
			if members.Row(j)[i] != 0 {
				c.sparse.add(&rows.points, row+i, int32(first+j), rows.weights[row+i])
				c.summed += len(rows.row(row + i))
			}
		}
	}
	if !c.isSparse {
		kernel.AddMul(kernel.Dense(c.sums[first*c.d:], k, c.d), members, kernel.Dense(c.centred[row*c.d:], n, c.d))
	}
	kernel.MulVec(kernel.Resize(&c.joined, k), members, rows.weights[row:])
	kernel.AddScaled(c.counts[first:][:k], 1, c.joined)
	c.tooMany = c.isFull()
}

// isFull never refuses a single canopy, so some threshold will always do.
func (c *cover) isFull() bool {
	return c.seeds.n > MaxCanopies || c.seeds.n > 1 && len(c.sums)+len(c.sparse.settled) > canopyValues || c.overlap > 0 && c.summed > c.overlap*c.offered+c.cheap
}

func (c *cover) centres() canopies {
	switch {
	case c.tooMany:
		return canopies{tooMany: true}
	case c.isSparse:
		means, _ := c.sparse.means(c.seeds)
		return canopies{sample: sample{means, c.counts}}
	}
	means := slices.Clone(c.sums)
	for i := range means {
		means[i] /= c.counts[i/c.d]
	}
	return canopies{sample: sample{densePoints(c.origin.Undo(means), c.d), c.counts}}
}
