package cluster

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/metric"
	"github.com/quarry/quarry/mr"
)

func randomFor(seed uint64, start int) *rand.Rand { return rand.New(rand.NewPCG(seed, uint64(start))) }

// sampleSize is about how many rows the starts for k clusters are tried on.
func (s *source) sampleSize(k int) int {
	const rows, values = 16 << 10, 1 << 20
	size := max(rows, 32*k)
	if !s.isSparse {
		size = max(8*k+64, min(size, values/s.d))
	}
	return int(min(int64(size), s.n))
}

// defaultStarts is as many as cost about a tenth of a second, within limits.
func (s *sample) defaultStarts(k int) int {
	const fewest, most, work = 2, 32, 1 << 26
	cost := float64(k+8) * float64(s.values()+4*s.n)
	if s.isSparse {
		cost *= 16
	}
	return max(fewest, int(min(most, work/cost))&^1)
}

// spreadSeeds is k-means++: each seed is drawn with a chance that follows its squared distance
// from the earlier ones. Of several draws, the one that lowers the SSE most is kept.
func (s *sample) spreadSeeds(ctx context.Context, measure *gauge, k, draws int, random *rand.Rand) (points, error) {
	seeds := make([]int, 0, k)
	nearest, cumulative := slices.Repeat([]float64{math.Inf(1)}, s.n), floats.CumSum(make([]float64, s.n), s.weights)
	for len(seeds) < k && ctx.Err() == nil {
		candidates := make([]int, min(draws, 1+draws*len(seeds)))
		for i := range candidates {
			// Once every row is a seed this repeats the first, and Lloyd's pass reports too few rows.
			at, _ := slices.BinarySearch(cumulative, (1-random.Float64())*cumulative[s.n-1])
			candidates[i] = min(at, s.n-1)
		}
		distances, sses := measure.from(s.subset(candidates...)), make([]float64, len(candidates))
		for i := range candidates {
			kernel.Min(distances.Row(i), nearest)
		}
		kernel.MulVec(sses, distances, s.weights)
		best := firstLeast(sses)
		seeds = append(seeds, candidates[best])
		copy(nearest, distances.Row(best))
		total := 0.0
		for i, distance := range nearest {
			total += distance * s.weights[i]
			cumulative[i] = total
		}
	}
	return s.subset(seeds...), context.Cause(ctx)
}

// isLower asks for more than rounding, or a choice would follow how the table was saved.
func isLower(a, b float64) bool { return a < b-1e-10*math.Abs(a) }

func firstLeast(costs []float64) (best int) {
	for i, cost := range costs {
		if isLower(cost, costs[best]) {
			best = i
		}
	}
	return best
}

// starting is the parameters of a job with one partition for each start.
type starting struct {
	sample    mr.Shared[sample]
	k, starts int
	init      Init
	stop      stopping
	seed      uint64
}

// descend seeds the task's start, and runs it on the sample.
func (p *starting) descend(t *mr.Task) (d descent, err error) {
	s, random := &p.sample.Get(t)[0], randomFor(p.seed, t.Partition())
	held := mr.Scratch[struct {
		gauge *gauge
		room
	}](t)
	if p.init == InitRandom {
		d.centres = s.subset(random.Perm(s.n)[:p.k]...)
	} else {
		if held.gauge == nil {
			held.gauge = newGauge(metric.Euclidean, s.points)
		}
		if d.centres, err = s.spreadSeeds(t.Context(), held.gauge, p.k, 2+int(math.Log(float64(p.k))), random); err != nil {
			return d, err
		}
	}
	err = d.run(t.Context(), trial{s, &held.room}, p.stop, func(mr.Pass) {})
	if _, tooFew := errors.AsType[tooFewRowsError](err); tooFew {
		err = nil // The whole table may have more.
	}
	return d, err
}

var tryStarts = mr.DefineSource("kmeans.starts", func(p starting) mr.Flow[descent] {
	return mr.Generate(p.starts, func(t *mr.Task, out *mr.Out[descent]) error {
		d, err := p.descend(t)
		out.Emit(d)
		return err
	})
})

// best returns the record that no later one beats. Only that one is held.
func best[T any](ctx context.Context, records mr.Dataset[T], beats func(a, b *T) bool) (winner T, err error) {
	c, err := codec.For[T]()
	found := false
	if err == nil {
		err = records.Each(ctx, func(block []T) error {
			for i := range block {
				if !found || beats(&block[i], &winner) {
					winner, found = c.Clone(block[i])[0], true
				}
			}
			return nil
		})
	}
	return winner, err
}
