package pick

import (
	"math"
	"math/bits"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/tricluster/internal/density"
)

// maxGridWords is the most that a task's grid takes.
var maxGridWords = threshold.Size{Normal: 1 << 19, Tiny: 64}

// A grid has a bit for each cell of a box, set if that is a tuple that no pick covers.
// In dense data all boxes overlap, and most are counted again after each pick. Here that takes one
// AND for up to 64 cells, however many picks there are.
//
// The bits of a word run along one axis. A cell is in word Σ place × stride, with place / 64 on that axis.
type grid struct {
	along   int
	strides []int
	words   []uint64

	rows []int // scratch
}

// smallestGrid returns the axis along which a box takes the fewest words, and their number.
func smallestGrid(sets [][]uint32) (along int, words float64) {
	words = math.Inf(1)
	for axis, set := range sets {
		if n := lineCount(sets, axis) * float64((len(set)+63)/64); n <= words {
			along, words = axis, n
		}
	}
	return along, words
}

// lineCount returns how many lines a box has along an axis.
func lineCount(sets [][]uint32, along int) float64 {
	n := 1.0
	for axis, set := range sets {
		if axis != along {
			n *= float64(len(set))
		}
	}
	return n
}

// newGrid sets the bits of a box's tuples, and clears those inside the picks.
func newGrid(reader *density.Reader, sets [][]uint32, picks [][]density.Bitmap) *grid {
	along, words := smallestGrid(sets)
	g := &grid{along: along, strides: make([]int, len(sets)), words: make([]uint64, int(words))}
	stride := 1
	for axis := len(sets) - 1; axis >= 0; axis-- {
		if axis != along {
			g.strides[axis] = stride
			stride *= len(sets[axis])
		}
	}
	g.strides[along] = stride
	reader.Tuples(sets, func(places []int, _ *density.Line, _ int) {
		word := 0
		for axis, place := range places {
			if axis == along {
				place /= 64
			}
			word += place * g.strides[axis]
		}
		g.words[word] |= 1 << (places[along] % 64)
	})
	for _, pick := range picks {
		if overlaps(pick, sets) {
			g.clear(placesIn(pick, sets))
		}
	}
	return g
}

// placesIn returns the places in each set of the members that a pick has.
func placesIn(pick []density.Bitmap, sets [][]uint32) [][]uint32 {
	places := make([][]uint32, len(sets))
	for axis, set := range sets {
		for place, id := range set {
			if pick[axis].Bit(id) != 0 {
				places[axis] = append(places[axis], uint32(place))
			}
		}
	}
	return places
}

func (g *grid) clear(places [][]uint32) {
	g.eachRow(places, func(row []uint64, columns []uint32, mask uint64) {
		for _, column := range columns {
			row[column] &^= mask
		}
	})
}

// cost returns at most how many words the box with some places has.
func (g *grid) cost(places [][]uint32) int {
	return int(lineCount(places, g.along)) * min(len(places[g.along]), len(g.words)/g.strides[g.along])
}

// count returns how many bits are set inside the box with some places.
func (g *grid) count(places [][]uint32) (total uint32) {
	g.eachRow(places, func(row []uint64, columns []uint32, mask uint64) {
		n := 0
		for _, column := range columns {
			n += bits.OnesCount64(row[column] & mask)
		}
		total += uint32(n)
	})
	return total
}

// eachRow visits the box with some sorted places, in parts whose cells are row[column] & mask.
func (g *grid) eachRow(places [][]uint32, visit func(row []uint64, columns []uint32, mask uint64)) {
	inner := len(places) - 1 // the axis whose stride is 1
	if inner == g.along {
		inner--
	}
	g.rows = append(g.rows[:0], 0)
	rows, first := g.rows, 0 // Each axis's rows are made from those before, and follow them.
	for axis, set := range places[:inner] {
		if axis == g.along {
			continue
		}
		end := len(rows)
		for _, row := range rows[first:end] {
			for _, place := range set {
				rows = append(rows, row+int(place)*g.strides[axis])
			}
		}
		first = end
	}
	g.rows = rows
	for rest := places[g.along]; len(rest) > 0; {
		word, mask := rest[0]/64, uint64(0)
		for ; len(rest) > 0 && rest[0]/64 == word; rest = rest[1:] {
			mask |= 1 << (rest[0] % 64)
		}
		plane := g.words[int(word)*g.strides[g.along]:]
		for _, row := range rows[first:] {
			visit(plane[row:], places[inner], mask)
		}
	}
}
