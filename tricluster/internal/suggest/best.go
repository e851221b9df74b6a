package suggest

import (
	"cmp"
	"context"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/box"
	"github.com/quarry/quarry/tricluster/internal/relation"
)

// A Suggestion is an empty cell, with its score and the box that gave it.
type Suggestion struct {
	Cell  []uint32
	Score float64
	Box   box.Box
}

// Best returns the n cells with the highest scores. Ties go to the cell that sorts first, and then to
// the box that is listed first. If some members are given, a cell must have one of them.
func Best(ctx context.Context, r *relation.Relation, rule Rule, boxes *box.Collection, n int, members []relation.Member) ([]Suggestion, error) {
	cells := 1.0
	for _, size := range r.Sizes {
		cells *= float64(size)
	}
	n = int(min(float64(n), cells-float64(r.Len), relation.MaxTuples))
	if n <= 0 {
		return nil, nil
	}
	// A task holds up to twice as many, and so does the merge of two tasks.
	bytes := 4 * (56 + 4*(r.Arity()+box.Width(r.Arity())))
	if err := r.Session.Fit("the list of suggestions", float64(n)*float64(bytes)); err != nil {
		return nil, err
	}
	best, err := bestJob.Apply(boxes.Batches, bestParams{rule, n, members}).One(ctx)
	best.trim(n)
	return best.found, err
}

type bestParams struct {
	rule    Rule
	n       int
	members []relation.Member
}

// bestJob keeps the best cells so far, and looks into a box only if its bound reaches the worst of them.
//
//	in:  the boxes
//	out: a ranking that holds the n best cells
var bestJob = mr.Define("tricluster.suggest", func(p bestParams, in mr.Flow[box.Batch]) mr.Flow[ranking] {
	return mr.Aggregate(in, mr.Aggregator[box.Batch, ranking]{
		Exact: true,
		Add: func(t *mr.Task, best *ranking, batches []box.Batch) {
			s := p.rule.scorer(t)
			for _, batch := range batches {
				for b := range batch.All() {
					if most := bound(b); most > 0 && most >= best.last.Score && !isFull(b) {
						p.searchBox(s, b, best)
					}
				}
			}
		},
		Merge: func(best, later *ranking) {
			best.found = append(best.found, later.found...)
			best.trim(p.n)
		},
	})
})

func (p *bestParams) searchBox(s *scorer, b box.Box, best *ranking) {
	s.load(b)
	if len(p.members) == 0 {
		p.searchCells(s, -1, 0, best)
	}
	for _, m := range p.members {
		if place, found := slices.BinarySearch(s.sets[m.Axis], m.ID); found {
			p.searchCells(s, m.Axis, place, best)
		}
	}
}

// searchCells offers the current box's cells: those with a place on a fixed axis, or all if that is negative.
func (p *bestParams) searchCells(s *scorer, fixed, place int, best *ranking) {
	for axis := range s.sets {
		s.moveTo(axis, 0)
	}
	if fixed >= 0 {
		s.moveTo(fixed, place)
	}
	for more := true; more; more = s.advance(fixed) {
		score := s.score(best.last.Score)
		if score == 0 {
			continue
		}
		if compareCells(Suggestion{Cell: s.cell, Score: score}, best.last) > 0 {
			if s.thin {
				return // Its other cells have the same score, and sort later.
			}
			continue
		}
		best.found = append(best.found, Suggestion{slices.Clone(s.cell), score, slices.Clone(s.box)})
		if len(best.found) >= max(2*p.n, heldAtOnce.Get()) {
			best.trim(p.n)
		}
	}
}

// A ranking holds the best cells so far, among others.
type ranking struct {
	found []Suggestion
	// last is a cell that n others equal or beat, once there is one.
	last Suggestion
}

func compareCells(a, b Suggestion) int {
	if a.Score != b.Score {
		return cmp.Compare(b.Score, a.Score)
	}
	return slices.Compare(a.Cell, b.Cell)
}

// trim keeps the n best cells, in order, each with its best box.
func (r *ranking) trim(n int) {
	slices.SortFunc(r.found, func(a, b Suggestion) int {
		if c := cmp.Or(slices.Compare(a.Cell, b.Cell), cmp.Compare(b.Score, a.Score)); c != 0 {
			return c
		}
		return box.Compare(a.Box, b.Box)
	})
	r.found = slices.CompactFunc(r.found, func(a, b Suggestion) bool { return slices.Equal(a.Cell, b.Cell) })
	slices.SortFunc(r.found, compareCells)
	if len(r.found) >= n {
		r.found, r.last = r.found[:n], r.found[n-1]
	}
}
