package tricluster

import (
	"context"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr"
)

// An index holds the tuples once for each axis, as a tree that follows the axis's path. So its
// leaves are that axis's prime sets, and a walk meets only prefixes that some tuple has.
//
// An inner node is a hash table from ids to children; see [shelver.addTable]. The root is at place 0 of level 0.
// A leaf is a count and that many rising ids, and then a bitmap of them if it is crowded. A leaf
// of one id is not stored: its parent holds it, marked lone.
// In a numbered index all leaves are stored, and their ids are followed by their tuples' numbers instead.
type index struct {
	shape
	sets   shelf // the catalogue, which the caller adds
	levels []shelf
}

// crowded reports whether a leaf with n of an axis's ids has a bitmap.
func crowded(n, size int) bool { return n >= 16 && n*256 >= size }

func bitmapWords(size int) int { return (size + 63) / 64 }

// bitmapAt returns the bitmap that starts a stretch of a leaf.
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
	g, axis := mr.Scratch[grouper](t), p.axisOf(t.Partition())
	path := p.paths()[axis][:p.level+1]
	g.start(p.level+memberAndTag, p.idBits(path))
	g.limit = p.limit("a set of up to %d values in the density index", childBytes)
	for cells := range in.Records() {
		words := g.room(cells.rows)
		if copy(words, cells.words); !p.leaves() {
			rebase(rowList{g.width, words}, p.bases[cells.from])
		}
	}
	if err := g.limit.check(); err != nil {
		return err
	}
	box, nodes := openOutbox(t, out, p.lanes()), openShelver(t, out)
	for _, node := range g.groups(1) {
		place := p.shelve(nodes, g.members(node), g.tags(node), p.sizes[path[p.level]])
		if key := g.key(node); p.level > 0 {
			cell := box.add(p.lane(axis, hashOf(key[:p.level-1])), p.level+1)
			cell[copy(cell, key)] = place
		}
	}
	t.CountGroup(g.largest)
	box.close()
	nodes.flush()
	return nil
}

// rebase turns the places of some cells' children in a lane into places in the axis.
func rebase(cells rowList, base uint32) {
	for at := cells.width - 1; at < len(cells.words); at += cells.width {
		if cells.words[at]&lone == 0 {
			cells.words[at] += base
		}
	}
}

func (p *levelPlan) shelve(nodes *shelver, members, tags []uint32, size int) (place uint32) {
	switch {
	case !p.leaves():
		return nodes.addTable(members, tags)
	case p.numbered:
		place = nodes.add(members)
		nodes.pending = append(nodes.pending, tags...)
	case len(members) == 1:
		return lone | members[0]
	default:
		if place = nodes.add(members); crowded(len(members), size) {
			flip(bitmapAt(nodes.addZeros(2*bitmapWords(size)), size), members)
		}
	}
	return place
}

// A slot of a table holds 1 more than an id in its high half and the id's child in its low half, or is 0.
// The first slot is not one: its low half counts the slots that an id can start from, and its high half all of them.
type slot uint64

func (s slot) high() uint32 { return uint32(s >> 32) }

func (s slot) low() uint32 { return uint32(s) }

func slotsOf(words []uint32) []slot { return codec.View[slot](codec.Bytes(words)) }

// home returns the slot at which the search for an id starts.
func home(id, homes uint32) uint32 { return 1 + uint32(mix(0, id)>>32*uint64(homes)>>32) }

// addTable adds a table that is at most half full, and returns its place. A search goes on
// to the next empty slot and never wraps round, so the table ends with one.
func (s *shelver) addTable(ids, children []uint32) (place uint32) {
	place, homes := s.next(), uint32(2*len(ids))
	start := len(s.pending)
	table, last := slotsOf(s.addZeros(2*(3*len(ids)+2))), homes
	for i, id := range ids {
		at := home(id, homes)
		for table[at] != 0 {
			at++
		}
		table[at], last = slot(id+1)<<32|slot(children[i]), max(last, at)
	}
	table[0], s.pending = slot(last+1)<<32|slot(homes), s.pending[:start+2*int(last+2)]
	return place
}

// flip changes the bits of distinct ids.
func flip(bitmap []uint64, ids []uint32) {
	for _, id := range ids {
		bitmap[id/64] ^= 1 << (id % 64)
	}
}

func bit(bitmap []uint64, id uint32) uint64 { return bitmap[id/64] >> (id % 64) & 1 }

// find returns the place of an id among rising ids, which are not empty. Its loop has no branch to mispredict.
func find(ids []uint32, id uint32) (at int, found bool) {
	for n := len(ids); n > 1; {
		half := n >> 1
		at += half &^ ((int(id) - int(ids[at+half])) >> 63)
		n -= half
	}
	return at, ids[at] == id
}
