package graph

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/quarry/quarry/internal/adjacency"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/table"
)

// The defaults of the options.
const (
	DefaultDamping    = 0.85
	DefaultTolerance  = 1e-9
	DefaultIterations = 1000
)

// PageRankOptions configure [PageRank]. The zero value is the default.
type PageRankOptions struct {
	// Damping is the chance of following an edge rather than restarting. It is under 1.
	Damping float64
	// Iterations is the most passes.
	Iterations int
	// Tolerance is the L1 change of the ranks under which to stop. If it is negative, every
	// pass runs unless nothing changes.
	Tolerance float64
	// Undirected takes each edge both ways.
	Undirected bool
	// KeepDuplicates lets an edge count as often as it is listed. Weights add up either way.
	KeepDuplicates bool
	// Nodes lists further nodes, which need have no edge, in its first text column.
	Nodes *table.Data
	// From names the nodes at which the walk restarts. The default is all of them.
	From []string
}

// PageRank finds the share of its time that a random walk spends at each node. The walk
// follows an edge, in proportion to its weight if the table has a numeric column, or else
// restarts. It always restarts at a sink, so the ranks sum to 1.
//
// Each pass is one step of the power method, from the distribution of restarts.
func PageRank(ctx context.Context, edges table.Data, options PageRankOptions) (_ *PageRankResult, err error) {
	options.Damping = cmp.Or(options.Damping, DefaultDamping)
	if !(options.Damping > 0 && options.Damping < 1) || options.Iterations < 0 {
		return nil, fmt.Errorf("the damping (%v) must lie between 0 and 1, and the iterations (%d) cannot be negative", options.Damping, options.Iterations)
	}
	g, err := number(ctx, edges, options.Nodes)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			g.release()
		}
	}()
	if err := g.fit("ranks", walkBytes+broadcastBytes); err != nil {
		return nil, err
	}
	w := &walk{damping: options.Damping}
	if len(options.From) > 0 {
		if w.from, err = g.find(ctx, options.From); err != nil {
			return nil, err
		}
	}
	r := &PageRankResult{graph: g}
	shape := adjacency.Shape{Symmetric: options.Undirected, Weighted: edges.Width > 0 || options.KeepDuplicates, SumBytes: 8}
	if w.links, r.Size, err = g.matrix(ctx, shape); err != nil {
		return nil, err
	}
	defer w.links.Release()
	defer engine.Reserve(g.session.Engine(), int64(g.nodes)*walkBytes)()
	if options.KeepDuplicates {
		r.Edges += r.Duplicates
	}
	if r.Sinks, err = w.start(ctx, g.nodes); err != nil {
		return nil, err
	}
	for !r.Converged && len(r.Residuals) < cmp.Or(options.Iterations, DefaultIterations) {
		residual, err := w.step(ctx)
		if err != nil {
			return nil, err
		}
		r.Iterations++
		r.Residuals = append(r.Residuals, residual)
		r.Converged = residual == 0 || residual < cmp.Or(options.Tolerance, DefaultTolerance)
		g.session.ReportPass(mr.Pass{Number: len(r.Residuals), Measure: "residual", Objective: residual})
	}
	r.ranks, err = mr.BroadcastSlice(ctx, g.session, w.ranks)
	return r, err
}

// What a node takes in a walk's three vectors, and in the broadcast of one.
const walkBytes, broadcastBytes = 3 * 8, 8

// A walk is the driver's state between passes.
type walk struct {
	links   adjacency.Matrix
	damping float64
	from    []uint32
	// A node sends its share, which is its rank times its scale, along each unit of weight. A sink's scale is 0.
	ranks, scales, shares []float64
	// moving is the rank of all the nodes that are not sinks.
	moving float64
}

func (w *walk) start(ctx context.Context, nodes int) (sinks int, err error) {
	w.ranks, w.scales, w.shares = make([]float64, nodes), make([]float64, nodes), make([]float64, nodes)
	var extreme float64
	err = adjacency.Each(ctx, w.links.SourceTotals(), func(totals adjacency.Run[float64]) {
		for i, total := range totals.Values {
			switch {
			case total == 0:
				sinks++
			case total < 1e-290 || total > 1e290:
				extreme = total
			default:
				w.scales[totals.First+i] = 1 / total
			}
		}
		nothing := w.shares[totals.First:][:len(totals.Values)]
		w.update(totals.First, nothing, 1)
	})
	if err == nil && extreme != 0 {
		err = fmt.Errorf("the weights out of one node add up to %v; rescale them to lie between 1e-290 and 1e290", extreme)
	}
	return sinks, err
}

// step makes one pass and returns the L1 change of the ranks.
func (w *walk) step(ctx context.Context) (residual float64, err error) {
	restarting := 1 - w.damping*w.moving
	w.moving = 0
	err = spreadStep.Apply(ctx, w.links, w.shares, func(received adjacency.Run[float64]) {
		residual += w.update(received.First, received.Values, restarting)
	})
	return residual, err
}

// update sets the ranks of a run of nodes from what they received and the rank that restarts, and returns their change.
func (w *walk) update(first int, received []float64, restarting float64) (change float64) {
	if w.from == nil {
		return w.set(first, received, restarting/float64(len(w.ranks)))
	}
	for _, node := range w.from {
		if i := int(node) - first; i >= 0 && i < len(received) {
			change += w.set(first, received[:i], 0) + w.set(first+i, received[i:i+1], restarting/float64(len(w.from)))
			first, received = first+i+1, received[i+1:]
		}
	}
	return change + w.set(first, received, 0)
}

func (w *walk) set(first int, received []float64, restart float64) (change float64) {
	n, damping, moving := len(received), w.damping, 0.0
	ranks, scales, shares := w.ranks[first:][:n], w.scales[first:][:n], w.shares[first:][:n]
	for i, sum := range received {
		rank := restart + damping*sum
		change += math.Abs(rank - ranks[i])
		ranks[i], shares[i] = rank, rank*scales[i]
		// Sinks lie at random, so a mask is much quicker than a branch.
		moving += math.Float64frombits(math.Float64bits(rank) & uint64(-int64(math.Float64bits(scales[i]))>>63))
	}
	w.moving += moving
	return change
}

// spreadStep gives what each node receives along its edges.
var spreadStep = adjacency.DefineStep("pagerank.step", spread, adjacency.Add)

func spread(received, shares []float64, _ int, tile *adjacency.Tile) {
	split := tile.Split
	hub, dominant := tile.Hub()
	switch {
	case len(tile.Weights) > 0:
		for i, cell := range tile.Cells {
			received[split.Target(cell)] += tile.Weights[i] * shares[split.Source(cell)]
		}
	case dominant:
		// Each sum in memory would wait for the one before it.
		var sum float64
		for _, cell := range tile.Cells {
			if split.Target(cell) == hub {
				sum += shares[split.Source(cell)]
			} else {
				received[split.Target(cell)] += shares[split.Source(cell)]
			}
		}
		received[hub] += sum
	default:
		for _, cell := range tile.Cells {
			received[split.Target(cell)] += shares[split.Source(cell)]
		}
	}
}
