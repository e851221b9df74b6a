package leiden

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/mr"
)

// An objective has the constants of the modularity.
type objective struct {
	resolution float64
	// totalStrength is 2m: the weight of the original edges, counted from both ends.
	totalStrength float64
}

// A state is the communities of one level. It is broadcast for each sub-round.
type state struct {
	objective
	strengths []float64
	labels    []uint32
	// totals holds the sum of each community's strengths.
	totals []float64
	// within is set only while refining. It holds the communities that the labels divide into parts.
	within []uint32
	// merged marks the nodes that are no longer alone in their part, and so have to stay.
	merged []bool
	// due lists the nodes of this sub-round, rising, and seed sets the order of their visits.
	due  []uint32
	seed uint64
}

// A move takes a node from one community to another.
type move struct {
	node, from, to uint32
	// neighbour is the member of the new community through which a node joins it when refining.
	neighbour uint32
	// weight is that of the node's edges into the new community, less that into the old.
	weight float64
}

// A proposal is one partition's moves, in order, and the nodes that they make worth another visit.
type proposal struct {
	moves   []move
	revisit []uint32
}

func newState(o objective, strengths []float64, labels []uint32) *state {
	return &state{objective: o, strengths: strengths, labels: labels, totals: sumByLabel(strengths, labels, len(labels))}
}

func sumByLabel[T int64 | float64](values []T, labels []uint32, n int) []T {
	sums := make([]T, n)
	for v, label := range labels {
		sums[label] += values[v]
	}
	return sums
}

func (s *state) refining() bool { return len(s.within) > 0 }

// schedule takes from the pending nodes those whose turn it is.
func (s *state) schedule(pending []bool, seed uint64, turn, turns int) {
	s.due, s.seed = s.due[:0], seed
	for v := range pending {
		if pending[v] && hashing.Bucket(hashing.Mix(seed+uint64(v)), turns) == turn {
			s.due = append(s.due, uint32(v))
			pending[v] = false
		}
	}
}

// penalty is the weight that chance would put between a node and each unit of strength, times the resolution.
func (s *state) penalty(v uint32) float64 { return s.strengths[v] / s.totalStrength * s.resolution }

// check reports whether a move is possible and raises the modularity. For a node of strength k, it does so by gain / m:
//
//	gain = weight − resolution × k × (total(to) − (total(from) − k)) / 2m
func (s *state) check(m move) (gain float64, ok bool) {
	if s.labels[m.node] != m.from || s.refining() && (s.merged[m.node] || s.labels[m.neighbour] != m.to) {
		return 0, false
	}
	k := s.strengths[m.node]
	gain = m.weight - s.penalty(m.node)*(s.totals[m.to]-(s.totals[m.from]-k))
	// A gain within rounding could send a node back and forth for ever.
	return gain, gain > 1e-12*k*(1+s.resolution)
}

func (s *state) apply(m move) {
	s.labels[m.node] = m.to
	s.totals[m.from] -= s.strengths[m.node]
	s.totals[m.to] += s.strengths[m.node]
	if s.refining() {
		s.merged[m.node], s.merged[m.to] = true, true
	}
}

// propose calls accept with each partition's proposal, in order. All start from the state as it is now.
func (g *graph) propose(ctx context.Context, s *state, accept func(proposal)) error {
	if g.held != nil {
		accept(new(mover).propose(g.held, s))
		return ctx.Err()
	}
	shared, err := mr.BroadcastSlice(ctx, g.session, []state{*s})
	if err != nil {
		return err
	}
	defer shared.Release(g.session)
	return proposeJob.Apply(g.blocks.Dataset, shared).Each(ctx, func(proposals []proposal) error {
		for _, p := range proposals {
			accept(p)
		}
		return nil
	})
}

var proposeJob = mr.Define("communities.move", func(shared mr.Shared[state], blocks mr.Flow[block]) mr.Flow[proposal] {
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []block, out *mr.Out[proposal]) error {
		for i := range blocks {
			out.Emit(mr.Scratch[mover](t).propose(&blocks[i], &shared.Get(t)[0]))
		}
		return nil
	})
})

// A status says where a node stands while a mover works on a block.
type status uint8

const (
	idle    status = iota
	queued         // due, and waiting for a visit
	visited        // due, and free to be queued again
	listed         // in the proposal's revisit
)

// A mover tries moves on its own copy of a state, so that each node of a block sees the moves before it.
type mover struct {
	state
	weights  weightSums
	statuses []status
	// These are the buffers of edgesWithin.
	keptNeighbours []uint32
	keptWeights    []float64
}

