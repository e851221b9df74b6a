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

// PageRank finds the share of its time that a random walk spends at each node. The walk follows an
// edge, in proportion to its weight if the table has a numeric column, or else restarts. It always
// restarts at a sink, a node with no way out, so the ranks sum to 1.
//
// The edges are partitioned once and cached. Each pass is then one step of the power method: see
// powerMethod.step.
func PageRank(ctx context.Context, edges table.Data, options PageRankOptions) (_ *PageRankResult, err error) {
	options.Damping = cmp.Or(options.Damping, DefaultDamping)
	if !(options.Damping > 0 && options.Damping < 1) || options.Iterations < 0 {
		return nil, fmt.Errorf("the damping (%v) must lie between 0 and 1, and the iterations (%d) cannot be negative", options.Damping, options.Iterations)
	}
	g, err := numberNodes(ctx, edges, options.Nodes)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			g.release()
		}
	}()
	if err := g.fit("ranks", vectorBytes+broadcastBytes); err != nil {
		return nil, err
	}
	power := &powerMethod{damping: options.Damping}
	if len(options.From) > 0 {
		if power.restartNodes, err = g.find(ctx, options.From); err != nil {
			return nil, err
		}
	}
	r := &PageRankResult{graph: g}
	shape := adjacency.Shape{Symmetric: options.Undirected, Weighted: edges.Width > 0 || options.KeepDuplicates, SumBytes: 8}
	if power.links, r.Size, err = g.matrix(ctx, shape); err != nil {
		return nil, err
	}
	defer power.links.Release()
	defer engine.Reserve(g.session.Engine(), int64(g.nodes)*vectorBytes)()
	if options.KeepDuplicates {
		r.Edges += r.Duplicates
	}
	if r.Sinks, err = power.initialise(ctx, g.nodes); err != nil {
		return nil, err
	}
	for !r.Converged && r.Iterations < cmp.Or(options.Iterations, DefaultIterations) {
		residual, err := power.step(ctx)
		if err != nil {
			return nil, err
		}
		r.Iterations++
		r.Residuals = append(r.Residuals, residual)
		r.Converged = residual == 0 || residual < cmp.Or(options.Tolerance, DefaultTolerance)
		g.session.ReportPass(mr.Pass{Number: r.Iterations, Measure: "residual", Objective: residual})
	}
	r.ranks, err = mr.BroadcastSlice(ctx, g.session, power.ranks)
	return r, err
}

// What a node takes in the three vectors of a powerMethod, and in the broadcast of one.
const vectorBytes, broadcastBytes = 3 * 8, 8

// A powerMethod is the driver's state between passes. Its vectors have a value for each node.
type powerMethod struct {
	links   adjacency.Matrix
	damping float64
	// restartNodes are where the walk restarts, rising. Nil stands for all nodes.
	restartNodes []uint32

	ranks []float64
	// inverseOutWeights holds 1 / the total weight of a node's edges out, or 0 for a sink.
	inverseOutWeights []float64
	// contributions holds rank × inverseOutWeight: what a node sends along an edge of weight 1.
	contributions []float64
	// nonSinkRank is the total rank of the nodes that have a way out.
	nonSinkRank float64
}

// step makes one pass, and returns the L1 change of the ranks. With damping d and
// contribution(u) = rank(u) / the total weight out of u, it sets
//
//	incoming(v) = Σ weight(u, v) × contribution(u), over the edges u → v
//	rank(v)     = restart(v) + d × incoming(v)
//
// The first line is a job over the edges, and the driver does the second as the sums arrive.
// The rank that follows no edge is 1 − d × the rank of the nodes that are not sinks. Each restart
// node gets an equal part of it as restart(v), so the ranks still sum to 1.
func (p *powerMethod) step(ctx context.Context) (change float64, err error) {
	restartTotal := 1 - p.damping*p.nonSinkRank
	p.nonSinkRank = 0 // setRanks adds it up again.
	err = sumIncoming.Apply(ctx, p.links, p.contributions, func(incoming adjacency.Segment[float64]) {
		change += p.updateSegment(incoming.First, incoming.Values, restartTotal)
	})
	return change, err
}

// sumIncoming broadcasts the contributions, and runs addIncoming on each tile (a block of edges).
// A partition holds edges into one range of targets, so its sums need no shuffle. The reduce is
// MergeSums: where a range spans several partitions, the driver adds up their sums.
var sumIncoming = adjacency.DefineMatVec("pagerank.step", addIncoming, adjacency.MergeSums)

