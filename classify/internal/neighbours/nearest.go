package neighbours

import (
	"context"
	"math"
	"slices"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
)

// From sampledK neighbours on, a search starts with a sample of one row in sampleStride.
var sampledK = threshold.Size{Normal: 50, Tiny: 3}

const sampleStride = 16

// A queryBatch is the queries of one pass over the rows.
type queryBatch struct {
	Space
	points
	k           int
	excludeSelf bool
	// radii, unless it is empty, holds for each query a distance beyond which rows are passed over.
	radii   []float64
	sampled bool
}

// search returns lists that hold each query's k nearest rows. For a large k, most of the work would go on rows that
// later ones displace. So a sample first gives each query a radius that is all but sure to hold k rows.
func (q queryBatch) search(ctx context.Context, rows mr.Dataset[learn.Rows]) ([]candidates, error) {
	if q.k < sampledK.Get() {
		return q.pass(ctx, rows)
	}
	// The sample is expected to hold so many of the k nearest, and the trial asks for five deviations more.
	expected := float64(q.k) / sampleStride
	trial := q
	trial.k = int(expected + 5*math.Sqrt(expected) + 3)
	trial.sampled = true
	guesses, err := trial.pass(ctx, rows)
	if err != nil {
		return nil, err
	}
	bounded := q
	for _, guess := range guesses {
		guess.trim(trial.k)
		bounded.radii = append(bounded.radii, guess.radius)
	}
	best, err := bounded.pass(ctx, rows)
	if slices.ContainsFunc(best, func(s candidates) bool { return len(s.rows) < q.k && !math.IsInf(s.radius, 1) }) {
		return q.pass(ctx, rows)
	}
	return best, err
}

func (q queryBatch) pass(ctx context.Context, rows mr.Dataset[learn.Rows]) ([]candidates, error) {
	return nearestRows.Apply(rows, q).One(ctx)
}

// nearestRows maps each block to the candidates of each query, and merges the lists. Rows have a total order, so
// the result does not depend on how they are grouped: a task keeps one set of lists, whose radii keep shrinking.
var nearestRows = mr.Define("knn.search", func(q queryBatch, blocks mr.Flow[learn.Rows]) mr.Flow[[]candidates] {
	return mr.Aggregate(blocks, mr.Aggregator[learn.Rows, []candidates]{
		Exact: true,
		Zero: func() []candidates {
			lists := make([]candidates, len(q.rows))
			capacity := maxCandidates(q.k)
			all := make([]Neighbour, len(lists)*capacity)
			for query := range lists {
				lists[query] = candidates{all[query*capacity:][:0:capacity], math.Inf(1)}
			}
			for query, radius := range q.radii {
				lists[query].radius = radius
			}
			return lists
		},
		Add: func(t *mr.Task, lists *[]candidates, blocks []learn.Rows) {
			for i := range blocks {
				q.offer(*lists, &blocks[i], mr.Scratch[searchScratch](t))
			}
		},
		Merge: func(lists, later *[]candidates) {
			for query, list := range *later {
				(*lists)[query].merge(list, q.k)
			}
		},
	})
})

// offer adds to each query's list the rows of a block that are within its radius.
func (q *queryBatch) offer(lists []candidates, b *learn.Rows, scratch *searchScratch) {
	rows := q.Space.points(b, false, &scratch.pointScratch)
	if q.sampled {
		var sample points
		for i, row := range rows.rows {
			if hashing.Mix(uint64(row))%sampleStride == 0 {
				sample.add(&rows, i)
			}
		}
		rows = sample
		if len(rows.rows) == 0 {
			return
		}
	}
	q.compare(q.points, rows, scratch, func(query, row int, distance float64) float64 {
		n := Neighbour{Row: rows.rows[row], Distance: distance}
		switch {
		case q.sampled: // Only its distances are used.
		case len(b.Classes) > 0:
			n.Label = float64(b.Classes[row])
		case len(b.Values) > 0:
			n.Label = b.Values[row]
		}
		if !q.excludeSelf || n.Row != q.rows[query] {
			lists[query].offer(n, q.k)
		}
		return lists[query].radius
	})
}
