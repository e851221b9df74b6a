package leiden

import (
	"context"
	"errors"
	"slices"

	"github.com/quarry/quarry/internal/adjacency"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
)

// These sizes count an edge from both ends.
var (
	blockEdges = threshold.Size{Normal: 1 << 19, Tiny: 16}
	// heldEdges is the most edges of a level that the driver finishes itself, sparing a stage for each step.
	heldEdges = threshold.Size{Normal: 1 << 21, Tiny: 20}
)

// A graph is one level: the original, or a contraction. It has each edge from both ends, and no loops.
type graph struct {
	session *mr.Session
	// The edges are one block in each partition or, if held is set, that one block.
	blocks mr.Cached[block]
	held   *block
	// degrees holds each node's number of edges, and strengths the weight at all the original nodes in it.
	degrees   []int64
	strengths []float64
	// edges and weight are the totals over all nodes' edges.
	edges  int64
	weight float64
}

// A block is the edges of consecutive nodes, as compressed sparse rows.
type block struct {
	first uint32
	// The edges of node first + i are those from offsets[i] up to offsets[i+1].
	offsets    []uint32
	neighbours []uint32
	weights    []float64
}

// An edge is one direction of an edge, on its way to its source's block.
type edge struct {
	source, target uint32
	weight         float64
}

func newBlock(first uint32, edges int) *block {
	return &block{first, []uint32{0}, make([]uint32, 0, edges), make([]float64, 0, edges)}
}

func (b *block) nodes() int { return len(b.offsets) - 1 }

func (b *block) edges(v uint32) (neighbours []uint32, weights []float64) {
	start, end := b.offsets[v-b.first], b.offsets[v-b.first+1]
	return b.neighbours[start:end], b.weights[start:end]
}

// addNode appends the next node with the summed edges, less its loop, and resets the sums.
func (b *block) addNode(edges *weightSums) {
	v := b.first + uint32(b.nodes())
	for _, u := range edges.keys {
		if u != v {
			b.neighbours, b.weights = append(b.neighbours, u), append(b.weights, edges.sums[u])
		}
	}
	b.offsets = append(b.offsets, uint32(len(b.neighbours)))
	edges.reset()
}

// A summary has the number and the total weight of each node's edges, for one block.
type summary struct {
	degrees []int64
	weights []float64
}

func summarise(b block) summary {
	s := summary{make([]int64, b.nodes()), make([]float64, b.nodes())}
	for i := range b.nodes() {
		_, weights := b.edges(b.first + uint32(i))
		s.degrees[i] = int64(len(weights))
		for _, weight := range weights {
			s.weights[i] += weight
		}
	}
	return s
}

var summaryJob = mr.Define("communities.degrees", func(_ mr.None, blocks mr.Flow[block]) mr.Flow[summary] {
	return mr.Map(blocks, summarise)
})

// count takes in the summary of the next block.
func (g *graph) count(s summary) {
	g.degrees, g.strengths = append(g.degrees, s.degrees...), append(g.strengths, s.weights...)
	for i, weight := range s.weights {
		g.edges += s.degrees[i]
		g.weight += weight
	}
}

// newGraph caches some blocks, or joins them in the driver if they are small.
func newGraph(ctx context.Context, blocks mr.Dataset[block]) (_ *graph, err error) {
	g := &graph{session: blocks.Session()}
	if g.blocks, err = blocks.Cache(ctx); err != nil {
		return nil, err
	}
	if err := adjacency.Each(ctx, summaryJob.Apply(g.blocks.Dataset, mr.None{}), g.count); err != nil {
		g.release()
		return nil, err
	}
	if g.edges > int64(heldEdges.Get()) {
		return g, nil
	}
	defer g.blocks.Release()
	all := newBlock(0, int(g.edges))
	g.held = all
	return g, adjacency.Each(ctx, g.blocks.Dataset, func(b block) {
		for _, offset := range b.offsets[1:] {
			all.offsets = append(all.offsets, uint32(len(all.neighbours))+offset)
		}
		all.neighbours, all.weights = append(all.neighbours, b.neighbours...), append(all.weights, b.weights...)
	})
}

