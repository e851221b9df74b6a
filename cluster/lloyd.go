package cluster

import (
	"context"
	"fmt"
	"sync"

	"github.com/dustin/go-humanize/english"
	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// rounding is a share of the SSE that is less than any row's change of cluster would gain,
// and more than rounding alone can.
const rounding = 0x1p-80

// pathValues is the most values that the centres may have for those of each pass to be kept.
const pathValues = 4096

// A descent is the state of Lloyd's algorithm.
type descent struct {
	centres points
	// sse and sizes are those of the centres, once run has returned.
	sse       float64
	sizes     []float64
	converged bool
	// sses and path hold the SSE and the centres at the start of each pass.
	sses []float64
	path [][]float64
}

// A stopping says when a loop ends.
type stopping struct {
	iterations int
	tolerance  float64
}

// A population is what a descent passes over: a table by jobs, or a sample of it within one task.
type population interface {
	tally(ctx context.Context, centres points) (tally, error)
	// farthest returns the n rows that are farthest from their centres.
	farthest(ctx context.Context, centres points, n int) (sample, error)
}

// A tooFewRowsError says that there are fewer distinct rows than clusters.
type tooFewRowsError struct{ k, distinct int }

func (e tooFewRowsError) Error() string {
	return fmt.Sprintf("cannot make %d clusters: only %s distinct", e.k, english.Plural(e.distinct, "row is", "rows are"))
}

// run makes passes until it should stop, and then one that only measures, unless the last moved nothing.
func (d *descent) run(ctx context.Context, rows population, stop stopping, report func(mr.Pass)) error {
	for {
		sums, err := rows.tally(ctx, d.centres)
		if err != nil {
			return err
		}
		if !number.IsFinite(sums.sse) {
			return errTooLarge
		}
		d.sse, d.sizes = sums.sse, sums.weights(d.centres)
		empty := floats.Count(isEmpty, d.sizes)
		if empty > 0 && d.sse == 0 {
			return tooFewRowsError{d.centres.n, d.centres.n - empty}
		}
		if d.converged = d.converged && empty == 0; d.converged || len(d.sses) >= stop.iterations {
			return nil
		}
		if d.sses = append(d.sses, d.sse); len(d.centres.dense) > 0 && len(d.centres.dense) <= pathValues {
			d.path = append(d.path, d.centres.dense)
		}
		report(mr.Pass{Number: len(d.sses), Measure: "SSE", Objective: d.sse})
		if empty > 0 {
			if err := d.refill(ctx, rows, &sums, empty); err != nil {
				return err
			}
			continue
		}
		means, gain := sums.means(d.centres)
		if d.converged = gain <= max(stop.tolerance, rounding)*d.sse; gain <= rounding*d.sse {
			return nil
		}
		d.centres = means
	}
}

// refill moves the centres, and gives each empty cluster one of the rows farthest from their centres.
func (d *descent) refill(ctx context.Context, rows population, sums *tally, empty int) error {
	far, err := rows.farthest(ctx, d.centres, empty)
	if err != nil {
		return err
	}
	floats.Scale(-1, far.weights)
	newFinder(d.centres).add(sums, &far.points, far.weights, new(room))
	means, _ := sums.means(d.centres)
	d.centres = points{}
	next := 0
	for c, size := range d.sizes {
		if isEmpty(size) && next < far.n {
			d.centres.add(&far.points, next)
			next++
		} else {
			d.centres.add(&means, c)
		}
	}
	return nil
}

var lloydPass = mr.Define("kmeans.step", func(centres points, blocks mr.Flow[table.Block]) mr.Flow[tally] {
	f := sync.OnceValue(func() finder { return newFinder(centres) }) // A driver that runs no task needs none.
	return mr.Aggregate(blocks, mr.Aggregator[table.Block, tally]{
		Add: func(t *mr.Task, sums *tally, blocks []table.Block) {
			for i := range blocks {
				p := centres.of(&blocks[i])
				f().add(sums, &p, nil, mr.Scratch[room](t))
			}
		},
		Merge: (*tally).merge,
	})
})

func (s *source) tally(ctx context.Context, centres points) (tally, error) {
	// How many cells sparse centres have is known only as they form. Each is held in several ways.
	if err := s.session.Fit("the sparse centres", 128*float64(len(centres.sparse.Values))); err != nil {
		return tally{}, err
	}
	return lloydPass.Apply(s.blocks, centres).One(ctx)
}

func (s *source) farthest(ctx context.Context, centres points, n int) (sample, error) {
	return s.draw(ctx, draw{greedy: true, size: n, centres: centres})
}

// A trial is a sample as a population.
type trial struct {
	*sample
	room *room
}

func (t trial) tally(ctx context.Context, centres points) (sums tally, err error) {
	newFinder(centres).add(&sums, &t.points, t.weights, t.room)
	return sums, context.Cause(ctx)
}

func (t trial) farthest(_ context.Context, centres points, n int) (sample, error) {
	var r reservoir
	d := &draw{greedy: true, size: n}
	r.offer(d, newFinder(centres), &t.points, 0, t.room)
	far := r.sample(d)
	for i, p := range r.picks {
		far.weights[i] = t.weights[p.index]
	}
	return far, nil
}
