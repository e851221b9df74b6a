package mr

import (
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/rowlist"
)

// A RowLayout describes rows of ids: first the columns of a key, then those that order the rows
// of one key, and then any others. A column of b bits holds values below 2^b; fewer bits sort faster.
type RowLayout struct {
	Width              int
	KeyBits, OrderBits []uint
}

// A RowGrouper is the reducer's side of [ShuffleRows]: it groups rows of ids by key, with a radix
// sort. It holds all its rows in memory, so size the partitions with [PartitionsFor].
type RowGrouper[R ~[]uint32] struct {
	task   *Task
	layout RowLayout
	sorter rowlist.Sorter

	starts        []uint32
	found, bySize []RowGroup
}

// A RowGroup is the rows with one key: those from Start up to End, in sorted order.
type RowGroup struct{ Start, End uint32 }

// Len returns the number of rows.
func (g RowGroup) Len() int { return int(g.End - g.Start) }

// NewRowGrouper returns an empty grouper. It takes over the memory of the calling step's last one.
func NewRowGrouper[R ~[]uint32](t *Task, layout RowLayout) *RowGrouper[R] {
	g := Scratch[RowGrouper[R]](t)
	g.task, g.layout = t, layout
	g.sorter.Reset(layout.Width, slices.Concat(layout.KeyBits, layout.OrderBits))
	return g
}

// Grow makes room for so many more rows.
func (g *RowGrouper[R]) Grow(rows int) {
	g.sorter.Values = slices.Grow(g.sorter.Values, rows*g.layout.Width)
}

// Add adds a copy of a batch.
func (g *RowGrouper[R]) Add(rows Rows[R, uint32]) { copy(g.NewRows(rows.Len), rows.Values) }

// NewRows adds n rows, and returns them end to end to be filled.
func (g *RowGrouper[R]) NewRows(n int) []uint32 {
	at, more := len(g.sorter.Values), n*g.layout.Width
	g.sorter.Values = codec.Doubled(g.sorter.Values, more)[:at+more]
	return g.sorter.Values[at:]
}

// Groups sorts the rows, and returns the groups of at least minRows, which is 1 or more.
// Rows that tie in key and order keep the order in which they were added.
//
// Groups of under 32 rows come first, by size and then by key; the rest follow by key.
// Similar sizes are so adjacent, which helps branch prediction in every loop over their rows.
func (g *RowGrouper[R]) Groups(minRows int) []RowGroup {
	starts := g.findStarts(g.sorter.Sort())
	found := codec.Resized(g.found[:0], len(starts))
	n, largest := 0, uint32(0)
	for i, end := range starts[1:] {
		size := end - starts[i]
		largest = max(largest, size)
		found[n] = RowGroup{starts[i], end}
		n += int((uint32(minRows) - 1 - size) >> 31) // 1 if size >= minRows, without a branch
	}
	g.task.CountGroup(int(largest))
	g.found = found
	g.bySize = codec.Resized(g.bySize[:0], n)
	sortGroupsBySize(g.bySize, found[:n])
	return g.bySize
}

// sortGroupsBySize is a counting sort, in which all long groups count as one size.
func sortGroupsBySize(sorted, groups []RowGroup) {
	const long = 32
	var places [long + 2]uint32
	for _, group := range groups {
		places[min(group.End-group.Start, long)+1]++
	}
	for size := range long {
		places[size+1] += places[size]
	}
	for _, group := range groups {
		place := &places[min(group.End-group.Start, long)]
		sorted[*place] = group
		*place++
	}
}

// findStarts returns the first sorted row of each group, and then the number of rows.
// The sorter's items hold the given number of leading columns.
func (g *RowGrouper[R]) findStarts(packed int) []uint32 {
	items, keyWidth := g.sorter.Items, len(g.layout.KeyBits)
	g.starts = codec.Resized(g.starts[:0], len(items)+1)
	starts := g.starts
	starts[0] = 0
	n := min(len(items), 1)
	if packed >= keyWidth {
		belowKey := g.sorter.NumberBits
		for _, columnBits := range g.layout.OrderBits[:packed-keyWidth] {
			belowKey += columnBits
		}
		keyMask := ^(uint64(1)<<belowKey - 1)
		for i := 1; i < len(items); i++ {
			_, differs := bits.Sub64(0, (items[i]^items[i-1])&keyMask, 0) // 0 or 1, without a branch
			starts[n] = uint32(i)
			n += int(differs)
		}
	} else {
		for i := 1; i < len(items); i++ {
			if !slices.Equal(g.sorter.Row(items[i])[:keyWidth], g.sorter.Row(items[i-1])[:keyWidth]) {
				starts[n] = uint32(i)
				n++
			}
		}
	}
	starts[n] = uint32(len(items))
	return starts[:n+1]
}

// Row returns a row by its place in sorted order. Call Groups first.
func (g *RowGrouper[R]) Row(place uint32) R { return g.sorter.Row(g.sorter.Items[place]) }

// Key returns the key of a group.
func (g *RowGrouper[R]) Key(group RowGroup) []uint32 {
	return g.sorter.Row(g.sorter.Items[group.Start])[:len(g.layout.KeyBits)]
}

// A RowColumn is one column of a grouper's rows, in sorted order.
type RowColumn []uint32

// Of returns the values of one group.
func (c RowColumn) Of(group RowGroup) []uint32 { return c[group.Start:group.End] }

// Columns gathers two columns, which is faster than reading the rows one by one. Call Groups
// first. They take the sort's spare memory, and so last until the next call of either.
func (g *RowGrouper[R]) Columns(a, b int) (RowColumn, RowColumn) {
	items, values := g.sorter.Items, g.sorter.Values
	spare := codec.View[uint32](codec.Bytes(g.sorter.Spare))
	first, second := spare[:len(items)], spare[len(items):][:len(items)]
	width := g.layout.Width
	numberMask := uint64(1)<<g.sorter.NumberBits - 1
	for i, item := range items {
		at := int(item&numberMask) * width
		first[i], second[i] = values[at+a], values[at+b]
	}
	return first, second
}