func (g *graph) release() {
	if g.held == nil {
		g.blocks.Release()
	}
}

// fromMatrix regroups the links of a symmetric matrix by node, and releases it.
func fromMatrix(ctx context.Context, links adjacency.Matrix, nodes int) (*graph, error) {
	defer links.Release()
	degrees := make([]int64, nodes)
	err := adjacency.Each(ctx, links.TargetTotals(), func(s adjacency.Segment[float64]) {
		for i, degree := range s.Values {
			degrees[s.First+i] = int64(degree)
		}
	})
	if err != nil {
		return nil, err
	}
	g, err := newGraph(ctx, regroupJob.Apply(links.Tiles.Dataset, cut(degrees)))
	if err == nil && g.weight != 0 && !(g.weight >= 1e-290 && g.weight <= 1e290) {
		g.release()
		return nil, errors.New("the total of the weights is out of range; rescale them so that it lies between 1e-290 and 1e290")
	}
	return g, err
}

var regroupJob = mr.Define("communities.edges", func(r ranges, tiles mr.Flow[adjacency.Tile]) mr.Flow[block] {
	return r.blocks(mr.Shuffle(tiles, len(r)-1, func(_ *mr.Task, in mr.In[adjacency.Tile], out *mr.Shuffler[edge]) error {
		for tile := range in.Borrowed() {
			for i, cell := range tile.Cells {
				// A tile's targets are close together, so as sources they go to few blocks.
				e := edge{uint32(tile.FirstTarget + tile.Packing.Target(cell)), uint32(tile.FirstSource + tile.Packing.Source(cell)), 1}
				if len(tile.Weights) > 0 {
					e.weight = tile.Weights[i]
				}
				if e.weight > 0 {
					out.Emit(r.blockOf(e.source), e)
				}
			}
		}
		return nil
	}))
})

// ranges holds the first node of each block, and then the number of nodes.
type ranges []uint32

// cut gives blocks about equal work, from the most edges that each node can have.
func cut(degrees []int64) ranges {
	r := ranges{0}
	size, limit := int64(0), int64(blockEdges.Get())
	for v, degree := range degrees {
		if size > 0 && size+degree > limit {
			r, size = append(r, uint32(v)), 0
		}
		size += degree + 1
	}
	return append(r, uint32(len(degrees)))
}

func (r ranges) blockOf(v uint32) int {
	next, _ := slices.BinarySearch(r, v+1)
	return next - 1
}

// blocks is the reduce that makes each partition's edges a block, and adds up parallel ones.
func (r ranges) blocks(edges mr.Flow[edge]) mr.Flow[block] {
	type scratch struct {
		edges []edge
		sums  weightSums
	}
	return mr.MapPartitions(edges, func(t *mr.Task, in mr.In[edge], out *mr.Out[block]) error {
		s := mr.Scratch[scratch](t)
		s.edges = in.AppendTo(slices.Grow(s.edges[:0], blockEdges.Get()))
		s.sums.reserve(int(r[len(r)-1]))
		first, end := r[t.Partition()], r[t.Partition()+1]
		b := newBlock(first, len(s.edges))
		for _, group := range groupBy(len(s.edges), int(end-first), func(i int) uint32 { return s.edges[i].source - first }) {
			for _, i := range group {
				s.sums.add(s.edges[i].target, s.edges[i].weight)
			}
			b.addNode(&s.sums)
		}
		out.Emit(*b)
		return nil
	})
}

// groupBy is a counting sort: it lists the numbers below n that have each key.
func groupBy(n, keys int, key func(i int) uint32) [][]uint32 {
	counts := make([]uint32, keys)
	for i := range n {
		counts[key(i)]++
	}
	groups, free := make([][]uint32, keys), make([]uint32, n)
	for k, count := range counts {
		groups[k], free = free[:0], free[count:]
	}
	for i := range n {
		k := key(i)
		groups[k] = append(groups[k], uint32(i))
	}
	return groups
}
