package tricluster

import (
	"iter"
	"slices"

	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/mr"
)

// A cell is a row of a key, a member and a tag, and then a value if the data has them.
// The tag is the number of the tuple that the cell stands for or, in the index, a node.
const memberAndTag = 2

// A cellItem is a cell's number with its sort key.
type cellItem = radix.Item[uint32]

// A grouper sorts cells into groups by key.
type grouper struct {
	words          []uint32
	items, scratch []cellItem
	width          int
	group          group
}

// A group is the cells of one key, by rising member.
type group struct {
	key           []uint32
	members, tags []uint32
	values        []float64
}

// load reads a partition of cells.
func (g *grouper) load(in mr.In[parcel]) {
	g.words = g.words[:0]
	for p := range in.Records() {
		g.words = append(g.words, p.words...)
	}
}

// groups yields each group. IDBits gives the bits in each id of the key, and then in the member.
func (g *grouper) groups(t *mr.Task, width int, idBits []uint) iter.Seq[*group] {
	return func(yield func(*group) bool) {
		keyWidth, packed := len(idBits)-1, g.sortAll(width, idBits)
		for rest := g.items; len(rest) > 0; {
			n, key := 1, g.cell(rest[0])[:keyWidth]
			if shift := idBits[keyWidth] & 63; packed {
				for n < len(rest) && (rest[n].Key^rest[0].Key)>>shift == 0 {
					n++
				}
			} else {
				for n < len(rest) && slices.Equal(g.cell(rest[n])[:keyWidth], key) {
					n++
				}
			}
			t.CountGroup(n)
			if g.gather(key, rest[:n]); !yield(&g.group) {
				return
			}
			rest = rest[n:]
		}
	}
}

func (g *grouper) cell(item cellItem) []uint32 { return g.words[int(item.Value)*g.width:] }

// sortAll sets g.items to the cells in order of their leading ids.
func (g *grouper) sortAll(width int, idBits []uint) (packed bool) {
	g.width = width
	g.items = resize(g.items, len(g.words)/width)
	g.scratch = resize(g.scratch, len(g.items))
	for i := range g.items {
		g.items[i].Value = uint32(i)
	}
	return g.sort(g.items, idBits, 0)
}

// sort orders cells by their ids from the given one on, packing as many as fit into each
// radix key. It reports whether one key held them all.
func (g *grouper) sort(items []cellItem, idBits []uint, from int) (packed bool) {
	to := from
	for used := uint(0); to < len(idBits) && used+idBits[to] <= 64; to++ {
		used += idBits[to]
	}
	shifts := idBits[from:to]
	for i, item := range items {
		var key uint64
		for j, id := range g.cell(item)[from:][:len(shifts)] {
			key = key<<(shifts[j]&63) | uint64(id)
		}
		items[i].Key = key
	}
	if radix.Sort(items, g.scratch); to == len(idBits) {
		return true
	}
	for tied := range radix.Ties(items) {
		g.sort(tied, idBits, to)
	}
	return false
}

func (g *grouper) gather(key []uint32, items []cellItem) {
	members, tags := g.group.members[:0], g.group.tags[:0]
	for _, item := range items {
		cell := g.cell(item)[len(key):]
		members, tags = append(members, cell[0]), append(tags, cell[1])
	}
	g.group.key, g.group.members, g.group.tags = key, members, tags
	if at := len(key) + memberAndTag; g.width > at {
		g.group.values = g.group.values[:0]
		for _, item := range items {
			g.group.values = append(g.group.values, valueAt(g.cell(item)[at:]))
		}
	}
}
