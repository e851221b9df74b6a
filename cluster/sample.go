package cluster

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A sample is some rows that stand for all, each for as many as its weight.
type sample struct {
	points
	weights []float64
}

// thinned returns at most n of the points, evenly spaced.
func (p *points) thinned(n int) (some points) {
	for i := range min(n, p.n) {
		some.add(p, i*p.n/min(n, p.n))
	}
	return some
}

// A draw picks the rows whose priority reaches a cut. That is a row's importance over a random
// number that follows from its place in the table, so the partitions make no difference.
// If over twice the size would be picked, the cut is raised to leave just the size, which
// is the priority sampling of Duffield, Lund and Thorup.
type draw struct {
	size int
	// A row's importance is base, plus its squared distance to the nearest of the centres if there are any.
	base    float64
	centres points
	// In a greedy draw nothing is random, and the most important rows are picked.
	greedy bool
	seed   uint64
	cut    float64
	shape  shape
	starts []int64
}

// uniform returns a number in (0, 1] that follows from the seed and the index, by SplitMix64's mixing.
func uniform(seed uint64, index int64) float64 {
	z := hashing.Mix(seed*0xd1b54a32d192ed03 + uint64(index+1)*0x9e3779b97f4a7c15)
	return float64(int64(z>>11)+1) / (1 << 53)
}

// A reservoir holds the rows picked so far.
type reservoir struct {
	rows  points
	picks []pick
	cut   float64 // if it has been raised
}

type pick struct {
	priority, importance float64
	index                int64 // in the table
	at                   int   // in the reservoir's rows
}

func (r *reservoir) offer(d *draw, f finder, p *points, first int64, room *room) {
	var distances []float64
	if f != nil {
		_, distances = f.nearest(p, room)
	}
	for i := range p.n {
		importance, luck := d.base, 1.0
		if f != nil {
			importance += distances[i]
		}
		if !d.greedy {
			luck = uniform(d.seed, first+int64(i))
		}
		if importance >= d.cut*luck && importance/luck >= r.cut {
			r.keep(pick{importance / luck, importance, first + int64(i), i}, p, d.size)
		}
	}
}

func (r *reservoir) keep(p pick, from *points, size int) {
	r.rows.add(from, p.at)
	p.at = len(r.picks)
	if r.picks = append(r.picks, p); len(r.picks) > 2*size+64 {
		r.trim(size + 1)
		r.cut = r.picks[size].priority
	}
}

// trim keeps the first n picks by priority, and their rows in that order.
func (r *reservoir) trim(n int) {
	slices.SortFunc(r.picks, func(a, b pick) int {
		if a.priority != b.priority {
			return cmp.Compare(b.priority, a.priority)
		}
		return cmp.Compare(a.index, b.index)
	})
	r.picks = r.picks[:min(n, len(r.picks))]
	order := make([]int, len(r.picks))
	for i := range r.picks {
		order[i], r.picks[i].at = r.picks[i].at, i
	}
	r.rows = r.rows.subset(order...)
}

// sample weighs each row by the inverse of its chance to have been picked.
func (r *reservoir) sample(d *draw) sample {
	cut := d.cut
	if d.greedy {
		r.trim(d.size)
	} else if r.cut > 0 {
		r.trim(d.size + 1)
		cut = r.picks[d.size].priority
		r.trim(d.size)
	}
	s := sample{r.rows, make([]float64, len(r.picks))}
	for i, p := range r.picks {
		if s.weights[i] = 1; p.importance < cut {
			s.weights[i] = cut / p.importance
		}
	}
	return s
}

var pickRows = mr.Define("cluster.sample", func(d draw, blocks mr.Flow[table.Block]) mr.Flow[reservoir] {
	var f finder
	if d.centres.n > 0 {
		f = newFinder(d.centres)
	}
	return mr.MapPartitions(blocks, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[reservoir]) error {
		r := mr.Scratch[reservoir](t)
		*r = reservoir{rows: points{dense: r.rows.dense[:0]}, picks: r.picks[:0]}
		for b := range in.Records() {
			p := d.shape.of(&b)
			r.offer(&d, f, &p, d.starts[t.Partition()]+b.First, mr.Scratch[room](t))
		}
		out.Emit(*r)
		return nil
	})
})

func (s *source) draw(ctx context.Context, d draw) (sample, error) {
	d.shape, d.starts = s.shape, s.starts
	all := reservoir{picks: make([]pick, 0, d.size+d.size/8)}
	if !s.isSparse {
		all.rows.dense = make([]float64, 0, (d.size+d.size/8)*s.d)
	}
	err := pickRows.Apply(s.blocks, d).Each(ctx, func(partitions []reservoir) error {
		for _, r := range partitions {
			all.cut = max(all.cut, r.cut)
			for _, p := range r.picks {
				all.keep(p, &r.rows, d.size)
			}
		}
		return nil
	})
	if err != nil {
		return sample{}, err
	}
	return all.sample(&d), nil
}

// uniformSample returns about size rows, or all if there are no more.
func (s *source) uniformSample(ctx context.Context, size int, seed uint64) (sample, error) {
	return s.draw(ctx, draw{size: size, base: 1, seed: seed, cut: float64(s.n) / float64(size)})
}

// samples returns a uniform sample, and the one on which to try starts for k clusters. For
// k-means++, half of that one's chances follow the squared distance to k rough centres, so
// that it holds a small, far cluster which the uniform one misses.
func (s *source) samples(ctx context.Context, k int, init Init, seed uint64) (even, tried sample, err error) {
	if err := s.fit(k, s.sampleSize(k)); err != nil {
		return even, tried, err
	}
	even, err = s.uniformSample(ctx, s.sampleSize(k), seed)
	if err != nil || int64(even.n) == s.n || init == InitRandom {
		return even, even, err
	}
	rough, err := newSeeder(&even).spreadRoughly(ctx, k, randomFor(seed, -1))
	if err != nil {
		return even, tried, err
	}
	_, distances := newFinder(rough).nearest(&even.points, new(room))
	typical := max(floats.Sum(distances)/float64(even.n), 0x1p-1000)
	if !number.IsFinite(typical * float64(s.n) * 2) {
		return even, tried, errTooLarge
	}
	cut := 2 * typical * float64(s.n) / float64(even.n)
	tried, err = s.draw(ctx, draw{size: even.n, base: typical, centres: rough, seed: ^seed | 1, cut: cut})
	return even, tried, err
}