// addIncoming is the map: each edge adds its source's contribution to its target's sum.
func addIncoming(incoming, contributions []float64, _ int, tile *adjacency.Tile) {
	packing := tile.Packing
	if len(tile.Weights) > 0 {
		for i, edge := range tile.Cells {
			incoming[packing.Target(edge)] += tile.Weights[i] * contributions[packing.Source(edge)]
		}
		return
	}
	if hub, dominant := tile.Hub(); dominant {
		addIncomingWithHub(incoming, contributions, tile, hub)
		return
	}
	for _, edge := range tile.Cells {
		incoming[packing.Target(edge)] += contributions[packing.Source(edge)]
	}
}

// setRanks gives the nodes from first on their new ranks, each with the same restart, and returns their L1 change.
func (p *powerMethod) setRanks(first int, incoming []float64, restart float64) (change float64) {
	ranks := p.ranks[first:][:len(incoming)]
	inverseOutWeights := p.inverseOutWeights[first:][:len(incoming)]
	contributions := p.contributions[first:][:len(incoming)]
	damping := p.damping
	var nonSinkRank float64
	for v := range incoming {
		rank := restart + damping*incoming[v]
		change += math.Abs(rank - ranks[v])
		ranks[v] = rank
		contributions[v] = rank * inverseOutWeights[v]
		nonSinkRank += zeroIfSink(rank, inverseOutWeights[v])
	}
	p.nonSinkRank += nonSinkRank
	return change
}

// updateSegment shares restartTotal among the restart nodes, and calls setRanks for the nodes from first on.
func (p *powerMethod) updateSegment(first int, incoming []float64, restartTotal float64) (change float64) {
	if p.restartNodes == nil {
		return p.setRanks(first, incoming, restartTotal/float64(len(p.ranks)))
	}
	// Personalised PageRank: the segment is cut at each restart node, and the nodes between get no restart.
	restart := restartTotal / float64(len(p.restartNodes))
	for _, node := range p.restartNodes {
		i := int(node) - first
		if i < 0 || i >= len(incoming) {
			continue
		}
		change += p.setRanks(first, incoming[:i], 0) + p.setRanks(first+i, incoming[i:i+1], restart)
		first += i + 1
		incoming = incoming[i+1:]
	}
	return change + p.setRanks(first, incoming, 0)
}

// initialise finds the weight out of each node, and starts the ranks at the distribution of restarts.
func (p *powerMethod) initialise(ctx context.Context, nodes int) (sinks int, err error) {
	p.ranks = make([]float64, nodes)
	p.inverseOutWeights = make([]float64, nodes)
	p.contributions = make([]float64, nodes)
	var outOfRange float64
	err = adjacency.Each(ctx, p.links.SourceTotals(), func(outWeights adjacency.Segment[float64]) {
		for i, weight := range outWeights.Values {
			switch {
			case weight == 0:
				sinks++
			case weight < 1e-290 || weight > 1e290:
				outOfRange = weight
			default:
				p.inverseOutWeights[outWeights.First+i] = 1 / weight
			}
		}
		// The first ranks are those of a step in which nothing comes in and everything restarts.
		// These contributions are still zero, and setRanks reads each before it writes it.
		zeros := p.contributions[outWeights.First:][:len(outWeights.Values)]
		p.updateSegment(outWeights.First, zeros, 1)
	})
	if err == nil && outOfRange != 0 {
		err = fmt.Errorf("the weights out of one node add up to %v; rescale them to lie between 1e-290 and 1e290", outOfRange)
	}
	return sinks, err
}

// addIncomingWithHub is addIncoming for a tile whose edges nearly all go to one target. It keeps that
// target's sum in a register, since each addition to memory would wait for the one before.
func addIncomingWithHub(incoming, contributions []float64, tile *adjacency.Tile, hub int) {
	packing := tile.Packing
	var hubSum float64
	for _, edge := range tile.Cells {
		if packing.Target(edge) == hub {
			hubSum += contributions[packing.Source(edge)]
		} else {
			incoming[packing.Target(edge)] += contributions[packing.Source(edge)]
		}
	}
	incoming[hub] += hubSum
}

// zeroIfSink returns 0 if inverseOutWeight is 0, and otherwise rank. It masks bits, since sinks lie
// at random and a branch on them would often be mispredicted.
func zeroIfSink(rank, inverseOutWeight float64) float64 {
	mask := uint64(-int64(math.Float64bits(inverseOutWeight)) >> 63)
	return math.Float64frombits(math.Float64bits(rank) & mask)
}
