package recommend

import (
	"context"
	"math"
	"slices"

	"github.com/quarry/quarry/internal/adjacency"
	"github.com/quarry/quarry/mr"
)

// heldOut is pairs that were not learnt from, by user.
type heldOut struct {
	users mr.Dataset[lines]
	// ids turns each side's ids into the model's, if they differ.
	ids [2][]int
}

// id returns the model's id, or unknown.
func (h *heldOut) id(side, id int) int {
	if h.ids[side] == nil {
		return id
	}
	return h.ids[side][id]
}

// RankingScores are means over the users who have both learnt and held-out items.
// Items that a user already has, or that nobody has, are left out. The baseline ranks by popularity.
type RankingScores struct {
	Users             int     `json:"users"`
	NDCG              float64 `json:"ndcg"`
	Precision         float64 `json:"precision"`
	BaselineNDCG      float64 `json:"baseline_ndcg"`
	BaselinePrecision float64 `json:"baseline_precision"`
}

// RatingScores are errors on held-out ratings. The baseline is a model of biases alone.
type RatingScores struct {
	Rows         int64   `json:"rows"`
	RMSE         float64 `json:"rmse"`
	BaselineRMSE float64 `json:"baseline_rmse"`
}

// scoreRanking scores lists of count items, for one user in every stride.
func (m *Model) scoreRanking(ctx context.Context, learnt mr.Dataset[lines], held heldOut, count, stride int) (s RankingScores, err error) {
	wanted := map[int][]uint32{}
	err = eachLine(ctx, held.users, func(line int, items []uint32, _ []float64) {
		if user := held.id(userSide, line); user != unknown && user%stride == 0 {
			for _, item := range items {
				if id := held.id(itemSide, int(item)); id != unknown && m.Popularity[id] > 0 {
					wanted[user] = append(wanted[user], uint32(id))
				}
			}
		}
	})
	if err != nil {
		return s, err
	}
	popular := m.byPopularity()
	err = eachLine(ctx, learnt, func(user int, owned []uint32, _ []float64) {
		items := slices.DeleteFunc(wanted[user], func(item uint32) bool { return holds(owned, item) })
		if len(items) == 0 || len(owned) == 0 {
			delete(wanted, user)
			return
		}
		wanted[user] = items
		var baseline []uint32
		for i := 0; i < len(popular) && len(baseline) < count; i++ {
			if !holds(owned, popular[i]) {
				baseline = append(baseline, popular[i])
			}
		}
		ndcg, precision := scoreList(baseline, items, count)
		s.BaselineNDCG += ndcg
		s.BaselinePrecision += precision
	})
	if err != nil || len(wanted) == 0 {
		return s, err
	}
	r, err := m.newRanking(ctx, learnt.Session(), count, false)
	if err != nil {
		return s, err
	}
	defer r.release(learnt.Session())
	r.Stride = stride
	err = adjacency.Each(ctx, rankJob.Apply(learnt, r), func(l list) {
		if items, scored := wanted[l.Line]; scored {
			ndcg, precision := scoreList(l.Items, items, count)
			s.NDCG += ndcg
			s.Precision += precision
		}
	})
	s.Users = len(wanted)
	for _, sum := range []*float64{&s.NDCG, &s.Precision, &s.BaselineNDCG, &s.BaselinePrecision} {
		*sum /= float64(s.Users)
	}
	return s, err
}

func holds(rising []uint32, item uint32) bool {
	_, found := slices.BinarySearch(rising, item)
	return found
}

// scoreList gives a hit at rank r the gain 1/log₂(1 + r), and divides by the best possible sum.
func scoreList(ranked, wanted []uint32, count int) (ndcg, precision float64) {
	var gain, best, hits float64
	for i, item := range ranked {
		if holds(wanted, item) {
			gain += 1 / math.Log2(float64(i+2))
			hits++
		}
	}
	for i := range min(count, len(wanted)) {
		best += 1 / math.Log2(float64(i+2))
	}
	return gain / best, hits / float64(count)
}

func (m *Model) rmse(ctx context.Context, held heldOut) (rmse float64, rows int64, err error) {
	scale := m.scale()
	var squares float64
	err = eachLine(ctx, held.users, func(user int, items []uint32, ratings []float64) {
		for j, item := range items {
			miss := ratings[j] - scale.predict(m.UserVectors, m.ItemVectors, held.id(userSide, user), held.id(itemSide, int(item)))
			squares += miss * miss
			rows++
		}
	})
	return math.Sqrt(squares / float64(max(rows, 1))), rows, err
}
