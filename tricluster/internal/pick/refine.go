package pick

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/box"
	"github.com/quarry/quarry/tricluster/internal/density"
	"github.com/quarry/quarry/tricluster/internal/lookup"
	"github.com/quarry/quarry/tricluster/internal/relation"
)

const (
	// maxSweeps ends a search that goes round in circles.
	maxSweeps = 32
	// A refined box that adds less than minNewShare of its tuples is an earlier one again.
	minNewShare = 0.1
	// triesPerPick bounds the work on data whose boxes all end in the same few.
	triesPerPick = 8
)

// Rules are what a refined box must keep to.
type Rules struct {
	box.Filter
	// Delta is how far a value may be from that of the pick's least generator, if tuples have values.
	Delta float64
}

// Refined is [Greedy] with each pick replaced by the dense box around it before the next is chosen.
// A pick that ends in an earlier box is dropped. If tuples have values, the index must give them.
func Refined(ctx context.Context, index *density.Index, boxes *box.Collection, tuples int64, n int, rules Rules) (kept []Pick, _ error) {
	c := newChooser(index, boxes)
	defer c.release()
	var tried []Pick
	for len(kept) < n && len(tried)/triesPerPick < n && tuples > 0 {
		seed, found, err := c.next(ctx, tried)
		if err != nil || !found {
			return kept, err
		}
		refined, err := refineJob.Apply(boxes.Batches.Session(), refineParams{*index, rules, kept, seed.Box}).One(ctx)
		if err != nil {
			return nil, err
		}
		if float64(refined.Added) < minNewShare*float64(refined.Covered) {
			tried = append(tried, seed) // Its tuples count as covered, so that its near-copies are not tried too.
			continue
		}
		tried, kept = append(tried, refined), append(kept, refined)
		tuples -= int64(refined.Added)
	}
	return kept, nil
}

type refineParams struct {
	index   density.Index
	rules   Rules
	earlier []Pick
	seed    box.Box
}

// refineJob refines one pick.
//
//	in:  nothing but the index
//	out: the pick, with its refined sets
var refineJob = mr.DefineSource("tricluster.refine", func(p refineParams) mr.Flow[Pick] {
	return mr.Generate(1, func(t *mr.Task, out *mr.Out[Pick]) error {
		reader := p.index.Reader(t)
		r := refiner{Rules: p.rules, reader: reader, earlier: newCover(reader, p.earlier), none: newCover(reader, nil)}
		r.counts = make([]uint32, slices.Max(reader.Sizes))
		out.Emit(r.refine(p.seed))
		return nil
	})
})

type refiner struct {
	Rules
	reader        *density.Reader
	earlier, none *cover
	// centre is the value that others must be near, if tuples have values.
	centre float64
	// counts holds the tuples in each id's slice, and touched the ids for which that is not 0.
	counts, touched []uint32
}

// refine settles the seed. Two boxes that overlap can settle as one loose box around both, so it
// also starts again from single slices of the outcome, of which the thinner lie in just one of the
// two. It returns the outcome with the most new tuples × density², or the seed if none passes the filters.
func (r *refiner) refine(seed box.Box) Pick {
	if r.reader.Valued {
		line := r.reader.Line(0, seed.LeastGenerator())
		i, _ := lookup.Search(line.IDs, seed.LeastGenerator()[0])
		r.centre = r.reader.Value(&line, i)
	}
	sets := r.reader.Members(nil, seed)
	best, _ := r.measure(seed, sets)
	bestScore := -1.0
	offer := func(sets [][]uint32) {
		p, score := r.measure(seed, sets)
		if score > bestScore && r.Passes(sets, p.Covered) {
			best, bestScore = p, score
		}
	}
	settled := r.settle(sets, 0)
	offer(settled)
	for axis, set := range settled {
		r.countSlices(settled, axis)
		thinFirst := slices.Clone(set)
		slices.SortStableFunc(thinFirst, func(a, b uint32) int { return cmp.Compare(r.counts[a], r.counts[b]) })
		for _, place := range slices.Compact([]int{0, len(set) / 4, len(set) / 2}) {
			slice := slices.Clone(settled)
			slice[axis] = thinFirst[place : place+1]
			offer(r.settle(slice, axis+1))
		}
	}
	return best
}

func (r *refiner) measure(seed box.Box, sets [][]uint32) (p Pick, score float64) {
	p = Pick{Box: seed, Refined: sets, Covered: r.none.uncovered(sets), Added: r.earlier.uncovered(sets)}
	density := float64(p.Covered) / volume(sets)
	return p, float64(p.Added) * density * density
}

func volume(sets [][]uint32) float64 {
	cells := 1.0
	for _, set := range sets {
		cells *= float64(len(set))
	}
	return cells
}

// settle replaces each set in turn, from a first axis, by the ids whose slices are dense enough, until none changes.
func (r *refiner) settle(start [][]uint32, first int) [][]uint32 {
	sets := slices.Clone(start)
	for step, unchanged := 0, 0; step < maxSweeps*len(sets) && unchanged < len(sets); step++ {
		axis := (first + step) % len(sets)
		r.countSlices(sets, axis)
		covered := 0.0
		for _, id := range sets[axis] {
			covered += float64(r.counts[id])
		}
		least := leastSlice(covered/float64(len(sets[axis])), covered/volume(sets))
		var set []uint32
		for _, id := range r.touched {
			if float64(r.counts[id]) > least {
				set = append(set, id)
			}
		}
		slices.Sort(set)
		switch {
		case len(set) == 0:
			return start // Only a search that was cut short can leave a slice without a tuple to start from.
		case slices.Equal(set, sets[axis]):
			unchanged++
		default:
			sets[axis], unchanged = set, 0
		}
	}
	return sets
}

// leastSlice returns how many tuples a member's slice must exceed, given their mean and the box's density.
// That is half the mean, or up to three quarters of it where chance cannot explain so few: four
// binomial standard deviations below. The higher bar keeps apart boxes that overlap widely.
func leastSlice(mean, density float64) float64 {
	deviation := math.Sqrt(mean * (1 - density))
	return max(mean/2, min(mean*3/4, mean-4*deviation))
}

// countSlices counts, for every id of an axis, its tuples within the box's other sets.
func (r *refiner) countSlices(sets [][]uint32, axis int) {
	for _, id := range r.touched {
		r.counts[id] = 0
	}
	r.touched = r.touched[:0]
	r.reader.Lines(axis, sets, func(_ []int, line *density.Line) {
		for i, id := range line.IDs {
			if r.reader.Valued && !relation.Near(r.reader.Value(line, i), r.centre, r.Delta) {
				continue
			}
			if r.counts[id] == 0 {
				r.touched = append(r.touched, id)
			}
			r.counts[id]++
		}
	})
}
