package tricluster

import (
	"iter"
	"slices"
	"sort"

	"github.com/quarry/quarry/mr"
)

// A cell is a row of a key, a member and a tag, and then a value if the data has them.
// The tag is the number of the tuple that the cell stands for or, in the index, a node.
const memberAndTag = 2

const (
	// heldWords is how much a grouper holds before it looks for hot keys, which have at least hotCells.
	heldWords = 1 << 20
	hotCells  = 1 << 12
)

// A grouper sorts cells into groups by key. The cells of a hot key are set aside as they
// come, without their key or their sort items, where they take a sixth of the room.
type grouper struct {
	cells rowSorter
	limit int
	hot   []*group // by key
	group group
}

// A group is the cells of one key, by rising member.
type group struct {
	key           []uint32
	members, tags []uint32
	values        []float64
}

// start empties the grouper. IDBits gives the bits in each id of a key, and then in a member.
func (g *grouper) start(width int, idBits []uint) {
	g.cells.start(width, idBits)
	g.limit, g.hot = heldWords, nil
}

// add takes whole cells.
func (g *grouper) add(cells []uint32) {
	if g.cells.words = append(g.cells.words, cells...); len(g.cells.words) < g.limit {
		return
	}
	var others []uint32
	for key, items := range g.cells.runs() {
		i, known := g.findHot(key)
		if !known && len(items) < hotCells {
			for _, item := range items {
				others = append(others, g.cells.row(item)...)
			}
			continue
		}
		if !known {
			g.hot = slices.Insert(g.hot, i, &group{key: slices.Clone(key)})
		}
		g.hot[i].add(&g.cells, items)
	}
	g.cells.words, g.limit = append(g.cells.words[:0], others...), max(heldWords, 2*len(others))
}

func (g *grouper) findHot(key []uint32) (int, bool) {
	return slices.BinarySearchFunc(g.hot, key, func(hot *group, key []uint32) int { return slices.Compare(hot.key, key) })
}

// groups yields each group, which lasts until the next.
func (g *grouper) groups(t *mr.Task) iter.Seq[*group] {
	return func(yield func(*group) bool) {
		for key, items := range g.cells.runs() {
			if len(g.hot) > 0 {
				if i, known := g.findHot(key); known {
					g.hot[i].add(&g.cells, items)
					continue
				}
			}
			next := &g.group
			next.key, next.members, next.tags, next.values = key, next.members[:0], next.tags[:0], next.values[:0]
			next.add(&g.cells, items)
			if t.CountGroup(len(items)); !yield(next) {
				return
			}
		}
		for i, hot := range g.hot {
			sort.Sort(hot)
			t.CountGroup(hot.Len())
			if g.hot[i] = nil; !yield(hot) {
				return
			}
		}
	}
}

func (g *group) add(cells *rowSorter, items []rowItem) {
	members, tags := g.members, g.tags
	for _, item := range items {
		cell := cells.row(item)[len(g.key):]
		if members, tags = append(members, cell[0]), append(tags, cell[1]); len(cell) > memberAndTag {
			g.values = append(g.values, valueAt(cell[memberAndTag:]))
		}
	}
	g.members, g.tags = members, tags
}

func (g *group) Len() int { return len(g.members) }

func (g *group) Less(i, j int) bool { return g.members[i] < g.members[j] }

func (g *group) Swap(i, j int) {
	g.members[i], g.members[j], g.tags[i], g.tags[j] = g.members[j], g.members[i], g.tags[j], g.tags[i]
	if len(g.values) > 0 {
		g.values[i], g.values[j] = g.values[j], g.values[i]
	}
}
