// Package sampling draws a weighted sample of a table's rows in one pass, by the priority
// sampling of Duffield, Lund and Thorup.
//
// A row's priority is its importance divided by a random number in (0, 1]. That number follows
// from the row's place in the table, so the partitions make no difference. Each task keeps the
// rows whose priority reaches a cutoff, and the driver joins them. If over twice the wanted
// size would be kept, the cutoff is raised to leave just that size.
package sampling

import (
	"cmp"
	"context"
	"slices"

	"github.com/quarry/quarry/cluster/internal/geometry"
	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A Sample is some rows that stand for all, each for as many as its weight.
type Sample struct {
	geometry.Points
	Weights []float64
}

// A Table is what is sampled.
type Table struct {
	geometry.Shape
	// A block's First counts from 0 in its partition.
	Blocks mr.Dataset[table.Block]
	// RowsBefore holds the number of rows before each partition.
	RowsBefore []int64
}

// A Plan says which rows to draw.
type Plan struct {
	Size int
	// A row's importance is Base, plus its squared distance to the nearest of the Centres if there are any.
	Base    float64
	Centres geometry.Points
	// Cutoff is the least priority of a row that is kept. A row's probability is its importance over this.
	Cutoff float64
	// Greedy takes the most important rows, with nothing left to chance.
	Greedy bool
	Seed   uint64
}

// Draw returns a sample of the table.
func (t Table) Draw(ctx context.Context, plan Plan) (Sample, error) {
	expected := plan.Size + plan.Size/8
	all := reservoir{entries: make([]entry, 0, expected)}
	if !t.IsSparse {
		all.rows.Dense = make([]float64, 0, expected*t.Width)
	}
	err := sampleJob.Apply(t.Blocks, parameters{plan, t.Shape, t.RowsBefore}).Each(ctx, func(partitions []reservoir) error {
		for _, r := range partitions {
			all.raisedCutoff = max(all.raisedCutoff, r.raisedCutoff)
			for _, e := range r.entries {
				all.keep(e, &r.rows, plan.Size)
			}
		}
		return nil
	})
	if err != nil {
		return Sample{}, err
	}
	return all.sample(&plan), nil
}

// Farthest returns the n rows of a sample that are farthest from their nearest centre, with their weights.
func (s *Sample) Farthest(centres geometry.Points, n int, scratch *geometry.Scratch) Sample {
	var r reservoir
	plan := &Plan{Greedy: true, Size: n}
	r.offer(plan, geometry.NewIndex(centres), &s.Points, 0, scratch)
	farthest := r.sample(plan)
	for i, e := range r.entries {
		farthest.Weights[i] = s.Weights[e.tableRow]
	}
	return farthest
}

type parameters struct {
	plan       Plan
	shape      geometry.Shape
	rowsBefore []int64
}

var sampleJob = mr.Define("cluster.sample", func(p parameters, blocks mr.Flow[table.Block]) mr.Flow[reservoir] {
	var centres *geometry.Index
	if p.plan.Centres.Len > 0 {
		centres = geometry.NewIndex(p.plan.Centres)
	}
	return mr.MapPartitions(blocks, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[reservoir]) error {
		r := mr.Scratch[reservoir](t)
		*r = reservoir{rows: geometry.Points{Dense: r.rows.Dense[:0]}, entries: r.entries[:0]}
		for b := range in.Records() {
			rows := geometry.FromBlock(&b, p.shape)
			r.offer(&p.plan, centres, &rows, p.rowsBefore[t.Partition()]+b.First, mr.Scratch[geometry.Scratch](t))
		}
		out.Emit(*r)
		return nil
	})
})

// uniform returns a number in (0, 1] that follows from the seed and the index, by SplitMix64's mixing.
func uniform(seed uint64, index int64) float64 {
	z := hashing.Mix(seed*0xd1b54a32d192ed03 + uint64(index+1)*0x9e3779b97f4a7c15)
	return float64(int64(z>>11)+1) / (1 << 53)
}

// A reservoir holds the rows that have been kept so far.
type reservoir struct {
	rows    geometry.Points
	entries []entry
	// raisedCutoff is 0 until the reservoir has overflowed.
	raisedCutoff float64
}

type entry struct {
	priority, importance float64
	tableRow             int64
	// row is the entry's index in its reservoir's rows.
	row int
}

// offer keeps those of some rows whose priority is high enough. The first has the given place in the table.
func (r *reservoir) offer(plan *Plan, centres *geometry.Index, rows *geometry.Points, first int64, scratch *geometry.Scratch) {
	var distances []float64
	if centres != nil {
		_, distances = centres.Nearest(rows, scratch)
	}
	for i := range rows.Len {
		importance := plan.Base
		if centres != nil {
			importance += distances[i]
		}
		random := 1.0
		if !plan.Greedy {
			random = uniform(plan.Seed, first+int64(i))
		}
		if importance >= plan.Cutoff*random && importance/random >= r.raisedCutoff {
			r.keep(entry{importance / random, importance, first + int64(i), i}, rows, plan.Size)
		}
	}
}

// keep copies an entry and its row into the reservoir.
func (r *reservoir) keep(e entry, from *geometry.Points, size int) {
	r.rows.Append(from, e.row)
	e.row = len(r.entries)
	r.entries = append(r.entries, e)
	if len(r.entries) > 2*size+64 {
		r.trim(size + 1)
		r.raisedCutoff = r.entries[size].priority
	}
}

// trim keeps the n entries of highest priority, and their rows in that order.
func (r *reservoir) trim(n int) {
	slices.SortFunc(r.entries, func(a, b entry) int {
		if a.priority != b.priority {
			return cmp.Compare(b.priority, a.priority)
		}
		return cmp.Compare(a.tableRow, b.tableRow)
	})
	r.entries = r.entries[:min(n, len(r.entries))]
	order := make([]int, len(r.entries))
	for i := range r.entries {
		order[i] = r.entries[i].row
		r.entries[i].row = i
	}
	r.rows = r.rows.Subset(order...)
}

// sample weighs each row by the inverse of its probability to have been kept.
func (r *reservoir) sample(plan *Plan) Sample {
	cutoff := plan.Cutoff
	if plan.Greedy {
		r.trim(plan.Size)
	} else if r.raisedCutoff > 0 {
		r.trim(plan.Size + 1)
		cutoff = r.entries[plan.Size].priority
		r.trim(plan.Size)
	}
	weights := make([]float64, len(r.entries))
	for i, e := range r.entries {
		weights[i] = 1
		if e.importance < cutoff {
			weights[i] = cutoff / e.importance
		}
	}
	return Sample{r.rows, weights}
}
