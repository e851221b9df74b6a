// Package leiden finds communities of high modularity by the Leiden method of Traag, Waltman and van Eck.
//
// The edges are partitioned by node, and the driver holds each node's community. Map proposes
// moves for a partition's nodes, and the driver accepts those that still gain. Contracting the
// graph is a shuffle, whose reduce adds up parallel edges.
package leiden

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/quarry/quarry/internal/adjacency"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
)

// NodeBytes is what a node takes in the driver and in a broadcast.
const NodeBytes = 96

const (
	maxIterations = 100
	// subRounds is the number of turns in which a partitioned graph's nodes move. Neighbours
	// that move in one turn, in different partitions, do not see each other's move.
	subRounds = 4
	// The rounds of a level end after so many, or when one adds less than roundTolerance to the modularity.
	// More are worse: where groups are faint, a few communities spread over many, and are never split again.
	maxRounds      = 6
	roundTolerance = 1e-4
)

// smallEdges is the most edges, counted from both ends, of a graph that gets the longer search.
var smallEdges = threshold.Size{Normal: 1 << 19, Tiny: 20}

// A Result is a division of the nodes into connected communities.
type Result struct {
	// Labels holds each node's community, from 0 in the order of their first nodes.
	Labels      []uint32
	Communities int
	Modularity  float64
	// History holds the best modularity after each iteration.
	History   []float64
	Converged bool
}

// A search is what all levels and iterations share.
type search struct {
	objective objective
	random    *rand.Rand
}

// Find divides the nodes of a symmetric matrix, which it releases. It leaves out loops and edges of weight 0.
func Find(ctx context.Context, links adjacency.Matrix, nodes int, resolution float64, seed uint64) (Result, error) {
	g, err := fromMatrix(ctx, links, nodes)
	if err != nil {
		return Result{}, err
	}
	defer g.release()
	best := Result{Labels: singletons(nodes), Communities: nodes}
	if g.weight == 0 {
		best.Converged = true
		return best, nil
	}
	s := search{objective{resolution, g.weight}, rand.New(rand.NewPCG(seed, 0))}
	best.Modularity = s.modularity(g)
	// An iteration is random, so one that gains nothing proves little. A small graph can afford more.
	tolerance, patience := 2e-4, 1
	if g.edges <= int64(smallEdges.Get()) {
		tolerance, patience = 2e-5, 5
	}
	var history []float64
	for stalled := 0; len(history) < maxIterations; {
		next, err := s.iterate(ctx, g, best.Labels)
		if err != nil {
			return Result{}, err
		}
		stalled++
		if next.Modularity > best.Modularity+tolerance {
			stalled = 0
		}
		if next.Modularity > best.Modularity {
			best = next
		}
		history = append(history, best.Modularity)
		g.session.ReportPass(mr.Pass{Number: len(history), Measure: "modularity", Objective: best.Modularity})
		if stalled == patience {
			best.Converged = true
			break
		}
	}
	best.History = history
	return best, nil
}

// iterate improves some communities, level by level: it moves nodes, refines each community into
// connected parts, and contracts each part to a node that starts in that community. The
// answer is the nodes of the last level, so each community is connected whatever the moves did.
func (s *search) iterate(ctx context.Context, original *graph, start []uint32) (Result, error) {
	g := original
	releaseLevel := func() {
		if g != original {
			g.release()
		}
	}
	defer releaseLevel()
	labels := singletons(len(start)) // each original node's node in g
	for {
		communities := newState(s.objective, g.strengths, nameByFirstNode(start))
		if err := s.improve(ctx, g, communities); err != nil {
			return Result{}, err
		}
		parts := newState(s.objective, g.strengths, singletons(len(start)))
		parts.within, parts.merged = communities.labels, make([]bool, len(start))
		if err := s.improve(ctx, g, parts); err != nil {
			return Result{}, err
		}
		n := renumber(parts.labels)
		if n == len(start) {
			// No two nodes of a community gain by merging, so they are no worse apart.
			return Result{Labels: labels, Communities: n, Modularity: s.modularity(g)}, nil
		}
		contracted, err := g.contract(ctx, parts.labels, n)
		if err != nil {
			return Result{}, err
		}
		releaseLevel()
		g = contracted
		for v, node := range labels {
			labels[v] = parts.labels[node]
		}
		start = make([]uint32, n)
		for v, part := range parts.labels {
			start[part] = communities.labels[v]
		}
	}
}

// improve makes rounds of moves. The first visits all nodes, and later ones those whose surroundings changed.
func (s *search) improve(ctx context.Context, g *graph, current *state) error {
	turns := subRounds
	if g.held != nil {
		turns = 1
	}
	pending := slices.Repeat([]bool{true}, len(current.labels))
	for range maxRounds {
		var gained float64
		accept := func(p proposal) {
			for _, v := range p.revisit {
				pending[v] = true
			}
			for _, m := range p.moves {
				if gain, ok := current.check(m); ok {
					current.apply(m)
					gained += gain
				} else {
					pending[m.node] = true
				}
			}
		}
		roundSeed := s.random.Uint64()
		for turn := range turns {
			current.schedule(pending, roundSeed, turn, turns)
			if len(current.due) == 0 {
				continue
			}
			if err := g.propose(ctx, current, accept); err != nil {
				return err
			}
		}
		if gained/s.objective.totalStrength < roundTolerance/2 {
			break
		}
	}
	return nil
}

// modularity is that of taking each node of a level as a community. The edges left are those between them.
func (s *search) modularity(g *graph) float64 {
	var expected float64
	for _, strength := range g.strengths {
		share := strength / s.objective.totalStrength
		expected += share * share
	}
	return 1 - g.weight/s.objective.totalStrength - s.objective.resolution*expected
}

func singletons(n int) []uint32 {
	labels := make([]uint32, n)
	for v := range labels {
		labels[v] = uint32(v)
	}
	return labels
}

// nameByFirstNode returns the same communities, each labelled with its first node.
func nameByFirstNode(labels []uint32) []uint32 {
	first := make([]uint32, slices.Max(labels)+1)
	for v, label := range slices.Backward(labels) {
		first[label] = uint32(v)
	}
	named := make([]uint32, len(labels))
	for v, label := range labels {
		named[v] = first[label]
	}
	return named
}

// renumber numbers the labels from 0 in the order of their first nodes, and returns how many there are.
func renumber(labels []uint32) (n int) {
	numbers := make([]uint32, len(labels)) // from 1
	for v, label := range labels {
		if numbers[label] == 0 {
			n++
			numbers[label] = uint32(n)
		}
		labels[v] = numbers[label] - 1
	}
	return n
}
