package cluster

import (
	"math"
	"slices"

	"github.com/quarry/quarry/cluster/internal/geometry"
	"github.com/quarry/quarry/cluster/internal/sampling"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/metric"
)

// A canopyRule says how canopies form.
type canopyRule struct {
	geometry.Shape
	t1, t2   float64
	distance metric.Distance
	// unit is what the rows have been multiplied by, and the thresholds have not.
	unit float64
	// maxOverlap, unless it is 0, is the most canopies that a sparse row may join on average, as the
	// cost follows that. The first freeValues values to be summed do not count against it.
	maxOverlap, freeValues int
}

// canopies are centres with their counts as weights, or none if they passed a limit.
type canopies struct {
	sampling.Sample
	tooMany bool
}

// apply returns the canopies of some rows.
func (rule canopyRule) apply(rows sampling.Sample) canopies {
	b := canopyBuilder{canopyRule: rule, canopyScratch: new(canopyScratch)}
	b.add(rows)
	return b.centres()
}

// A canopyBuilder is the sequential algorithm. A row joins each canopy whose seed is nearer than
// T1, and becomes the seed of a new one unless some seed is nearer than T2. Rows are measured
// in batches, which gives the same canopies as taking them one by one.
type canopyBuilder struct {
	canopyRule
	// seeds holds each canopy's first row, as prepared for measuring.
	seeds   geometry.Points
	counts  []float64
	tooMany bool
	// Dense rows are summed as differences from the first of all, which origin subtracts.
	origin     moments.Scaling
	denseSums  []float64
	sparseSums geometry.SparseSums
	// valuesRead counts the rows' values, and valuesSummed counts them once for each canopy that they have joined.
	valuesRead, valuesSummed int
	*canopyScratch
}

// canopyScratch holds what is known of the present batch.
type canopyScratch struct {
	targets geometry.Targets
	// weighted holds weight·(row − origin) for dense rows.
	weighted []float64
	// nearest holds each row's reduced distance to the nearest seed.
	nearest []float64
	// joined holds the weight that some canopies have just gained.
	joined []float64
}

// A batch of rows is measured against a batch of seeds at once, so that their distances stay in the CPU cache.
const (
	canopyBatchRows  = 128
	canopyBatchSeeds = 16
)

var unitWeights = slices.Repeat([]float64{1}, canopyBatchRows)

// add takes rows in order, until there are too many canopies. Without weights, each is 1.
func (b *canopyBuilder) add(rows sampling.Sample) {
	for first := 0; first < rows.Len && !b.tooMany; first += canopyBatchRows {
		n := min(canopyBatchRows, rows.Len-first)
		batch := sampling.Sample{Points: rows.Part(first, n), Weights: unitWeights[:n]}
		if len(rows.Weights) > 0 {
			batch.Weights = rows.Weights[first:][:n]
		}
		b.valuesRead += batch.StoredValues()
		b.addBatch(&batch)
	}
}

func (b *canopyBuilder) addBatch(rows *sampling.Sample) {
	b.targets.Set(b.distance, rows.Points)
	if !b.IsSparse {
		if b.seeds.Len == 0 {
			b.origin = moments.Centring(slices.Clone(rows.Row(0)))
		}
		weighted := kernel.Dense(b.origin.Apply(&b.weighted, rows.Dense), rows.Len, b.Width)
		kernel.ScaleRows(weighted, weighted, rows.Weights)
	}
	for i := range kernel.Resize(&b.nearest, rows.Len) {
		b.nearest[i] = math.Inf(1)
	}
	// The rows first join the canopies that exist.
	for first := 0; first < b.seeds.Len && !b.tooMany; first += canopyBatchSeeds {
		distances := b.targets.FromPrepared(b.seeds, first, min(canopyBatchSeeds, b.seeds.Len-first))
		b.join(rows, 0, first, distances)
	}
	// Those that are near no seed then start their own, in order.
	t2 := geometry.Reduced(b.distance, b.t2*b.unit)
	for i := 0; i < rows.Len && !b.tooMany; i++ {
		// By the cosine, a row of zeros is near to none, so each would start a canopy.
		if b.nearest[i] < t2 || b.distance == metric.Cosine && b.seeds.Len > 0 && rows.IsZero(i) {
			continue
		}
		b.startCanopy(rows, i)
	}
}

