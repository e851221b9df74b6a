package tricluster

import (
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/codec"
)

// A cell is a row of a key, a member, a value if the data has them, and a tag.
// The tag is the number of the tuple that the cell stands for or, in the index, a node.
const memberAndTag = 2

// A grouper sorts cells into groups by key. Its leading ids are those of a key, and then a member.
type grouper struct {
	rowSorter
	// allMembers and allTags are in the order of the items.
	allMembers, allTags []uint32
	starts              []uint32
	found, bySize       []group
	largest             int
	limit               limit
}

// A group is the stretch of a grouper's sorted cells that have one key, by rising member.
type group struct{ start, end uint32 }

// room returns the words of n more cells, or nil once they are past the limit.
func (g *grouper) room(n int) []uint32 {
	if !g.limit.admits(n) {
		return nil
	}
	at := len(g.words)
	g.words = codec.Doubled(g.words, n*g.width)[:at+n*g.width]
	return g.words[at:]
}

func (g *grouper) keyWidth() int { return len(g.idBits) - 1 }

func (g *grouper) key(of group) []uint32     { return g.row(g.items[of.start])[:g.keyWidth()] }
func (g *grouper) members(of group) []uint32 { return g.allMembers[of.start:of.end] }
func (g *grouper) tags(of group) []uint32    { return g.allTags[of.start:of.end] }

func (g *grouper) value(cell uint32) float64 {
	return valueAt(g.row(g.items[cell])[g.keyWidth()+1:])
}

// groups sorts the cells, and returns the groups that have at least the given few.
//
// Short groups come by size. The branches of every loop over them, here and in the
// stages that they are sent to, are then foreseen.
func (g *grouper) groups(least uint32) []group {
	const long = 32
	starts := g.findStarts(g.sort())
	g.gather()
	found, n, largest := codec.Resized(g.found[:0], len(starts)), 0, uint32(0)
	for i, end := range starts[1:] {
		found[n], largest = group{starts[i], end}, max(largest, end-starts[i])
		n += int((least - 1 - (end - starts[i])) >> 31)
	}
	var places [long + 2]uint32
	for _, group := range found[:n] {
		places[min(group.end-group.start, long)+1]++
	}
	for size := range long {
		places[size+1] += places[size]
	}
	bySize := codec.Resized(g.bySize[:0], n)
	for _, group := range found[:n] {
		place := &places[min(group.end-group.start, long)]
		bySize[*place] = group
		*place++
	}
	g.found, g.bySize, g.largest = found, bySize, int(largest)
	return bySize
}

// findStarts returns the first item of each group, and then their number. The items hold so many of the leading ids.
func (g *grouper) findStarts(packed int) []uint32 {
	items := g.items
	g.starts = codec.Resized(g.starts[:0], len(items)+1)
	starts, n := g.starts, min(len(items), 1)
	if starts[0] = 0; packed >= g.keyWidth() {
		below := g.rowBits
		if packed > g.keyWidth() {
			below += g.idBits[g.keyWidth()]
		}
		for i, keyMask := 1, ^(uint64(1)<<below - 1); i < len(items); i++ {
			_, differs := bits.Sub64(0, (items[i]^items[i-1])&keyMask, 0)
			starts[n] = uint32(i)
			n += int(differs)
		}
	} else {
		for i := 1; i < len(items); i++ {
			if !slices.Equal(g.row(items[i])[:g.keyWidth()], g.row(items[i-1])[:g.keyWidth()]) {
				starts[n] = uint32(i)
				n++
			}
		}
	}
	starts[n] = uint32(len(items))
	return starts[:n+1]
}

// gather sets the members and tags, in the room that the sort has left.
func (g *grouper) gather() {
	items, room := g.items, codec.View[uint32](codec.Bytes(g.scratch))
	members, tags := room[:len(items)], room[len(items):][:len(items)]
	words, width, first, rowMask := g.words, uint64(g.width), uint64(g.keyWidth()), uint64(1)<<g.rowBits-1
	for i, item := range items {
		at := item & rowMask * width
		members[i], tags[i] = words[at+first], words[at+width-1]
	}
	g.allMembers, g.allTags = members, tags
}
