package suggest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster/internal/box"
	"github.com/quarry/quarry/tricluster/internal/lookup"
	"github.com/quarry/quarry/tricluster/internal/relation"
)

// Scores say how high held-out tuples rank.
type Scores struct {
	Tuples, Known              int64
	MRR, HitsAt10, BaselineMRR float64
}

// Evaluate ranks the first value of each held-out tuple, and then its last, among all the values of that
// column. Values that make another tuple, given or held out, are left out, and ties take their mean rank.
func Evaluate(ctx context.Context, r *relation.Relation, rule Rule, boxes *box.Collection, heldOut table.Data) (s Scores, _ error) {
	tuples, sizes, err := readHeldOut(ctx, r, heldOut)
	if err != nil {
		return s, err
	}
	p := rankParams{rule, sizes, queriesOf(tuples, r.Arity())}
	ranks, err := rankByBoxesJob.Apply(boxes.Batches, p).Collect(ctx)
	if err != nil {
		return s, err
	}
	if len(ranks) == 0 {
		return s, errors.New("there is no held-out row to test on that is not also in the input")
	}
	baseline, err := rankByPopularityJob.Apply(r.Tuples, p).Collect(ctx)
	s.Tuples = int64(len(ranks) / 2)
	s.Known = int64(len(tuples)) - s.Tuples
	s.MRR, s.BaselineMRR = meanReciprocal(ranks), meanReciprocal(baseline)
	s.HitsAt10 = float64(sort.Search(len(ranks), func(i int) bool { return ranks[i] > 10 })) / float64(len(ranks))
	return s, err
}

// meanReciprocal sorts the ranks, so that the sum does not depend on how they were partitioned.
func meanReciprocal(ranks []float64) (sum float64) {
	slices.Sort(ranks)
	for _, rank := range ranks {
		sum += 1 / rank
	}
	return sum / float64(len(ranks))
}

type rankParams struct {
	rule    Rule
	sizes   []int
	queries []query
}

// A candidate is an id that might answer a group of queries. All of a group's queries give it the same score.
type candidate struct{ group, id uint32 }

type scoredCandidate = mr.Pair[candidate, float64]

// rankByBoxesJob ranks the answers by their scores. Each query is a group.
//
//	in:     the boxes
//	map:    box → ⟨(query, id), score⟩, for each query whose line passes through it and each empty cell there
//	reduce: the highest score of each, and then the scores of a query → the rank of each answer
var rankByBoxesJob = mr.Define("tricluster.test", func(p rankParams, in mr.Flow[box.Batch]) mr.Flow[float64] {
	// A box finds its queries by their ids on the other end's axis.
	last := len(p.sizes) - 1
	byEnd := map[relation.Member][]int{}
	groups := make([][]int, len(p.queries))
	for i, q := range p.queries {
		end := relation.Member{Axis: last - q.axis, ID: q.cell[last-q.axis]}
		byEnd[end], groups[i] = append(byEnd[end], i), []int{i}
	}
	scores := mr.MapPartitions(in, func(t *mr.Task, in mr.In[box.Batch], out *mr.Out[scoredCandidate]) error {
		p.emitGroups(t, groups, out)
		s := p.rule.scorer(t)
		var sets [][]uint32
		var crossing []int
		for batch := range in.Borrowed() {
			for b := range batch.All() {
				if isFull(b) {
					continue
				}
				sets, crossing = s.reader.Members(sets, b), crossing[:0]
				for _, axis := range []int{0, last} {
					for _, id := range sets[axis] {
						crossing = p.appendCrossing(crossing, byEnd[relation.Member{Axis: axis, ID: id}], sets)
					}
				}
				if len(crossing) > 0 {
					s.load(b)
				}
				for _, i := range crossing {
					s.scoreLine(&p.queries[i], uint32(i), out)
				}
			}
		}
		return nil
	})
	return p.rank(mr.ReduceByKey(scores, func(a, b float64) float64 { return max(a, b) }), groups)
})

// appendCrossing appends those of some queries whose ids on the middle axes are in a box.
func (p *rankParams) appendCrossing(crossing, queries []int, sets [][]uint32) []int {
	for _, i := range queries {
		inside := true
		for axis := 1; axis < len(sets)-1 && inside; axis++ {
			_, inside = lookup.Search(sets[axis], p.queries[i].cell[axis])
		}
		if inside {
			crossing = append(crossing, i)
		}
	}
	return crossing
}

// scoreLine emits the score of each empty cell on a query's line through the current box.
func (s *scorer) scoreLine(q *query, group uint32, out *mr.Out[scoredCandidate]) {
	for axis, id := range q.cell {
		place, _ := lookup.Search(s.sets[axis], id)
		s.moveTo(axis, place)
	}
	for place, id := range s.sets[q.axis] {
		s.moveTo(q.axis, place)
		if score := s.score(0); score > 0 {
			mr.Emit(out, candidate{group, id}, score)
		}
	}
}

