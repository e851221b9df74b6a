// Package suggest scores the empty cells of boxes, as tuples that the input may lack.
//
// A box gives one of its empty cells
//
//	density × ∏ (filled + 1) / (length + 1),
//
// over the lines through that cell, one along each axis, as far as they lie inside the box. A cell's
// score is the most that any box gives it, and that box explains it. There are two refinements:
//
//   - In a box under 1/32 dense, every line counts as empty. So a box is walked only if its volume is
//     within a constant of its tuples.
//   - Otherwise, a cell is marked down if its line along an exclusive axis has a tuple; see [exclusion].
package suggest

import (
	"math"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/box"
	"github.com/quarry/quarry/tricluster/internal/density"
	"github.com/quarry/quarry/tricluster/internal/lookup"
	"github.com/quarry/quarry/tricluster/internal/relation"
)

// maxCellsPerTuple is 1 over the density below which a box is thin.
const maxCellsPerTuple = 32

// heldAtOnce is the fewest suggestions that a task holds before it drops all but the best.
var heldAtOnce = threshold.Size{Normal: 64, Tiny: 1}

// A Rule is what scores cells, in any task.
type Rule struct {
	index density.Index
	// exclusion holds each axis's factor, which is 1 unless it is exclusive.
	exclusion []float64
}

// NewRule returns the rule for a relation and its index.
func NewRule(r *relation.Relation, index *density.Index) Rule {
	rule := Rule{index: *index}
	for axis := range r.Arity() {
		rule.exclusion = append(rule.exclusion, exclusion(r.Sizes, axis, float64(r.Len), float64(index.LineCounts[axis])))
	}
	return rule
}

// exclusion finds axes on which one value rules out the others, as when two people have just one
// kinship. It compares the tuples that are not the first of their line with how many there would
// be if cells were filled at random, and returns that ratio if it is under a half.
func exclusion(sizes []int, axis int, tuples, lines float64) float64 {
	cells := 1.0
	for _, size := range sizes {
		cells *= float64(size)
	}
	length := float64(sizes[axis])
	linesByChance := cells / length * -math.Expm1(length*math.Log1p(-tuples/cells))
	if ratio := (tuples - lines + 1) / (tuples - linesByChance + 1); ratio < 0.5 {
		return ratio
	}
	return 1
}

func isThin(b box.Box) bool { return box.Volume(b.Sizes()) > maxCellsPerTuple*uint64(b.Covered()) }

func isFull(b box.Box) bool { return box.Volume(b.Sizes()) == uint64(b.Covered()) }

func lineFactor(filled, length uint32) float64 { return float64(filled+1) / float64(length+1) }

// bound returns the most that a box can give a cell. For a thin box it is what every cell gets.
// It multiplies in the same order as [scorer.score], so rounding cannot put a score above it.
func bound(b box.Box) float64 {
	score, thin := b.Density(), isThin(b)
	for _, length := range b.Sizes() {
		if thin {
			score *= lineFactor(0, length)
		} else {
			score *= lineFactor(length-1, length)
		}
	}
	return score
}

// A scorer scores the cells of one box at a time, for one task.
type scorer struct {
	*Rule
	task   *mr.Task
	reader *density.Reader

	box     box.Box
	sets    [][]uint32
	thin    bool
	density float64
	// Unless the box is thin: which cells are tuples, and for each axis how many each line has.
	// A cell's number is Σ place × cellStrides, and its line's on an axis Σ place × lineStrides[axis].
	filled      density.Bitmap
	lines       [][]uint32
	cellStrides []int
	lineStrides [][]int

	places []int
	cell   []uint32
}

func (r *Rule) scorer(t *mr.Task) *scorer {
	s := mr.Scratch[scorer](t)
	if s.task == nil {
		arity := r.index.Arity()
		*s = scorer{
			Rule: r, task: t, reader: r.index.Reader(t),
			lines: make([][]uint32, arity), lineStrides: make([][]int, arity), places: make([]int, arity), cell: make([]uint32, arity),
		}
	}
	return s
}

// strides numbers the cells of a box, leaving out one axis unless that is negative. It also returns their count.
func strides(buffer []int, sizes []uint32, without int) (_ []int, count int) {
	buffer, count = codec.Extended(buffer[:0], len(sizes)), 1
	for axis, size := range sizes {
		if axis != without {
			buffer[axis] = count
			count *= int(size)
		}
	}
	return buffer, count
}

func number(places, strides []int) (n int) {
	for axis, stride := range strides {
		n += places[axis] * stride
	}
	return n
}

// load makes a box the current one, and counts the tuples on its lines.
func (s *scorer) load(b box.Box) {
	s.box, s.sets, s.thin, s.density = b, s.reader.Members(s.sets, b), isThin(b), b.Density()
	if s.thin {
		return
	}
	var cells int
	s.cellStrides, cells = strides(s.cellStrides, b.Sizes(), -1)
	limit := s.index.NewLimit("a count for each of a tricluster's %d lines", 4)
	for axis, length := range b.Sizes() {
		lines := 0 // An empty cell is all of a line of length 1, which so needs no count.
		if length > 1 {
			s.lineStrides[axis], lines = strides(s.lineStrides[axis], b.Sizes(), axis)
		}
		if limit.Admit(lines) {
			s.lines[axis] = codec.Extended(s.lines[axis][:0], lines)
		}
	}
	s.task.Fail(limit.Err())
	s.filled = codec.Extended(s.filled[:0], cells/64+1)
	s.reader.Tuples(s.sets, func(places []int, _ *density.Line, _ int) {
		cell := number(places, s.cellStrides)
		s.filled[cell/64] |= 1 << (cell % 64)
		for axis, lines := range s.lines {
			if len(lines) > 0 {
				lines[number(places, s.lineStrides[axis])]++
			}
		}
	})
}

// score returns what the box gives the current cell, or 0 if that is a tuple. It may return 0 for any score below least.
func (s *scorer) score(least float64) float64 {
	if s.thin {
		if ids := s.reader.Line(0, s.cell).IDs; len(ids) > 0 {
			if _, isTuple := lookup.Search(ids, s.cell[0]); isTuple {
				return 0
			}
		}
		return bound(s.box)
	}
	if cell := number(s.places, s.cellStrides); s.filled[cell/64]>>(cell%64)&1 != 0 {
		return 0
	}
	score := s.density
	for axis, lines := range s.lines {
		var filled uint32
		if len(lines) > 0 {
			filled = lines[number(s.places, s.lineStrides[axis])]
		}
		score *= lineFactor(filled, uint32(len(s.sets[axis])))
	}
	if score < least {
		return 0
	}
	for axis, factor := range s.exclusion {
		if factor < 1 && len(s.reader.Line(axis, s.cell).IDs) > 0 {
			score *= factor
		}
	}
	return score
}

// moveTo sets one coordinate of the current cell.
func (s *scorer) moveTo(axis, place int) { s.places[axis], s.cell[axis] = place, s.sets[axis][place] }

// advance moves to the next cell in sorted order, keeping its place on one axis unless that is
// negative. It reports false after the last.
func (s *scorer) advance(fixed int) bool {
	for axis := len(s.sets) - 1; axis >= 0; axis-- {
		if axis == fixed {
			continue
		}
		if s.places[axis]+1 < len(s.sets[axis]) {
			s.moveTo(axis, s.places[axis]+1)
			return true
		}
		s.moveTo(axis, 0)
	}
	return false
}
