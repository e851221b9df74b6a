package cluster

import (
	"cmp"
	"context"
	"fmt"

	"github.com/quarry/quarry/cluster/internal/geometry"
	"github.com/quarry/quarry/cluster/internal/sampling"
	"github.com/quarry/quarry/metric"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// MaxCanopies is the most canopies that may form. Each row is measured against them all.
const MaxCanopies = 10000

// CanopyOptions configure [Canopy]. The zero value is the default.
type CanopyOptions struct {
	// A row joins each canopy whose first row is nearer than T1, and starts
	// its own unless one is nearer than T2. Those left out are estimated.
	T1, T2   float64
	Distance metric.Distance
	// Scale centres each column and divides it by its deviation. The thresholds then apply to scaled rows.
	Scale bool
	// Seed decides the sample on which thresholds are tried.
	Seed uint64
}

// A CanopyResult is what [Canopy] found, and the thresholds that it used.
type CanopyResult struct {
	Clustering
	T1, T2 float64
}

// Canopy clusters in one pass, by the method of McCallum, Nigam and Ungar. Each partition
// forms canopies of its rows, and one reducer forms canopies of their centres, each weighted by
// its count. So the result depends on the order of the rows and on the partitions.
func Canopy(ctx context.Context, data table.Data, options CanopyOptions) (*CanopyResult, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	s, err := load(ctx, data, options.Scale, true)
	if err != nil {
		return nil, err
	}
	defer s.release()
	unit := 1.0
	if options.Distance != metric.Cosine {
		if unit, err = s.rescaleAll(ctx); err != nil {
			return nil, err
		}
	}
	return s.canopies(ctx, options, unit)
}

// complete checks the options and fills in their defaults.
func (o *CanopyOptions) complete() error {
	if !(o.T1 >= 0 && o.T2 >= 0) || o.T1 > 0 && o.T1 <= o.T2 {
		return fmt.Errorf("the thresholds must have T1 > T2 > 0, and they are %v and %v", o.T1, o.T2)
	}
	o.Distance = cmp.Or(o.Distance, metric.Euclidean)
	return o.Distance.Validate()
}

// canopies clusters rows that have been multiplied by a unit, which the thresholds have not.
func (s *source) canopies(ctx context.Context, o CanopyOptions, unit float64) (*CanopyResult, error) {
	rule, err := s.chooseThresholds(ctx, o, unit)
	if err != nil {
		return nil, err
	}
	var centres canopies
	for {
		if centres, err = formCanopies.Apply(s.Blocks, rule).One(ctx); err != nil {
			return nil, err
		}
		if !centres.tooMany {
			break
		}
		if o.T1 > 0 || o.T2 > 0 {
			return nil, fmt.Errorf("T2 = %v makes over %d canopies or %d values in their centres, which are the limits; raise it", rule.t2, MaxCanopies, maxCanopyValues)
		}
		rule = rule.withT2(rule.t2 * t1OverT2) // The estimate from the sample was too low.
	}
	sizes, err := countNearest.Apply(s.Blocks, s.model(centres.Points, o.Distance)).One(ctx)
	if err != nil {
		return nil, err
	}
	result := &CanopyResult{T1: rule.t1, T2: rule.t2}
	var kept geometry.Points
	for c, size := range sizes {
		if size > 0 {
			kept.Append(&centres.Points, c)
			result.Sizes = append(result.Sizes, int64(size))
		}
	}
	result.Model = s.model(kept, o.Distance)
	result.Dominant = s.dominant()
	return result, nil
}

// formCanopies maps each partition to the centres and counts of its canopies. One reducer
// then runs the same algorithm on those centres, with the counts as their weights.
var formCanopies = mr.Define("canopy", func(rule canopyRule, blocks mr.Flow[table.Block]) mr.Flow[canopies] {
	mapped := canopiesOfPartitions(blocks, rule, func(b *table.Block) canopies {
		return canopies{Sample: sampling.Sample{Points: geometry.FromBlock(b, rule.Shape)}}
	})
	gathered := mr.Spread(mapped.Named("canopy.map"), 1)
	return canopiesOfPartitions(gathered, rule, func(c *canopies) canopies { return *c })
})

// canopiesOfPartitions gives one record for each partition, with the canopies of the rows in its records.
func canopiesOfPartitions[T any](records mr.Flow[T], rule canopyRule, rowsOf func(*T) canopies) mr.Flow[canopies] {
	return mr.MapPartitions(records, func(t *mr.Task, in mr.In[T], out *mr.Out[canopies]) error {
		builder := canopyBuilder{canopyRule: rule, canopyScratch: mr.Scratch[canopyScratch](t)}
		for record := range in.Records() {
			rows := rowsOf(&record)
			builder.tooMany = builder.tooMany || rows.tooMany
			builder.add(rows.Sample)
		}
		out.Emit(builder.centres())
		return nil
	})
}

// countNearest counts the rows that are nearest to each centre.
var countNearest = mr.Define("canopy.assign", func(m Model, blocks mr.Flow[table.Block]) mr.Flow[[]float64] {
	centres := m.points()
	labeller := geometry.NewLabeller(m.Distance, centres)
	return mr.Aggregate(blocks, mr.VectorSum(m.K(), func(t *mr.Task, sizes []float64, blocks []table.Block) {
		labels := mr.Scratch[[]int64](t)
		for i := range blocks {
			rows := geometry.FromBlock(&blocks[i], centres.Shape)
			*labels = labeller.Append((*labels)[:0], rows, mr.Scratch[geometry.LabelScratch](t))
			for _, c := range *labels {
				sizes[c]++
			}
		}
	}))
})
