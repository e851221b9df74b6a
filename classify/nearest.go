package classify

import (
	"context"
	"math"
	"slices"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
)

// From sampledK neighbours on, a search starts with one row in sampleStride.
const sampledK, sampleStride = 50, 16

// A queryBatch is the queries of one pass over the rows.
type queryBatch struct {
	space
	points
	k       int
	notSelf bool
	// reaches, unless it is empty, holds for each query a distance beyond which rows are passed over.
	reaches []float64
	sampled bool
}

// search returns lists that hold each query's k nearest rows. For a large k, most of the work would go on rows that
// later ones displace. So a sample first gives each query a reach that is all but sure to hold k rows.
func (q queryBatch) search(ctx context.Context, rows mr.Dataset[learn.Rows]) ([]shortlist, error) {
	if q.k < sampledK {
		return q.pass(ctx, rows)
	}
	trial, expected := q, float64(q.k)/sampleStride
	trial.k, trial.sampled = int(expected+5*math.Sqrt(expected)+3), true
	guesses, err := trial.pass(ctx, rows)
	if err != nil {
		return nil, err
	}
	bounded := q
	for _, guess := range guesses {
		guess.cut(trial.k)
		bounded.reaches = append(bounded.reaches, guess.reach)
	}
	best, err := bounded.pass(ctx, rows)
	if slices.ContainsFunc(best, func(s shortlist) bool { return len(s.rows) < q.k && !math.IsInf(s.reach, 1) }) {
		return q.pass(ctx, rows)
	}
	return best, err
}

func (q queryBatch) pass(ctx context.Context, rows mr.Dataset[learn.Rows]) ([]shortlist, error) {
	return nearestRows.Apply(rows, q).One(ctx)
}

// nearestRows is exact in the aggregator's sense too: rows have a total order, so one set of
// shortlists serves all of a task's partitions, and their reach keeps tightening.
var nearestRows = mr.Define("knn.search", func(q queryBatch, blocks mr.Flow[learn.Rows]) mr.Flow[[]shortlist] {
	return mr.Aggregate(blocks, mr.Aggregator[learn.Rows, []shortlist]{
		Exact: true,
		Zero: func() []shortlist {
			lists, room := make([]shortlist, len(q.rows)), longest(q.k)
			all := make([]Neighbour, len(lists)*room)
			for query := range lists {
				lists[query] = shortlist{all[query*room:][:0:room], math.Inf(1)}
			}
			for query, reach := range q.reaches {
				lists[query].reach = reach
			}
			return lists
		},
		Add: func(t *mr.Task, lists *[]shortlist, blocks []learn.Rows) {
			for i := range blocks {
				q.offer(*lists, &blocks[i], mr.Scratch[searchRoom](t))
			}
		},
		Merge: func(lists, later *[]shortlist) {
			for query, list := range *later {
				(*lists)[query].merge(list, q.k)
			}
		},
	})
})

func (q *queryBatch) offer(lists []shortlist, b *learn.Rows, room *searchRoom) {
	rows := q.space.points(b, false, &room.pointRoom)
	if q.sampled {
		var sample points
		for i, row := range rows.rows {
			if hashing.Mix(uint64(row))%sampleStride == 0 {
				sample.add(&rows, i)
			}
		}
		if rows = sample; len(rows.rows) == 0 {
			return
		}
	}
	q.compare(q.points, rows, room, func(query, row int, distance float64) float64 {
		n := Neighbour{Row: rows.rows[row], Distance: distance}
		switch {
		case q.sampled: // Only its distances are used.
		case len(b.Classes) > 0:
			n.label = float64(b.Classes[row])
		case len(b.Values) > 0:
			n.label = b.Values[row]
		}
		if !q.notSelf || n.Row != q.rows[query] {
			lists[query].offer(n, q.k)
		}
		return lists[query].reach
	})
}
