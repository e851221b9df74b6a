package cluster

import (
	"cmp"
	"context"
	"fmt"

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
	if err := options.settle(); err != nil {
		return nil, err
	}
	s, err := load(ctx, data, options.Scale, true)
	if err != nil {
		return nil, err
	}
	defer s.release()
	unit := 1.0
	if options.Distance != metric.Cosine {
		if unit, err = s.shareUnit(ctx); err != nil {
			return nil, err
		}
	}
	return s.canopies(ctx, options, unit)
}

func (o *CanopyOptions) settle() error {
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
	centres, err := formCanopies.Apply(s.blocks, rule).One(ctx)
	for ; err == nil && centres.tooMany; centres, err = formCanopies.Apply(s.blocks, rule).One(ctx) {
		if o.T1 > 0 || o.T2 > 0 {
			return nil, fmt.Errorf("T2 = %v makes over %d canopies or %d values in their centres, which are the limits; raise it", rule.t2, MaxCanopies, canopyValues)
		}
		rule = rule.withT2(rule.t2 * looseness) // The sample has misled.
	}
	if err != nil {
		return nil, err
	}
	sizes, err := countNearest.Apply(s.blocks, s.model(centres.points, o.Distance)).One(ctx)
	if err != nil {
		return nil, err
	}
	result, kept := &CanopyResult{T1: rule.t1, T2: rule.t2}, points{}
	for c, size := range sizes {
		if size > 0 {
			kept.add(&centres.points, c)
			result.Sizes = append(result.Sizes, int64(size))
		}
	}
	result.Model, result.Dominant = s.model(kept, o.Distance), s.dominant()
	return result, nil
}

var formCanopies = mr.Define("canopy", func(rule canopyRule, blocks mr.Flow[table.Block]) mr.Flow[canopies] {
	local := coverPartitions(blocks, rule, func(b *table.Block) canopies { return canopies{sample: sample{points: rule.of(b)}} })
	return coverPartitions(mr.Spread(local.Named("canopy.map"), 1), rule, func(c *canopies) canopies { return *c })
})

// coverPartitions gives the centres and counts of each partition's canopies.
func coverPartitions[T any](in mr.Flow[T], rule canopyRule, open func(*T) canopies) mr.Flow[canopies] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[T], out *mr.Out[canopies]) error {
		c := cover{canopyRule: rule, coverRoom: mr.Scratch[coverRoom](t)}
		for record := range in.Records() {
			rows := open(&record)
			c.tooMany = c.tooMany || rows.tooMany
			c.add(rows.sample)
		}
		out.Emit(c.centres())
		return nil
	})
}

var countNearest = mr.Define("canopy.assign", func(m Model, blocks mr.Flow[table.Block]) mr.Flow[[]float64] {
	centres := m.points()
	label := newLabeller(m.Distance, centres)
	return mr.Aggregate(blocks, mr.VectorSum(m.K(), func(t *mr.Task, sizes []float64, blocks []table.Block) {
		labels := mr.Scratch[[]int64](t)
		for i := range blocks {
			*labels = label((*labels)[:0], centres.of(&blocks[i]), mr.Scratch[labelling](t))
			for _, c := range *labels {
				sizes[c]++
			}
		}
	}))
})
