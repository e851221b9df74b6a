package pick

import (
	"slices"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/tricluster/internal/box"
)

var (
	// maxWindowIDs is the most ids, on all axes, for which a task keeps places.
	maxWindowIDs = threshold.Size{Normal: 1 << 21, Tiny: 1 << 10}
	// linesPerWord is about how many lines the index finds in the time that one word of a grid takes to fill.
	linesPerWord = threshold.Size{Normal: 4, Tiny: 1}
)

const (
	// wordsPerLine is about how many words of a grid are counted in the time that the index takes to find a line.
	wordsPerLine = 32
	// maxCellsPerTuple is 1 over the least density of a box that is worth a place in a grid.
	maxCellsPerTuple = 64
)

// A window is the part of the relation that a task's boxes lie in: on each axis, the union of their
// sets. It gets a [grid] once counting them through the index has cost as much as filling one would.
// So a grid serves a dense part of a vast relation too, and sparse data never pays for one.
type window struct {
	members [][]uint32
	// placeOf holds 1 more than each id's place in the grid, or else notMember or notInGrid.
	placeOf [][]int32
	grid    *grid
	// walked counts the lines that were found through the index since the last grid.
	walked int

	places [][]uint32 // of the box being counted
}

const notMember, notInGrid = 0, -1

// recount is [cover.uncovered] for a box with some sets, through a grid if that is quicker.
func (c *cover) recount(b box.Box, sets [][]uint32) uint32 {
	w, volume, tuples := &c.window, box.Volume(b.Sizes()), uint64(b.Covered())
	if volume > maxCellsPerTuple*tuples {
		return c.uncovered(sets)
	}
	lines := int(min(volume/uint64(slices.Max(b.Sizes())), tuples))
	if w.grid != nil && w.locate(sets) {
		if w.grid.cost(w.places) <= wordsPerLine*lines {
			return w.grid.count(w.places)
		}
		return c.uncovered(sets)
	}
	w.walked += lines
	if w.placeOf != nil || w.start(c.reader.Sizes) {
		c.widenWindow(sets)
	}
	return c.uncovered(sets)
}

// start makes the window for axes of some sizes, once that is worth its memory.
func (w *window) start(sizes []int) bool {
	ids := 0
	for _, size := range sizes {
		ids += size
	}
	if ids > min(w.walked, maxWindowIDs.Get()) {
		return false
	}
	w.members, w.places = make([][]uint32, len(sizes)), make([][]uint32, len(sizes))
	for _, size := range sizes {
		w.placeOf = append(w.placeOf, make([]int32, size))
	}
	return true
}

// locate sets w.places, and reports whether the whole of a box is in the grid.
func (w *window) locate(sets [][]uint32) bool {
	for axis, set := range sets {
		places, placeOf := w.places[axis][:0], w.placeOf[axis]
		for _, id := range set {
			place := placeOf[id]
			if place <= notMember {
				return false
			}
			places = append(places, uint32(place-1))
		}
		w.places[axis] = places
	}
	return true
}

// widenWindow adds a box to the window. One that has grown too large for a grid starts again.
func (c *cover) widenWindow(sets [][]uint32) {
	w := &c.window
	for axis, set := range sets {
		for _, id := range set {
			if w.placeOf[axis][id] == notMember {
				w.placeOf[axis][id], w.members[axis] = notInGrid, append(w.members[axis], id)
			}
		}
	}
	switch _, words := smallestGrid(w.members); {
	case words > float64(maxGridWords.Get()):
		for axis, members := range w.members {
			for _, id := range members {
				w.placeOf[axis][id] = notMember
			}
			w.members[axis] = members[:0]
		}
		w.grid, w.walked = nil, 0
	case float64(w.walked) >= words*float64(linesPerWord.Get()):
		for axis, members := range w.members {
			slices.Sort(members)
			for place, id := range members {
				w.placeOf[axis][id] = int32(place + 1)
			}
		}
		w.grid, w.walked = newGrid(c.reader, w.members, c.picks), 0
	}
}
