package learn

import (
	"context"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr"
)

// rocSteps is the number of steps in a ROC curve.
const rocSteps = 200

// A ranking says how well scores order the rows of two classes.
type ranking struct {
	// pairs counts those of one row from each class, and ordered those that are the right way round, a tie being half.
	pairs, ordered float64
	// precisions adds up, for each of the positives, the precision of the rows that score at least as high.
	positives, precisions float64
	// curve is the ROC curve times pairs.
	curve []float64
}

func (r *ranking) add(more ranking) {
	r.pairs, r.ordered = r.pairs+more.pairs, r.ordered+more.ordered
	r.positives, r.precisions = r.positives+more.positives, r.precisions+more.precisions
	r.curve = codec.Extended(r.curve, len(more.curve))
	for i, height := range more.curve {
		r.curve[i] += height
	}
}

// classSizes counts negative and positive rows.
type classSizes [2]int64

// A rankedRow has a key that falls as its score rises.
type rankedRow struct {
	key   uint64
	class int64
}

// A tie is all the rows that have one score.
type tie struct {
	key  uint64
	rows classSizes
}

// rank sorts the scores, and walks down them. The driver sees one record for each distinct score, and keeps none.
func rank(ctx context.Context, predictions mr.Dataset[Predictions], sizes classSizes) (ranking, error) {
	r := ranking{pairs: float64(sizes[0]) * float64(sizes[1])}
	if r.pairs == 0 {
		return r, nil
	}
	var above classSizes
	r.positives = float64(sizes[1])
	err := eachTie(ctx, rankJob.Apply(predictions, mr.None{}), func(t tie) {
		negatives, positives := t.rows[0], t.rows[1]
		r.ordered += float64(negatives) * (float64(above[1]) + float64(positives)/2)
		for negatives > 0 && int64(len(r.curve))*sizes[0] < (above[0]+negatives)*rocSteps {
			along := (float64(len(r.curve))*float64(sizes[0])/rocSteps - float64(above[0])) / float64(negatives)
			r.curve = append(r.curve, (float64(above[1])+along*float64(positives))*float64(sizes[0]))
		}
		above = classSizes{above[0] + negatives, above[1] + positives}
		r.precisions += float64(positives) * float64(above[1]) / float64(above[0]+above[1])
	})
	r.curve = append(r.curve, r.pairs)
	return r, err
}

// eachTie visits the ties of [sortedTies] in order, and joins those that the end of a block has cut.
func eachTie(ctx context.Context, ties mr.Dataset[tie], visit func(tie)) error {
	var current tie
	closeTie := func() {
		if current.rows != (classSizes{}) {
			visit(current)
		}
	}
	err := ties.Each(ctx, func(block []tie) error {
		for _, next := range block {
			if next.key != current.key {
				closeTie()
				current = tie{key: next.key}
			}
			current.rows = classSizes{current.rows[0] + next.rows[0], current.rows[1] + next.rows[1]}
		}
		return nil
	})
	closeTie()
	return err
}

var rankJob = mr.Define("learn.rank", func(_ mr.None, in mr.Flow[Predictions]) mr.Flow[tie] {
	return sortedTies(mr.FlatMap(in, func(p Predictions, out *mr.Out[rankedRow]) {
		for i, score := range p.Scores {
			if p.scored(i) && p.Truth.Classes[i] < 2 {
				out.Emit(rankedRow{mr.FloatKey(0 - score), int64(p.Truth.Classes[i])})
			}
		}
	}))
})

// sortedTies sorts rows by key, and counts those that have the same.
func sortedTies(rows mr.Flow[rankedRow]) mr.Flow[tie] {
	sorted := mr.Sort(rows, mr.Order[rankedRow]{Key: func(r *rankedRow) uint64 { return r.key }})
	return mr.MapBlocks(sorted, func(_ *mr.Task, rows []rankedRow, out *mr.Out[tie]) error {
		for len(rows) > 0 {
			t := tie{key: rows[0].key}
			for ; len(rows) > 0 && rows[0].key == t.key; rows = rows[1:] {
				t.rows[rows[0].class]++
			}
			out.Emit(t)
		}
		return nil
	})
}
