package cluster

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A sample is some rows that stand for all, each for as many as its weight.
type sample struct {
	points
	weights []float64
}

// A draw picks the rows of highest priority: a row's importance over a random number
// from its place in the table. This is the priority sampling of Duffield, Lund and Thorup.
type draw struct {
	size int
	// A row's importance is base, plus its squared distance to the nearest of the centres if there are any.
	base    float64
	centres points
	// With seed 0 nothing is random, and the most important rows are picked.
	seed uint64
	// cut is a priority that more than size rows are all but sure to pass.
	cut    float64
	shape  shape
	starts []int64
}

// uniform returns a number in (0, 1] that follows from the seed and the index, by SplitMix64's mixing.
func uniform(seed uint64, index int64) float64 {
	z := seed*0xd1b54a32d192ed03 + uint64(index+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return float64(int64((z^z>>31)>>11)+1) / (1 << 53)
}

// A reservoir holds at least the draw's size and one more of the rows that it has been offered.
type reservoir struct {
	rows  points
	picks []pick
	cut   float64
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
	r.cut = max(r.cut, d.cut)
	for i := range p.n {
		importance, luck := d.base, 1.0
		if f != nil {
			importance += distances[i]
		}
		if d.seed != 0 {
			luck = uniform(d.seed, first+int64(i))
		}
		if importance*(1+1e-15) >= r.cut*luck {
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
	r.trim(d.size + 1)
	var threshold float64
	if len(r.picks) > d.size && d.seed != 0 {
		threshold = r.picks[d.size].priority
	}
	r.trim(d.size)
	s := sample{r.rows, make([]float64, len(r.picks))}
	for i, p := range r.picks {
		if s.weights[i] = 1; p.importance < threshold {
			s.weights[i] = threshold / p.importance
		}
	}
	return s
}

var pickRows = mr.Define("cluster.sample", func(d draw, blocks mr.Flow[table.Block]) mr.Flow[reservoir] {
	var f finder
	if d.centres.n > 0 {
		f = newFinder(d.centres)
	}
	return mr.Aggregate(blocks, mr.Aggregator[table.Block, reservoir]{
		Add: func(t *mr.Task, r *reservoir, blocks []table.Block) {
			for i := range blocks {
				p := d.shape.of(&blocks[i])
				r.offer(&d, f, &p, d.starts[t.Partition()]+blocks[i].First, mr.Scratch[room](t))
			}
		},
		Merge: func(r, other *reservoir) {
			for _, p := range other.picks {
				r.keep(p, &other.rows, d.size)
			}
		},
		Exact: true,
	})
})

func (s *source) draw(ctx context.Context, d draw) (sample, error) {
	d.shape, d.starts = s.shape, s.starts
	d.cut = d.base * float64(s.n) / (float64(d.size) + 10*math.Sqrt(float64(d.size)) + 100)
	r, err := pickRows.Apply(s.blocks, d).One(ctx)
	return r.sample(&d), err
}

// uniformSample returns up to size rows in a random order, which does not depend on the partitions.
func (s *source) uniformSample(ctx context.Context, size int, seed uint64) (sample, error) {
	return s.draw(ctx, draw{size: size, base: 1, seed: seed})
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
	rough, err := even.spreadSeeds(ctx, newRuler(even.points), k, 1, randomFor(seed, -1))
	if err != nil {
		return even, tried, err
	}
	_, distances := newFinder(rough).nearest(&even.points, new(room))
	typical := max(floats.Sum(distances)/float64(even.n), 0x1p-900)
	tried, err = s.draw(ctx, draw{size: even.n, base: typical, centres: rough, seed: ^seed | 1})
	return even, tried, err
}
