package regress

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
)

// This file makes local fits from a QR factor for each query, which is slower but precise.

// reach is the squared distance, in bandwidths, past which a row's weight is under 1e-39.
const reach = 180

// A neighbourhood is the rows within reach of a query.
type neighbourhood struct {
	factor
	// nearest is the squared distance of the nearest row, within reach or not.
	nearest float64
}

type factorsPlan struct {
	frame
	Queries []query
}

// fitByQR answers each query that its neighbourhood determines, and widens the bandwidths of the others.
func (m *Local) fitByQR(ctx context.Context, queries []*query) error {
	n := len(m.frame.Kept) + 2
	for batch := range slices.Chunk(queries, max(1, maxPassValues.Get()/(n*n+32))) {
		plan := factorsPlan{frame: m.frame}
		for _, q := range batch {
			plan.Queries = append(plan.Queries, *q)
		}
		found, err := factorsJob.Apply(m.training.Rows, plan).One(ctx)
		if err != nil {
			return err
		}
		for k, q := range batch {
			q.answer, q.leverage, q.answered = found[k].answer(&m.frame, q)
			q.answered = q.answered && !m.isWild(q)
			if !q.answered {
				q.Bandwidth = max(4*q.Bandwidth, math.Sqrt(found[k].nearest), m.radius*0x1p-52)
			}
		}
	}
	return nil
}

// answer returns the fit at the query, unless the rows are too far or leave it open.
// They may leave some slopes open, as long as the query lies where those do not matter.
func (n *neighbourhood) answer(f *frame, q *query) (fit, leverage float64, ok bool) {
	if n.rows == 0 || n.root()*n.root() < leastWeight {
		return 0, 0, false
	}
	label := n.r.N - 1
	terms := f.terms(nil, q.Point)
	floats.Sub(terms, n.origin[:label])
	for _, j := range n.dropDependent() {
		if miss := terms[j] - floats.Dot(n.r.Regress(j), terms[:j]); math.Abs(miss) > 1e-9*floats.Norm(terms[1:], 2) {
			return 0, 0, false
		}
	}
	fit = n.origin[label] + floats.Dot(n.r.Regress(label), terms)
	n.r.SolveTransposed(terms)
	return fit, floats.Dot(terms, terms), true
}

var factorsJob = mr.Define("lwlr.factors", func(p factorsPlan, rows mr.Flow[learn.Rows]) mr.Flow[[]neighbourhood] {
	return mr.Aggregate(rows, mr.Aggregator[learn.Rows, []neighbourhood]{
		Zero: func() []neighbourhood { return slices.Repeat([]neighbourhood{{nearest: math.Inf(1)}}, len(p.Queries)) },
		Add: func(t *mr.Task, sums *[]neighbourhood, blocks []learn.Rows) {
			g := mr.Scratch[nearRows](t)
			for b := range blocks {
				g.take(&blocks[b], len(p.Centre))
				for k := range p.Queries {
					t.Fail(context.Cause(t.Context()))
					g.addNear(&(*sums)[k], &p.Queries[k], p.Kept)
				}
			}
		},
		Merge: func(sums, later *[]neighbourhood) {
			for k := range *sums {
				sum, more := &(*sums)[k], &(*later)[k]
				sum.merge(&more.factor)
				sum.nearest = min(sum.nearest, more.nearest)
			}
		},
	})
})

// nearRows finds the rows of a block that are near a query.
type nearRows struct {
	batchFactoriser
	block    *learn.Rows
	features kernel.Matrix[float64]
	buffer   []float64
}

func (g *nearRows) take(block *learn.Rows, width int) {
	g.block, g.features = block, kernel.Dense(block.Dense(&g.buffer, 0, block.Len, width), block.Len, width)
}

func (g *nearRows) addNear(sum *neighbourhood, q *query, kept []int) {
	g.reset(len(kept) + 2)
	variance, nearest := max(q.Bandwidth*q.Bandwidth, math.SmallestNonzeroFloat64), sum.nearest
	for i, label := range g.block.Values {
		row, squared := g.features.Row(i), 0.0
		for j, x := range q.Point {
			squared += (row[j] - x) * (row[j] - x)
		}
		if squared < nearest {
			nearest = squared
		}
		if squared < reach*variance {
			terms := g.next(label)
			for k, j := range kept {
				terms[k] = row[j]
			}
			g.weigh(g.block.Weight(i) * math.Exp(-squared/variance/2))
		}
	}
	g.flush()
	sum.merge(&g.sum)
	sum.nearest = nearest
}
