package graph

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/quarry/quarry/internal/adjacency"
	"github.com/quarry/quarry/mr"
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
	power := &powerMethod{rule: rankRule{nodes: g.nodes, damping: options.Damping}}
	if len(options.From) > 0 {
		if power.rule.restartNodes, err = g.find(ctx, options.From); err != nil {
			return nil, err
		}
	}
	r := &PageRankResult{graph: g, partitioned: g.partitions(rankBytes)}
	shape := adjacency.Shape{Symmetric: options.Undirected, Weighted: edges.Width > 0 || options.KeepDuplicates, SumBytes: 8}
	var links adjacency.Matrix
	if links, r.Size, err = g.matrix(ctx, shape); err != nil {
		return nil, err
	}
	defer links.Release()
	if r.partitioned {
		power.vectors = powerIteration.Partitioned(links)
	} else {
		power.vectors = powerIteration.Held(links)
	}
	defer power.vectors.Release()
	if options.KeepDuplicates {
		r.Edges += r.Duplicates
	}
	if r.Sinks, err = power.initialise(ctx); err != nil {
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
	r.ranks, err = power.vectors.Keep(ctx, rankVector, partitionNodes.Get())
	return r, err
}

// The vectors of the power method, each with a value for each node.
const (
	// contributionVector holds rank × inverseOutWeight: what a node sends along an edge of weight 1.
	contributionVector = iota
	rankVector
	// inverseOutWeightVector holds 1 / the total weight of a node's edges out, or 0 for a sink.
	inverseOutWeightVector
	vectorCount
)

// rankBytes is what a node takes in the driver: in each vector, and in the broadcast of one.
const rankBytes = (vectorCount + 1) * 8

// A powerMethod is the state between passes.
type powerMethod struct {
	vectors adjacency.Vectors[rankRule, rankSums]
	rule    rankRule
	// nonSinkRank is the total rank of the nodes that have a way out.
	nonSinkRank float64
}

// A rankRule turns what comes into a node into its rank.
type rankRule struct {
	nodes   int
	damping float64
	// restartNodes are where the walk restarts, rising. Nil stands for all nodes.
	restartNodes []uint32
	// restartTotal is the rank that they share.
	restartTotal float64
}

// rankSums is what the driver learns of a segment of nodes.
type rankSums struct {
	change float64
	// nonSinkRanks has a sum for each call of setRanks.
	nonSinkRanks []float64
	// Only the start counts the sinks, and looks for a total weight that is out of range.
	sinks      int
	outOfRange float64
}

// step makes one pass, and returns the L1 change of the ranks. With damping d and
// contribution(u) = rank(u) / the total weight out of u, it sets
//
//	incoming(v) = Σ weight(u, v) × contribution(u), over the edges u → v
//	rank(v)     = restart(v) + d × incoming(v)
//
// The first line is a job over the edges, and the second is done wherever the vectors are.
// The rank that follows no edge is 1 − d × the rank of the nodes that are not sinks. Each restart
// node gets an equal part of it as restart(v), so the ranks still sum to 1.
func (p *powerMethod) step(ctx context.Context) (change float64, err error) {
	p.rule.restartTotal = 1 - p.rule.damping*p.nonSinkRank
	p.nonSinkRank = 0
	err = p.vectors.Step(ctx, p.rule, func(sums rankSums) {
		change += sums.change
		p.addNonSinkRanks(sums)
	})
	return change, err
}

func (p *powerMethod) addNonSinkRanks(sums rankSums) {
	for _, rank := range sums.nonSinkRanks {
		p.nonSinkRank += rank
	}
}

// powerIteration gives each tile (a block of edges) the contributions, and runs addIncoming on it. A partition holds
// edges into one range of targets. The reduce adds up the sums of a range that spans several partitions.
var powerIteration = adjacency.DefineIteration("pagerank.step", adjacency.Recurrence[rankRule, rankSums]{
	Vectors: vectorCount, Add: addIncoming, Start: (*rankRule).start, Step: (*rankRule).update,
})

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

// setRanks gives a segment's nodes from start to end their new ranks, each with the same restart, and returns their L1 change.
func (r *rankRule) setRanks(sums *rankSums, vectors [][]float64, incoming []float64, start, end int, restart float64) (change float64) {
	incoming = incoming[start:end]
	ranks := vectors[rankVector][start:][:len(incoming)]
	inverseOutWeights := vectors[inverseOutWeightVector][start:][:len(incoming)]
	contributions := vectors[contributionVector][start:][:len(incoming)]
	damping := r.damping
	var nonSinkRank float64
	for v := range incoming {
		rank := restart + damping*incoming[v]
		change += math.Abs(rank - ranks[v])
		ranks[v] = rank
		contributions[v] = rank * inverseOutWeights[v]
		nonSinkRank += zeroIfSink(rank, inverseOutWeights[v])
	}
	sums.nonSinkRanks = append(sums.nonSinkRanks, nonSinkRank)
	return change
}

// update shares restartTotal among the restart nodes, and calls setRanks for the nodes of a segment.
func (r *rankRule) update(vectors [][]float64, incoming adjacency.Segment[float64]) (sums rankSums) {
	set := func(start, end int, restart float64) float64 {
		return r.setRanks(&sums, vectors, incoming.Values, start, end, restart)
	}
	n := len(incoming.Values)
	if r.restartNodes == nil {
		sums.change = set(0, n, r.restartTotal/float64(r.nodes))
		return sums
	}
	// Personalised PageRank: the segment is cut at each restart node, and the nodes between get no restart.
	restart := r.restartTotal / float64(len(r.restartNodes))
	start, change := 0, 0.0
	for _, node := range r.restartNodes {
		if i := int(node) - incoming.First; 0 <= i && i < n {
			change += set(start, i, 0) + set(i, i+1, restart)
			start = i + 1
		}
	}
	sums.change = change + set(start, n, 0)
	return sums
}

// start inverts the weight out of each node of a segment, and starts the ranks at the distribution of restarts.
func (r *rankRule) start(vectors [][]float64, outWeights adjacency.Segment[float64]) rankSums {
	var sinks int
	var outOfRange float64
	for i, weight := range outWeights.Values {
		switch {
		case weight == 0:
			sinks++
		case weight < 1e-290 || weight > 1e290:
			outOfRange = weight
		default:
			vectors[inverseOutWeightVector][i] = 1 / weight
		}
	}
	// The first ranks are those of a step in which nothing comes in and everything restarts.
	// The contributions are still zero, and setRanks reads each before it writes it.
	sums := r.update(vectors, adjacency.Segment[float64]{First: outWeights.First, Values: vectors[contributionVector]})
	sums.sinks, sums.outOfRange = sinks, outOfRange
	return sums
}

// initialise makes the first vectors, and returns the number of sinks.
func (p *powerMethod) initialise(ctx context.Context) (sinks int, err error) {
	var outOfRange float64
	p.rule.restartTotal = 1
	err = p.vectors.Start(ctx, p.rule, func(sums rankSums) {
		sinks += sums.sinks
		outOfRange = cmp.Or(sums.outOfRange, outOfRange)
		p.addNonSinkRanks(sums)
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