// startCanopy makes row i a seed, and offers its canopy to that row and the later ones.
func (b *canopyBuilder) startCanopy(rows *sampling.Sample, i int) {
	seed := b.targets.Prepare(rows.Part(i, 1))
	b.seeds.Append(&seed, 0)
	b.counts = append(b.counts, 0)
	if !b.IsSparse {
		b.denseSums = append(b.denseSums, make([]float64, b.Width)...)
	}
	distances := b.targets.FromPrepared(seed, 0, 1)
	distances.Row(0)[i] = 0
	b.join(rows, i, b.seeds.Len-1, distances)
}

// join adds the rows from firstRow on to those canopies, from firstCanopy on, that are within T1.
// The distances are reduced ones, from each of those canopies to all the rows, and are overwritten.
func (b *canopyBuilder) join(rows *sampling.Sample, firstRow, firstCanopy int, distances kernel.Matrix[float64]) {
	k, n := distances.Rows, rows.Len-firstRow
	t1 := geometry.Reduced(b.distance, b.t1*b.unit)
	// The distances become 1 for a member and 0 for any other row, so that the sums are matrix products.
	members := distances.Part(0, firstRow, k, n)
	for c := range k {
		kernel.Min(b.nearest[firstRow:], members.Row(c))
		kernel.MarkBelow(members.Row(c), t1)
		if b.IsSparse {
			b.joinSparse(rows, firstRow, firstCanopy+c, members.Row(c))
		}
	}
	if !b.IsSparse {
		sums := kernel.Dense(b.denseSums[firstCanopy*b.Width:], k, b.Width)
		kernel.AddMul(sums, members, kernel.Dense(b.weighted[firstRow*b.Width:], n, b.Width))
	}
	kernel.MulVec(kernel.Resize(&b.joined, k), members, rows.Weights[firstRow:])
	kernel.AddScaled(b.counts[firstCanopy:][:k], 1, b.joined)
	b.tooMany = b.isOverLimit()
}

func (b *canopyBuilder) joinSparse(rows *sampling.Sample, firstRow, canopy int, isMember []float64) {
	for i := 0; i < len(isMember) && !b.isOverLimit(); i++ {
		if isMember[i] != 0 {
			row := firstRow + i
			b.sparseSums.Add(&rows.Points, row, int32(canopy), rows.Weights[row])
			b.valuesSummed += len(rows.Row(row))
		}
	}
}

// isOverLimit never refuses a single canopy, so some threshold will always do.
func (b *canopyBuilder) isOverLimit() bool {
	return b.seeds.Len > MaxCanopies ||
		b.seeds.Len > 1 && len(b.denseSums)+b.sparseSums.Cells() > maxCanopyValues ||
		b.maxOverlap > 0 && b.valuesSummed > b.maxOverlap*b.valuesRead+b.freeValues
}

// centres returns the mean of each canopy's rows.
func (b *canopyBuilder) centres() canopies {
	if b.tooMany {
		return canopies{tooMany: true}
	}
	var means geometry.Points
	if b.IsSparse {
		means, _ = b.sparseSums.Means(b.seeds)
	} else {
		offsets := slices.Clone(b.denseSums)
		for i := range offsets {
			offsets[i] /= b.counts[i/b.Width]
		}
		means = geometry.FromDense(b.origin.Undo(offsets), b.Width)
	}
	return canopies{Sample: sampling.Sample{Points: means, Weights: b.counts}}
}
