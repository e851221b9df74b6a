package tricluster

import (
	"context"
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr"
)

// An index holds the tuples once for each axis, as a tree that follows the axis's path. So its
// leaves are that axis's prime sets, and a walk meets only prefixes that some tuple has.
//
// A node is a count, that many rising ids, and a child for each. The root is at place 0 of level 0.
// A leaf has no children, and one with a single id is not stored: its parent holds it, marked lone.
// In a numbered index all leaves are stored, and their children are the numbers of their tuples.
// A crowded node ends with a bitmap of its ids and, if it has children, the ids before each word of it.
type index struct {
	shape
	sets   shelf
	levels []shelf
}

// crowded reports whether a node with n of an axis's ids has a bitmap.
func crowded(n, size int) bool { return n >= 16 && n*256 >= size }

func bitmapWords(size int) int { return (size + 63) / 64 }

// bitmapAt returns the bitmap that starts a stretch of a node.
func bitmapAt(words []uint32, size int) []uint64 {
	return codec.View[uint64](codec.Bytes(words[:2*bitmapWords(size)]))
}

func (x *index) release(session *mr.Session) {
	for _, level := range x.levels {
		level.words.Release(session)
	}
}

// buildIndex builds the levels from the leaves up, each by a shuffle on a shorter key.
func (r *Result) buildIndex(ctx context.Context, numbered bool) (x index, err error) {
	x = index{shape: r.shape, levels: make([]shelf, r.shape.arity())}
	if x.sets, err = r.shelf(ctx); err != nil {
		return x, err
	}
	below := mr.Cached[parcel]{Dataset: r.tuples.Dataset}
	defer func() {
		if below.Release(); err != nil {
			x.release(r.session)
		}
	}()
	var placed layout
	for level := len(x.levels) - 1; level >= 0; level-- {
		built, err := levelJob.Apply(below.Dataset, levelPlan{r.shape, level, placed.bases, numbered}).Cache(ctx)
		below.Release()
		if below = built; err != nil {
			return x, err
		}
		if placed, err = r.shape.layOut(ctx, "the density index", built.Dataset); err != nil {
			return x, err
		}
		x.levels[level].starts = placed.starts
		if x.levels[level].words, err = mr.Broadcast(ctx, stayingJob.Apply(built.Dataset, mr.None{})); err != nil {
			return x, err
		}
	}
	return x, nil
}

type levelPlan struct {
	shape
	level    int      // also the length of its keys
	bases    []uint32 // of the level below
	numbered bool
}

func (p *levelPlan) leaves() bool { return p.level == p.arity()-1 }

// levelJob keeps a level's nodes in their lanes, and addresses a cell to each one's parent.
var levelJob = mr.Define("tricluster.index", func(p levelPlan, below mr.Flow[parcel]) mr.Flow[parcel] {
	if p.leaves() {
		return mr.MapPartitions(p.cells(below, false), p.build)
	}
	return mr.MapPartitions(deliver(travelling(below), p.lanes()), p.build)
})

func (p *levelPlan) build(t *mr.Task, in mr.In[parcel], out *mr.Out[parcel]) error {
	g, axis, width := mr.Scratch[grouper](t), p.axisOf(t.Partition()), p.level+memberAndTag
	p.load(g, in, width)
	path := p.paths()[axis][:p.level+1]
	box, nodes := openOutbox(t, out, p.lanes()), openShelver(t, out)
	for node := range g.groups(t, width, p.idBits(path)) {
		place := p.shelve(nodes, node, p.sizes[path[p.level]])
		if p.level > 0 {
			cell := box.add(p.lane(axis, hashOf(node.key[:p.level-1])), p.level+1)
			cell[copy(cell, node.key)] = place
		}
	}
	box.flush()
	nodes.flush()
	return nil
}

// load reads a lane's cells, and turns their children's places in a lane into places in the axis.
func (p *levelPlan) load(g *grouper, in mr.In[parcel], width int) {
	if p.leaves() {
		g.load(in)
		return
	}
	g.words = g.words[:0]
	for cells := range in.Records() {
		at := len(g.words) + width - 1
		for g.words = append(g.words, cells.words...); at < len(g.words); at += width {
			if g.words[at]&lone == 0 {
				g.words[at] += p.bases[cells.from]
			}
		}
	}
}

func (p *levelPlan) shelve(nodes *shelver, node *group, size int) (place uint32) {
	hasChildren := p.numbered || !p.leaves()
	if !hasChildren && len(node.members) == 1 {
		return lone | node.members[0]
	}
	if place = nodes.add(node.members); hasChildren {
		nodes.pending = append(nodes.pending, node.tags...)
	}
	if !crowded(len(node.members), size) {
		return place
	}
	at := len(nodes.pending)
	nodes.pending = slices.Grow(nodes.pending, 3*bitmapWords(size))[:at+2*bitmapWords(size)]
	bitmap := bitmapAt(nodes.pending[at:], size)
	clear(bitmap)
	flip(bitmap, node.members)
	if before := 0; hasChildren {
		for _, word := range bitmap {
			nodes.pending = append(nodes.pending, uint32(before))
			before += bits.OnesCount64(word)
		}
	}
	return place
}

// flip changes the bits of distinct ids.
func flip(bitmap []uint64, ids []uint32) {
	for _, id := range ids {
		bitmap[id/64] ^= 1 << (id % 64)
	}
}

func bit(bitmap []uint64, id uint32) uint64 { return bitmap[id/64] >> (id % 64) & 1 }

// match returns, in room, the children that a node has for the ids of a set.
func match(room, node, set []uint32, size int) []uint32 {
	n := int(node[0])
	ids, children := node[1:][:n], node[1+n:][:n]
	room, found := resize(room, min(n, len(set))+1), 0
	// Each loop writes a child whether or not it is wanted, because a branch could not be predicted.
	switch {
	case crowded(n, size):
		bitmap, before := bitmapAt(node[1+2*n:], size), node[1+2*n+2*bitmapWords(size):]
		for _, id := range set {
			room[found] = id
			found += int(bit(bitmap, id))
		}
		for i, id := range room[:found] {
			room[i] = children[int(before[id/64])+bits.OnesCount64(bitmap[id/64]&(1<<(id%64)-1))]
		}
	case n < len(set):
		for i, id := range ids {
			room[found] = children[i]
			found += equal(set[floor(set, id)], id)
		}
	default:
		for _, id := range set {
			i := floor(ids, id)
			room[found] = children[i]
			found += equal(ids[i], id)
		}
	}
	return room[:found]
}

// floor returns the place of the last of the rising ids that is at most id, or else 0.
func floor(ids []uint32, id uint32) (at int) {
	for n := len(ids); n > 1; {
		half := n >> 1
		at += half &^ ((int(id) - int(ids[at+half])) >> 63)
		n -= half
	}
	return at
}

func equal(a, b uint32) int {
	if a == b {
		return 1
	}
	return 0
}