// rankByPopularityJob ranks the answers by how many tuples have them with the query's middle values.
// A group is the queries on one axis with the same middle values.
//
//	in:     the tuples
//	map:    (g, m, b) → ⟨(first of m, g), 1⟩, ⟨(last of m, b), 1⟩
//	reduce: the sum of each, and then the sums of a group → the rank of each answer
var rankByPopularityJob = mr.Define("tricluster.baseline", func(p rankParams, in mr.Flow[relation.Tuples]) mr.Flow[float64] {
	type groupKey struct {
		axis   int
		middle string
	}
	last := len(p.sizes) - 1
	numbers := map[groupKey]uint32{}
	var groups [][]int
	for i, q := range p.queries {
		key := groupKey{q.axis, lookup.AsString(q.cell[1:last])}
		if _, known := numbers[key]; !known {
			numbers[key], groups = uint32(len(groups)), append(groups, nil)
		}
		groups[numbers[key]] = append(groups[numbers[key]], i)
	}
	ones := mr.MapPartitions(in, func(t *mr.Task, in mr.In[relation.Tuples], out *mr.Out[scoredCandidate]) error {
		p.emitGroups(t, groups, out)
		for batch := range in.Borrowed() {
			for tuple := range batch.All() {
				for _, axis := range []int{0, last} {
					if group, wanted := numbers[groupKey{axis, lookup.AsString(tuple[1:last])}]; wanted {
						mr.Emit(out, candidate{group, tuple[axis]}, 1)
					}
				}
			}
		}
		return nil
	})
	return p.rank(mr.ReduceByKey(ones, func(a, b float64) float64 { return a + b }), groups)
})

// emitGroups gives each group a score of 0, so that it is ranked even if nothing else scores it.
func (p *rankParams) emitGroups(t *mr.Task, groups [][]int, out *mr.Out[scoredCandidate]) {
	if t.Partition() == 0 {
		for group := range groups {
			mr.Emit(out, candidate{group: uint32(group)}, 0)
		}
	}
}

type scoredID struct {
	id    uint32
	score float64
}

// rank gives the rank of each answer that is not a tuple. An id without a score has 0.
func (p *rankParams) rank(scores mr.Flow[scoredCandidate], groups [][]int) mr.Flow[float64] {
	byGroup := mr.Map(scores, func(c scoredCandidate) mr.Pair[uint32, scoredID] {
		return mr.Pair[uint32, scoredID]{Key: c.Key.group, Value: scoredID{c.Key.id, c.Value}}
	})
	type groupScores = mr.Pair[uint32, []scoredID]
	grouped := mr.ReduceSlices(byGroup, func(group uint32, scored []scoredID, out *mr.Out[groupScores]) {
		slices.SortFunc(scored, func(a, b scoredID) int { return cmp.Compare(a.id, b.id) })
		mr.Emit(out, group, scored)
	})
	return mr.MapBlocks(grouped, func(t *mr.Task, block []groupScores, out *mr.Out[float64]) error {
		reader := p.rule.index.Reader(t)
		for _, group := range block {
			var all []float64
			for _, s := range group.Value {
				all = append(all, s.score)
			}
			slices.Sort(all)
			for _, i := range groups[group.Key] {
				q := &p.queries[i]
				rankAnswers(q.answers, reader.Line(q.axis, q.cell).IDs, group.Value, all, p.sizes[q.axis], out)
			}
		}
		return nil
	})
}

// rankAnswers ranks each answer among the size ids of its axis, less the other answers and those given.
// Scored is in order of id, and all holds the same scores, sorted.
func rankAnswers(answers, given []uint32, scored []scoredID, all []float64, size int, out *mr.Out[float64]) {
	scoreOf := func(id uint32) float64 {
		if i, found := slices.BinarySearchFunc(scored, id, func(s scoredID, id uint32) int { return cmp.Compare(s.id, id) }); found {
			return scored[i].score
		}
		return 0
	}
	answers = slices.DeleteFunc(slices.Clone(answers), func(id uint32) bool { return relation.Member{ID: id}.In(given) })
	var leftOut []float64
	for _, id := range slices.Concat(answers, given) {
		leftOut = append(leftOut, scoreOf(id))
	}
	slices.Sort(leftOut)
	rivals := func(beats func(float64) bool) int {
		count := func(sorted []float64) int {
			return len(sorted) - sort.Search(len(sorted), func(i int) bool { return beats(sorted[i]) })
		}
		return count(all) - count(leftOut)
	}
	for _, id := range answers {
		score := scoreOf(id)
		above, notBelow := rivals(func(x float64) bool { return x > score }), size-len(leftOut)
		if score > 0 {
			notBelow = rivals(func(x float64) bool { return x >= score })
		}
		out.Emit(1 + float64(above+notBelow)/2)
	}
}
