package recommend

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// One matrix product scores so many lines against so many items.
var (
	batchLines = threshold.Size{Normal: 64, Tiny: 3}
	batchItems = threshold.Size{Normal: 256, Tiny: 5}
)

// A list is the best items for one user or item, best first.
type list struct {
	Line   int
	Items  []uint32
	Scores []float64
}

// offer adds an item in its place, after those that tie, and returns the score that the next must exceed.
func (l *list) offer(item uint32, score float64, count int) (floor float64) {
	place := len(l.Items)
	for place > 0 && l.Scores[place-1] < score {
		place--
	}
	l.Items, l.Scores = slices.Insert(l.Items, place, item), slices.Insert(l.Scores, place, score)
	if len(l.Items) < count {
		return math.Inf(-1)
	}
	l.Items, l.Scores = l.Items[:count], l.Scores[:count]
	return l.Scores[count-1]
}

// A ranking finds the best items for each line.
type ranking struct {
	Step  halfStep
	Count int
	// Stride takes only every so many lines.
	Stride int
	// Similar says that the lines are items, and that the fixed vectors have unit length.
	Similar bool
	// Popularity is [Model.Popularity], and Popular lists the first Count items by it.
	Popularity       mr.Shared[float64]
	Popular          []uint32
	PopularityWeight float64
}

func (m *Model) newRanking(ctx context.Context, session *mr.Session, count int, similar bool) (r ranking, err error) {
	vectors := m.ItemVectors
	if similar {
		vectors = slices.Clone(vectors)
		for vector := range slices.Chunk(vectors, m.Settings.width()) {
			clear(vector[:m.Settings.used()-m.Settings.Factors])
			kernel.Normalise(vector)
		}
	}
	popular := m.byPopularity()
	r = ranking{Count: count, Stride: 1, Similar: similar, Popular: popular[:min(count, len(popular))]}
	if !similar {
		r.PopularityWeight = m.PopularityWeight
	}
	if r.Step, err = newHalfStep(ctx, session, m.Settings, userSide, vectors); err != nil {
		return r, err
	}
	r.Popularity, err = mr.BroadcastSlice(ctx, session, m.Popularity)
	return r, err
}

func (r *ranking) release(session *mr.Session) {
	r.Step.Fixed.Release(session)
	r.Popularity.Release(session)
}

// byPopularity returns the items that were learnt from, the most popular first.
func (m *Model) byPopularity() (items []uint32) {
	for item, share := range m.Popularity {
		if share > 0 {
			items = append(items, uint32(item))
		}
	}
	slices.SortStableFunc(items, func(a, b uint32) int { return cmp.Compare(m.Popularity[b], m.Popularity[a]) })
	return items
}

// rankJob solves for each user's vector from their links alone, so a new user is served as a known one is.
var rankJob = mr.Define("recommend.rank", func(r ranking, in mr.Flow[lines]) mr.Flow[list] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[lines], out *mr.Out[list]) error {
		k := ranker{ranking: &r, solver: r.Step.solver(t), popularity: r.Popularity.Get(t)}
		for l := range in.Records() {
			var chosen []int
			for i := range l.Ends {
				if (l.First+i)%r.Stride == 0 && (!r.Similar || k.popularity[l.First+i] > 0) {
					chosen = append(chosen, i)
				}
			}
			for batch := range slices.Chunk(chosen, batchLines.Get()) {
				if err := t.Context().Err(); err != nil {
					return err
				}
				out.EmitBlock(k.rank(&l, batch))
			}
		}
		return nil
	})
})

type ranker struct {
	*ranking
	solver                      *solver
	popularity                  []float64
	queries, transposed, scores []float64
}

func (k *ranker) rank(l *lines, batch []int) []list {
	set, items, n := &k.Step.Settings, k.solver.fixed, len(batch)
	queries := set.view(kernel.Resize(&k.queries, n*set.width()))
	clear(k.queries)
	lists, floors, owned := make([]list, n), make([]float64, n), make([][]uint32, n)
	for q, i := range batch {
		lists[q].Line, floors[q] = l.First+i, math.Inf(-1)
		others, values := l.at(i)
		switch {
		case k.Similar:
			copy(queries.Row(q), items.Row(l.First+i))
			owned[q] = []uint32{uint32(l.First + i)}
		case len(others) == 0 && !set.Ratings:
			floors[q] = math.Inf(1)
			for _, item := range k.Popular {
				lists[q].offer(item, k.popularity[item], k.Count)
			}
		default:
			k.solver.solve(queries.Row(q), others, values)
			owned[q] = others
		}
	}
	transposed := kernel.Dense(kernel.Resize(&k.transposed, len(k.queries)), set.width(), n)
	kernel.Transpose(transposed, queries)
	step := batchItems.Get()
	for first := 0; first < items.Rows; first += step {
		rows := min(step, items.Rows-first)
		scores := kernel.Dense(kernel.Resize(&k.scores, rows*n), rows, n)
		kernel.Mul(scores, items.Part(first, 0, rows, items.Columns), transposed)
		for i := range rows {
			bonus := k.PopularityWeight * k.popularity[first+i]
			for q, product := range scores.Row(i) {
				score := product + bonus
				if score <= floors[q] || k.popularity[first+i] == 0 {
					continue
				}
				if _, has := slices.BinarySearch(owned[q], uint32(first+i)); !has {
					floors[q] = lists[q].offer(uint32(first+i), score, k.Count)
				}
			}
		}
	}
	return lists
}

// naming turns lists into rows.
type naming struct {
	Lines, Items mr.Shared[string]
	// Scale, if it is set, turns scores into ratings.
	Scale *ratingScale
}

var nameJob = mr.Define("recommend.name", func(n naming, lists mr.Flow[list]) mr.Flow[table.Batch] {
	return mr.MapBlocks(lists, func(t *mr.Task, lists []list, out *mr.Out[table.Batch]) error {
		lines, items := n.Lines.Get(t), n.Items.Get(t)
		columns := make([]table.Column, 4)
		for _, l := range lists {
			for i, score := range l.Scores {
				if n.Scale != nil {
					score = n.Scale.rating(score)
				}
				columns[0].Text = append(columns[0].Text, lines[l.Line])
				columns[1].Ints = append(columns[1].Ints, int64(i+1))
				columns[2].Text = append(columns[2].Text, items[l.Items[i]])
				columns[3].Floats = append(columns[3].Floats, score)
			}
		}
		if rows := len(columns[0].Text); rows > 0 {
			out.Emit(table.Batch{Len: rows, Columns: columns})
		}
		return nil
	})
})

// table ranks the items for some lines, which have the given names.
func (m *Model) table(ctx context.Context, in mr.Dataset[lines], names []string, similar bool) (result table.Result, err error) {
	session := in.Session()
	r, err := m.newRanking(ctx, session, m.Count, similar)
	if err != nil {
		return result, err
	}
	var n naming
	if n.Lines, err = mr.BroadcastSlice(ctx, session, names); err != nil {
		return result, err
	}
	if n.Items, err = mr.BroadcastSlice(ctx, session, m.Items); err != nil {
		return result, err
	}
	line, item := "user", "item"
	if similar {
		line, item = "item", "similar"
	} else if m.Settings.Ratings {
		n.Scale = new(m.scale())
	}
	fields := []table.Field{{Name: line}, {Name: "rank", Kind: table.Int}, {Name: item}, {Name: "score", Kind: table.Float}}
	return table.Result{Fields: fields, Batches: nameJob.Apply(rankJob.Apply(in, r), n)}, nil
}
