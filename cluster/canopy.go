package cluster

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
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
	Distance Distance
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
func Canopy(ctx context.Context, data table.Data, o CanopyOptions) (*CanopyResult, error) {
	if err := o.settle(); err != nil {
		return nil, err
	}
	s, err := load(ctx, data, o.Scale, false)
	if err != nil {
		return nil, err
	}
	defer s.release()
	return s.canopies(ctx, o)
}

func (o *CanopyOptions) settle() error {
	switch {
	case !o.Distance.isKnown():
		return fmt.Errorf("there is no distance called %q", o.Distance)
	case !(o.T1 >= 0 && o.T2 >= 0) || o.T1 > 0 && o.T1 <= o.T2:
		return fmt.Errorf("the thresholds must have T1 > T2 > 0, and they are %v and %v", o.T1, o.T2)
	}
	o.Distance = cmp.Or(o.Distance, Euclidean)
	return nil
}

func (s *source) canopies(ctx context.Context, o CanopyOptions) (*CanopyResult, error) {
	rule, err := s.chooseThresholds(ctx, o)
	if err != nil {
		return nil, err
	}
	centres, err := formCanopies.Apply(s.blocks, rule).One(ctx)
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

var formCanopies = mr.Define("canopy", func(rule canopyRule, blocks mr.Flow[table.Block]) mr.Flow[sample] {
	local := coverPartitions(blocks, rule, func(b *table.Block) ([]float64, []float64) { return b.Numbers, nil })
	return coverPartitions(mr.Spread(local.Named("canopy.map"), 1), rule, func(s *sample) ([]float64, []float64) { return s.dense, s.weights })
})

// coverPartitions gives the centres and counts of each partition's canopies.
func coverPartitions[T any](in mr.Flow[T], rule canopyRule, open func(*T) (rows, weights []float64)) mr.Flow[sample] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[T], out *mr.Out[sample]) error {
		c := cover{canopyRule: rule, coverRoom: mr.Scratch[coverRoom](t)}
		for record := range in.Records() {
			if c.add(open(&record)); len(c.counts) > rule.most {
				return fmt.Errorf("T2 = %v makes over %d canopies, which is the limit; raise it", rule.t2, rule.most)
			}
		}
		out.Emit(c.centres())
		return nil
	})
}

var countNearest = mr.Define("canopy.assign", func(m Model, blocks mr.Flow[table.Block]) mr.Flow[[]float64] {
	label := m.Distance.labeller(m.Values, m.Width)
	return mr.Aggregate(blocks, mr.VectorSum(m.K(), func(t *mr.Task, sizes []float64, blocks []table.Block) {
		labels := mr.Scratch[[]int64](t)
		for i := range blocks {
			*labels = label((*labels)[:0], blocks[i].Numbers, mr.Scratch[labelling](t))
			for _, c := range *labels {
				sizes[c]++
			}
		}
	}))
})

// A canopyRule says how canopies form.
type canopyRule struct {
	t1, t2   float64
	distance Distance
	d, most  int
}

// A cover is the sequential algorithm, taken some rows at a time.
type cover struct {
	canopyRule
	// origin is the first row. Sums are of differences from it.
	origin moments.Scaling
	// For each canopy: its first row, as prepared for measuring, and the sum and the count of its rows.
	seeds, sums, counts []float64
	*coverRoom
}

type coverRoom struct {
	gauge                          gauge
	centred, nearest, joined, unit []float64
}

var unitWeights = slices.Repeat([]float64{1}, gaugeRows)

// add takes rows in order, until there are too many canopies. Without weights, each is 1.
func (c *cover) add(rows, weights []float64) {
	for first := 0; first*c.d < len(rows) && len(c.counts) <= c.most; first += gaugeRows {
		n := min(gaugeRows, len(rows)/c.d-first)
		if some := rows[first*c.d:][:n*c.d]; len(weights) == 0 {
			c.addSome(some, unitWeights[:n])
		} else {
			c.addSome(some, weights[first:][:n])
		}
	}
}

func (c *cover) addSome(rows, weights []float64) {
	n, d := len(weights), c.d
	if len(c.counts) == 0 {
		c.origin = moments.Centring(slices.Clone(rows[:d]))
	}
	c.gauge.set(c.distance, rows, d)
	terms := kernel.Dense(c.origin.Apply(&c.centred, rows), n, d)
	kernel.ScaleRows(terms, terms, weights)
	for i := range kernel.Resize(&c.nearest, n) {
		c.nearest[i] = math.Inf(1)
	}
	// join offers the rows from the given one on to k canopies from the given one on.
	join := func(row, first, k int) {
		members := c.gauge.to(c.seeds[first*d:][:k*d]).Part(0, row, k, n-row)
		for j := range k {
			kernel.Min(c.nearest[row:], members.Row(j))
			kernel.MarkBelow(members.Row(j), c.distance.toRaw(c.t1))
		}
		kernel.AddMul(kernel.Dense(c.sums[first*d:], k, d), members, terms.Part(row, 0, n-row, d))
		kernel.MulVec(kernel.Resize(&c.joined, k), members, weights[row:])
		kernel.AddScaled(c.counts[first:][:k], 1, c.joined)
	}
	const together = 16
	for first := 0; first < len(c.counts); first += together {
		join(0, first, min(together, len(c.counts)-first))
	}
	for i := range n {
		if c.nearest[i] >= c.distance.toRaw(c.t2) {
			c.seeds = append(c.seeds, c.distance.prepare(&c.unit, rows[i*d:][:d], d)...)
			c.sums, c.counts = append(c.sums, make([]float64, d)...), append(c.counts, 0)
			join(i, len(c.counts)-1, 1)
		}
	}
}

func (c *cover) centres() sample {
	means := slices.Clone(c.sums)
	for i := range means {
		means[i] /= c.counts[i/c.d]
	}
	return sample{densePoints(c.origin.Undo(means), c.d), c.counts}
}
