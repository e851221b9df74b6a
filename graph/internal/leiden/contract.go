package leiden

import (
	"context"

	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/mr"
)

// contract returns the graph whose n nodes are the labels. The edges within a label are left only in its strength.
func (g *graph) contract(ctx context.Context, labels []uint32, n int) (next *graph, err error) {
	if g.held != nil {
		next = &graph{session: g.session, held: newBlock(0, len(g.held.neighbours))}
		var sums weightSums
		sums.reserve(n)
		g.held.sumByLabel(labels, &sums, func(uint32) { next.held.addNode(&sums) })
		next.count(summarise(*next.held))
	} else {
		shared, err := mr.BroadcastSlice(ctx, g.session, labels)
		if err != nil {
			return nil, err
		}
		defer shared.Release(g.session)
		next, err = newGraph(ctx, contractJob.Apply(g.blocks.Dataset, contraction{shared, cut(sumByLabel(g.degrees, labels, n))}))
		if err != nil {
			return nil, err
		}
	}
	next.strengths = sumByLabel(g.strengths, labels, n)
	return next, nil
}

// sumByLabel calls visit for each label of the block's nodes, rising, while sums has its weight to every label.
func (b *block) sumByLabel(labels []uint32, sums *weightSums, visit func(label uint32)) {
	keys := make([]uint64, b.nodes())
	for i := range keys {
		v := b.first + uint32(i)
		keys[i] = uint64(labels[v])<<32 | uint64(v)
	}
	keys, _ = radix.SortBits(keys, make([]uint64, len(keys)), 32, 64)
	for i, key := range keys {
		neighbours, weights := b.edges(uint32(key))
		sums.addByLabel(neighbours, weights, labels)
		if i+1 == len(keys) || keys[i+1]>>32 != key>>32 {
			visit(uint32(key >> 32))
			sums.reset()
		}
	}
}

type contraction struct {
	labels mr.Shared[uint32]
	ranges ranges
}

// contractJob maps each edge to the labels of its ends, combines within the block, and reduces to new blocks.
var contractJob = mr.Define("communities.contract", func(c contraction, blocks mr.Flow[block]) mr.Flow[block] {
	return c.ranges.blocks(mr.Shuffle(blocks, len(c.ranges)-1, func(t *mr.Task, in mr.In[block], out *mr.Shuffler[edge]) error {
		sums := mr.Scratch[weightSums](t)
		sums.reserve(int(c.ranges[len(c.ranges)-1]))
		for b := range in.Borrowed() {
			b.sumByLabel(c.labels.Get(t), sums, func(source uint32) {
				to := c.ranges.blockOf(source)
				for _, target := range sums.keys {
					if target != source {
						out.Emit(to, edge{source, target, sums.sums[target]})
					}
				}
			})
		}
		return nil
	}))
})
