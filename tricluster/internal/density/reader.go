package density

import (
	"context"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/box"
	"github.com/quarry/quarry/tricluster/internal/lookup"
	"github.com/quarry/quarry/tricluster/internal/setstore"
)

// A Reader gives one task the tuples of any box, one box at a time. Unlike [Index.Count], it says
// which tuples they are, and the box's sets need not be prime sets.
type Reader struct {
	*Index
	task         *mr.Task
	paths        [][]int
	tables       [][][]lookup.Slot // by depth and axis
	sets, leaves [][]uint32        // by axis
	values       []float64

	places    []int
	singleton [1]uint32
	// placeOf holds 1 more than the place of each member of the set that Tuples is looking in.
	placeOf []uint32
}

// Reader returns the task's reader.
func (x *Index) Reader(t *mr.Task) *Reader {
	r := mr.Scratch[Reader](t)
	if r.task != nil {
		return r
	}
	*r = Reader{Index: x, task: t, sets: x.Sets.Get(t), leaves: x.levels[x.Arity()-1].Get(t), values: x.values.Get(t), places: make([]int, x.Arity())}
	for axis := range x.Arity() {
		r.paths = append(r.paths, x.Path(axis))
	}
	for _, level := range x.levels[:x.Arity()-1] {
		var tables [][]lookup.Slot
		for _, entries := range level.Get(t) {
			tables = append(tables, slotsOf(entries))
		}
		r.tables = append(r.tables, tables)
	}
	return r
}

// Members returns the members of each of a box's sets, in the buffer's memory if that is enough.
func (r *Reader) Members(buffer [][]uint32, b box.Box) [][]uint32 {
	buffer = buffer[:0]
	for axis := range r.Arity() {
		buffer = append(buffer, b.Members(axis, r.sets[axis]))
	}
	return buffer
}

// A Line is the tuples that agree on all axes but one. It lasts until the reader finds another.
type Line struct {
	// IDs holds their ids on that axis, sorted.
	IDs []uint32
	// Bits holds the same ids if they are many, and is nil otherwise.
	Bits Bitmap

	tuples []uint32
}

func (r *Reader) readLeaf(line *Line, axis int, leaf uint32) {
	line.Bits = nil
	if leaf&setstore.Singleton != 0 {
		line.IDs = setstore.Members(nil, leaf, &r.singleton)
		return
	}
	line.IDs = setstore.At(r.leaves[axis], leaf)
	rest := r.leaves[axis][int(leaf)+1+len(line.IDs):]
	if r.numbered {
		line.tuples = rest
	} else if r.hasBitmap(len(line.IDs), r.Sizes[axis]) {
		line.Bits = bitmapAt(rest, r.Sizes[axis])
	}
}

// Value returns the value of a line's tuple i, if the index is from [BuildValuedIndex].
func (r *Reader) Value(line *Line, i int) float64 { return r.values[line.tuples[i]] }

// Line returns the line that passes through a cell along an axis.
func (r *Reader) Line(axis int, cell []uint32) (line Line) {
	node := uint32(0)
	for depth, tables := range r.tables {
		var found bool
		if node, found = child(tables[axis], node/2, cell[r.paths[axis][depth]]); !found {
			return line
		}
	}
	r.readLeaf(&line, axis, node)
	return line
}

// Lines visits the lines along an axis that pass through a box and are not empty. They are whole,
// and so may reach outside it. Places holds the line's place in each of the other sets.
// The order depends on the content alone.
func (r *Reader) Lines(axis int, sets [][]uint32, visit func(places []int, line *Line)) {
	if ctx := r.task.Context(); ctx.Err() != nil {
		r.task.Fail(context.Cause(ctx))
	}
	var line Line
	var descend func(depth int, node uint32)
	descend = func(depth int, node uint32) {
		if depth == len(r.tables) {
			r.readLeaf(&line, axis, node)
			visit(r.places, &line)
			return
		}
		tables, header, keyAxis := r.tables[depth][axis], node/2, r.paths[axis][depth]
		set := sets[keyAxis]
		if slots := tables[header].High(); int(slots)*searchCost < len(set) {
			for _, s := range tables[header+1 : header+slots] {
				if place, found := lookup.Search(set, s.High()-1); found {
					r.places[keyAxis] = place
					descend(depth+1, s.Low())
				}
			}
			return
		}
		for place, id := range set {
			if below, found := child(tables, header, id); found {
				r.places[keyAxis] = place
				descend(depth+1, below)
			}
		}
	}
	descend(0, 0)
}

// LargestSet returns the axis along which a box has the fewest lines.
func LargestSet(sets [][]uint32) (axis int) {
	for i, set := range sets {
		if len(set) > len(sets[axis]) {
			axis = i
		}
	}
	return axis
}

// Tuples visits each tuple inside a box, with its place in each set, and its place i in a line.
func (r *Reader) Tuples(sets [][]uint32, visit func(places []int, line *Line, i int)) {
	axis, steps := LargestSet(sets), searchSteps.Get()
	set := sets[axis]
	if r.placeOf == nil {
		r.placeOf = codec.Extended(r.placeOf, slices.Max(r.Sizes))
	}
	for place, id := range set {
		r.placeOf[id] = uint32(place + 1)
	}
	r.Lines(axis, sets, func(places []int, line *Line) {
		if len(line.IDs) > steps*len(set) {
			for place, id := range set {
				if i, found := lookup.Search(line.IDs, id); found {
					places[axis] = place
					visit(places, line, i)
				}
			}
			return
		}
		for i, id := range line.IDs {
			if place := r.placeOf[id]; place > 0 {
				places[axis] = int(place - 1)
				visit(places, line, i)
			}
		}
	})
	for _, id := range set {
		r.placeOf[id] = 0
	}
}