// propose visits a block's due nodes in random order, and again whenever a neighbour's move may have unsettled them.
// It then undoes the moves, so that no block's proposal depends on which others the task had.
func (w *mover) propose(b *block, start *state) (p proposal) {
	if w.statuses == nil {
		w.state = *start
		w.labels, w.totals, w.merged = slices.Clone(start.labels), slices.Clone(start.totals), slices.Clone(start.merged)
		w.statuses = make([]status, len(start.labels))
		w.weights.reserve(len(start.labels))
	}
	low, _ := slices.BinarySearch(start.due, b.first)
	high, _ := slices.BinarySearch(start.due, b.first+uint32(b.nodes()))
	queue := slices.Clone(start.due[low:high])
	rand.New(rand.NewPCG(start.seed, uint64(b.first))).Shuffle(len(queue), func(i, j int) { queue[i], queue[j] = queue[j], queue[i] })
	w.mark(queue, queued)
	for ; len(queue) > 0; queue = queue[1:] {
		v := queue[0]
		w.statuses[v] = visited
		neighbours, weights := b.edges(v)
		m, ok := w.bestMove(v, neighbours, weights)
		if !ok {
			continue
		}
		w.apply(m)
		p.moves = append(p.moves, m)
		if w.refining() {
			continue
		}
		for _, u := range neighbours {
			switch {
			case w.labels[u] == m.to:
			case w.statuses[u] == visited:
				w.statuses[u] = queued
				queue = append(queue, u)
			case w.statuses[u] == idle:
				w.statuses[u] = listed
				p.revisit = append(p.revisit, u)
			}
		}
	}
	w.mark(start.due[low:high], idle)
	w.mark(p.revisit, idle)
	w.undo(p.moves, start)
	return p
}

func (w *mover) mark(nodes []uint32, s status) {
	for _, v := range nodes {
		w.statuses[v] = s
	}
}

func (w *mover) undo(moves []move, start *state) {
	for _, m := range moves {
		w.labels[m.node] = start.labels[m.node]
		w.totals[m.from], w.totals[m.to] = start.totals[m.from], start.totals[m.to]
		if w.refining() {
			w.merged[m.node], w.merged[m.to] = start.merged[m.node], start.merged[m.to]
		}
	}
}

// bestMove returns the move of a node that gains most, if any gains.
func (w *mover) bestMove(v uint32, neighbours []uint32, weights []float64) (m move, ok bool) {
	if w.refining() {
		if w.merged[v] {
			return m, false
		}
		neighbours, weights = w.edgesWithin(w.within[v], neighbours, weights)
	}
	w.weights.addByLabel(neighbours, weights, w.labels)
	// The community with the node's own number is often empty, which lets the node leave to be alone.
	m = move{node: v, from: w.labels[v], to: v}
	penalty, sums := w.penalty(v), w.weights.sums
	best := sums[v] - penalty*w.totals[v]
	for _, c := range w.weights.keys {
		if score := sums[c] - penalty*w.totals[c]; c != m.from && (score > best || m.to == m.from) {
			m.to, best = c, score
		}
	}
	m.weight = sums[m.to] - sums[m.from]
	w.weights.reset()
	if m.to == m.from {
		return m, false
	}
	if w.refining() {
		m.neighbour = neighbours[slices.IndexFunc(neighbours, func(u uint32) bool { return w.labels[u] == m.to })]
	}
	_, ok = w.check(m)
	return m, ok
}

// edgesWithin returns the edges that end in a community that is being refined. They last until the next call.
func (w *mover) edgesWithin(community uint32, neighbours []uint32, weights []float64) ([]uint32, []float64) {
	w.keptNeighbours, w.keptWeights = append(w.keptNeighbours[:0], neighbours...), append(w.keptWeights[:0], weights...)
	n := 0
	for i, u := range neighbours {
		w.keptNeighbours[n], w.keptWeights[n] = u, weights[i]
		if w.within[u] == community {
			n++
		}
	}
	return w.keptNeighbours[:n], w.keptWeights[:n]
}

// weightSums adds up positive weights by key, and lists the keys that have any in the order in which they came.
type weightSums struct {
	sums []float64
	keys []uint32
}

// reserve makes room for the keys below n.
func (s *weightSums) reserve(n int) {
	if len(s.sums) < n {
		s.sums = make([]float64, n)
	}
}

func (s *weightSums) add(key uint32, weight float64) {
	if s.sums[key] == 0 {
		s.keys = append(s.keys, key)
	}
	s.sums[key] += weight
}

// addByLabel adds each edge's weight to its neighbour's label.
func (s *weightSums) addByLabel(neighbours []uint32, weights []float64, labels []uint32) {
	// The labels are gathered first, so that their cache misses overlap.
	n, sums := len(s.keys), s.sums
	keys := slices.Grow(s.keys, len(neighbours))[:n+len(neighbours)]
	gathered := keys[n:]
	for i, u := range neighbours {
		gathered[i] = labels[u]
	}
	// Whether a key is new is unpredictable, so this is written to compile without that branch.
	for i, key := range gathered {
		sum := sums[key]
		keys[n] = key
		if math.Float64bits(sum) == 0 {
			n++
		}
		sums[key] = sum + weights[i]
	}
	s.keys = keys[:n]
}

func (s *weightSums) reset() {
	for _, key := range s.keys {
		s.sums[key] = 0
	}
	s.keys = s.keys[:0]
}
