package pick

import (
	"math/bits"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/tricluster/internal/density"
)

// maxGridWords is the most that a task's grid takes.
var maxGridWords = threshold.Size{Normal: 1 << 19, Tiny: 64}

// wordsPerLine is about how many words of a grid are counted in the time that the index takes to find a line.
const wordsPerLine = 32

// A grid has a bit for each cell of the whole relation, set if that is a tuple that no pick covers.
// In dense data all boxes overlap, and most are counted again after each pick. Here that takes one
// AND for up to 64 cells, however many picks there are.
//
// The bits of a word run along one axis. A cell is in word Σ id × stride, with id / 64 on that axis.
type grid struct {
	along   int
	strides []int
	size    int
	words   []uint64 // nil until it is filled

	marks density.Bitmap
	rows  []int
}

// newGrid returns the smallest grid for axes of some sizes, or nil if that is too large.
func newGrid(sizes []int) (smallest *grid) {
	limit := maxGridWords.Get()
	for along := range sizes {
		g := &grid{along: along, strides: make([]int, len(sizes)), size: 1}
		for axis := len(sizes) - 1; axis >= 0 && g.size <= limit; axis-- {
			if axis != along {
				g.strides[axis] = g.size
				g.size *= sizes[axis]
			}
		}
		g.strides[along] = min(g.size, limit+1)
		if g.size = g.strides[along] * ((sizes[along] + 63) / 64); g.size <= limit {
			smallest, limit = g, g.size
		}
	}
	return smallest
}

// fill sets the bits of all tuples, and clears those inside the picks.
func (g *grid) fill(reader *density.Reader, picks [][][]uint32) {
	g.words, g.marks = make([]uint64, g.size), density.NewBitmap(reader.Sizes[g.along])
	everything := make([][]uint32, reader.Arity())
	for axis, size := range reader.Sizes {
		for id := range uint32(size) {
			everything[axis] = append(everything[axis], id)
		}
	}
	reader.Lines(g.along, everything, func(ids []int, line *density.Line) {
		start := 0
		for axis, id := range ids {
			if axis != g.along {
				start += id * g.strides[axis]
			}
		}
		for _, id := range line.IDs {
			g.words[start+int(id/64)*g.strides[g.along]] |= 1 << (id % 64)
		}
	})
	for _, sets := range picks {
		g.eachPlane(sets, func(plane []uint64, rows []int, columns []uint32, mask uint64) {
			for _, row := range rows {
				for _, column := range columns {
					plane[row+int(column)] &^= mask
				}
			}
		})
	}
}

// cost returns at most how many words a box has.
func (g *grid) cost(sets [][]uint32) int {
	return lineCount(sets, g.along) * min(len(sets[g.along]), g.size/g.strides[g.along])
}

// lineCount returns how many lines a box has along an axis. The box must fit in a grid.
func lineCount(sets [][]uint32, along int) int {
	n := 1
	for axis, set := range sets {
		if axis != along {
			n *= len(set)
		}
	}
	return n
}

// count returns how many bits are set inside a box.
func (g *grid) count(sets [][]uint32) (n uint32) {
	g.eachPlane(sets, func(plane []uint64, rows []int, columns []uint32, mask uint64) {
		for _, row := range rows {
			n += countMasked(plane[row:], columns, mask)
		}
	})
	return n
}

func countMasked(words []uint64, at []uint32, mask uint64) uint32 {
	n := 0
	for _, i := range at {
		n += bits.OnesCount64(words[i] & mask)
	}
	return uint32(n)
}

// eachPlane visits a box, 64 ids of the grid's axis at a time. Its cells there are plane[row + column] & mask.
func (g *grid) eachPlane(sets [][]uint32, visit func(plane []uint64, rows []int, columns []uint32, mask uint64)) {
	inner := len(sets) - 1 // the axis whose stride is 1
	if inner == g.along {
		inner--
	}
	buffer, rows := append(g.rows[:0], 0), 0 // Each axis's rows are made from those before, and follow them.
	for axis, set := range sets[:inner] {
		if axis == g.along {
			continue
		}
		end := len(buffer)
		for _, row := range buffer[rows:end] {
			for _, id := range set {
				buffer = append(buffer, row+int(id)*g.strides[axis])
			}
		}
		rows = end
	}
	g.rows = buffer
	g.marks.Flip(sets[g.along])
	for _, id := range sets[g.along] {
		if mask := g.marks[id/64]; mask != 0 {
			g.marks[id/64] = 0
			visit(g.words[int(id/64)*g.strides[g.along]:], buffer[rows:], sets[inner], mask)
		}
	}
}
