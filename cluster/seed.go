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

// A seeder draws seeds from a sample, start after start.
type seeder struct {
	*sample
	gauge               *gauge
	nearest, cumulative []float64
}

func newSeeder(s *sample) *seeder {
	return &seeder{s, newGauge(metric.Euclidean, s.points), make([]float64, s.n), make([]float64, s.n)}
}

// spread is k-means++: each seed is drawn with a chance that follows its squared distance
// from the earlier ones. Of several draws, the one that lowers the SSE most is kept.
func (s *seeder) spread(ctx context.Context, k, draws int, random *rand.Rand) (points, error) {
	seeds := make([]int, 0, k)
	for s.forget(); len(seeds) < k && ctx.Err() == nil; s.accumulate() {
		candidates := s.draw(min(draws, 1+draws*len(seeds)), random)
		distances, sses := s.gauge.from(s.subset(candidates...)), make([]float64, len(candidates))
		for i := range candidates {
			kernel.Min(distances.Row(i), s.nearest)
		}
		kernel.MulVec(sses, distances, s.weights)
		best := firstLeast(sses)
		seeds = append(seeds, candidates[best])
		copy(s.nearest, distances.Row(best))
	}
	return s.subset(seeds...), context.Cause(ctx)
}

// spreadRoughly is k-means++ with one draw for each seed. Several are drawn and measured at once, and
// each is then kept with the share of its chance that the ones before it have left, which comes to the same.
func (s *seeder) spreadRoughly(ctx context.Context, k int, random *rand.Rand) (points, error) {
	const together = 8
	seeds := make([]int, 0, k)
	for s.forget(); len(seeds) < k && ctx.Err() == nil; s.accumulate() {
		candidates := s.draw(min(together, 1+len(seeds), k-len(seeds)), random)
		distances, bars := s.gauge.from(s.subset(candidates...)), make([]float64, len(candidates))
		for i, row := range candidates[1:] {
			bars[1+i] = random.Float64() * s.nearest[row]
		}
		for i, row := range candidates {
			if s.nearest[row] >= bars[i] {
				seeds = append(seeds, row)
				kernel.Min(s.nearest, distances.Row(i))
			}
		}
	}
	return s.subset(seeds...), context.Cause(ctx)
}

func (s *seeder) forget() {
	for i := range s.nearest {
		s.nearest[i] = math.Inf(1)
	}
	floats.CumSum(s.cumulative, s.weights)
}

func (s *seeder) accumulate() {
	total := 0.0
	for i, distance := range s.nearest {
		total += distance * s.weights[i]
		s.cumulative[i] = total
	}
}

// draw returns n rows by their present chances. Once every row is a seed it repeats the first, and Lloyd's pass reports too few rows.
func (s *seeder) draw(n int, random *rand.Rand) []int {
	rows := make([]int, n)
	for i := range rows {
		at, _ := slices.BinarySearch(s.cumulative, (1-random.Float64())*s.cumulative[s.n-1])
		rows[i] = min(at, s.n-1)
	}
	return rows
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
		seeder *seeder
		room
	}](t)
	if p.init == InitRandom {
		d.centres = s.subset(random.Perm(s.n)[:p.k]...)
	} else {
		if held.seeder == nil {
			held.seeder = newSeeder(s)
		}
		if d.centres, err = held.seeder.spread(t.Context(), p.k, 2+int(math.Log(float64(p.k))), random); err != nil {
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
