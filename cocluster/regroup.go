package cocluster

import (
	"context"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/quarry/quarry/internal/adjacency"
	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr"
)

// NoGroup is the group of a row or a column of zeros.
const NoGroup = -1

// A grouping is the driver's state between passes.
type grouping struct {
	*matrix
	// groups holds each line's group, and sizes each group's number of lines.
	groups [2][]int32
	sizes  [2][]int64
	// blocks holds the number of ones in each block, row group after row group.
	blocks    []int64
	costs     []float64
	converged bool
}

func (g *grouping) fingerprint() uint64 {
	return xxh3.HashSeed(codec.Bytes(g.groups[Row]), xxh3.Hash(codec.Bytes(g.groups[Column])))
}

// block returns where a group of one axis meets a group of the other.
func (g *grouping) block(a Axis, own, other int) *int64 {
	if a == Column {
		own, other = other, own
	}
	return &g.blocks[own*g.axes[Column].groups+other]
}

func (g *grouping) hasEmptyGroup() bool {
	return slices.Contains(g.sizes[Row], 0) || slices.Contains(g.sizes[Column], 0)
}

// cost returns the code length of the blocks' contents.
func (g *grouping) cost() (bits float64) {
	for i, rows := range g.sizes[Row] {
		for j, columns := range g.sizes[Column] {
			bits += codeLength(*g.block(Row, i, j), rows*columns)
		}
	}
	return bits
}

// codeLength returns cells times the binary entropy of ones/cells.
func codeLength(ones, cells int64) float64 {
	if ones == 0 || ones == cells {
		return 0
	}
	density := float64(ones) / float64(cells)
	return -(float64(ones)*math.Log(density) + float64(cells-ones)*math.Log1p(-density)) / math.Ln2
}

// A code holds the bits that a line takes in each group: those of a line of zeros, and
// what a one adds to them in each group of the other axis.
type code struct {
	zeros []float64
	ones  [][]float64
}

// zeroCostCode returns a code in which every group costs nothing, so that no line moves.
func (g *grouping) zeroCostCode(a Axis) code {
	c := code{make([]float64, g.axes[a].groups), make([][]float64, g.axes[a.other()].groups)}
	for other := range c.ones {
		c.ones[other] = make([]float64, len(c.zeros))
	}
	return c
}

// minProbability stands for a probability of 0, whose cost would be infinite.
const minProbability = 1e-12

// bestCode returns the code for the blocks' densities: a one takes −log₂ density bits, and a zero −log₂ (1 − density).
func (g *grouping) bestCode(a Axis) code {
	c := g.zeroCostCode(a)
	for own, lines := range g.sizes[a] {
		if lines == 0 {
			c.zeros[own] = math.Inf(1)
			continue
		}
		for other, otherSizes := range g.sizes[a.other()] {
			density := float64(*g.block(a, own, other)) / float64(max(lines*otherSizes, 1))
			one := -math.Log2(max(density, minProbability))
			zero := -math.Log2(max(1-density, minProbability))
			c.zeros[own] += float64(otherSizes) * zero
			c.ones[other][own] = one - zero
		}
	}
	return c
}

// count fills in the sizes and the blocks of the first groups. It is a pass in which no move pays.
func (g *grouping) count(ctx context.Context) error {
	g.blocks = make([]int64, g.axes[Row].groups*g.axes[Column].groups)
	g.countLines(Column)
	_, _, err := g.pass(ctx, Row, g.zeroCostCode(Row), false)
	return err
}

func (g *grouping) countLines(a Axis) {
	g.sizes[a] = make([]int64, g.axes[a].groups)
	for _, line := range g.axes[a].nonEmpty {
		g.sizes[a][g.groups[a][line]]++
	}
}

// regroup moves each line of an axis to its cheapest group, and returns how many moved.
// An empty group gets the line that its own group suits worst, which also lowers the cost.
func (g *grouping) regroup(ctx context.Context, a Axis) (moved int, err error) {
	moved, worst, err := g.pass(ctx, a, g.bestCode(a), slices.Contains(g.sizes[a], 0))
	if err != nil || worst.ones == nil {
		return moved, err
	}
	from := int(g.groups[a][worst.line])
	to := slices.Index(g.sizes[a], 0)
	for other, ones := range worst.ones {
		*g.block(a, from, other) -= int64(ones)
		*g.block(a, to, other) += int64(ones)
	}
	g.groups[a][worst.line] = int32(to)
	g.countLines(a)
	return moved + 1, nil
}

// pass runs regroupJob over one axis, and adds up the new blocks.
func (g *grouping) pass(ctx context.Context, a Axis, c code, findWorstFit bool) (moved int, worst worstFit, err error) {
	p := regroupParams{layout: g.axes[a].ones.Layout, code: c, otherSizes: g.sizes[a.other()], findWorstFit: findWorstFit}
	if p.own, err = mr.BroadcastSlice(ctx, g.session, g.groups[a]); err != nil {
		return 0, worst, err
	}
	defer p.own.Release(g.session)
	if p.others, err = mr.BroadcastSlice(ctx, g.session, g.groups[a.other()]); err != nil {
		return 0, worst, err
	}
	defer p.others.Release(g.session)

	clear(g.blocks)
	err = adjacency.Each(ctx, regroupJob.Apply(g.axes[a].ones.Tiles.Dataset, p), func(r regrouped) {
		copy(g.groups[a][r.first:], r.groups)
		for i, ones := range r.blocks {
			*g.block(a, i/len(p.otherSizes), i%len(p.otherSizes)) += ones
		}
		moved += r.moved
		if r.worst.excess > worst.excess {
			worst = worstFit{r.worst.line, r.worst.excess, slices.Clone(r.worst.ones)}
		}
	})
	g.countLines(a)
	return moved, worst, err
}

type regroupParams struct {
	layout      adjacency.Layout
	own, others mr.Shared[int32]
	code        code
	// otherSizes holds the sizes of the other axis's groups.
	otherSizes   []int64
	findWorstFit bool
}

// regrouped is the new groups of some consecutive lines, with the ones that they put in each block.
type regrouped struct {
	first, moved int
	groups       []int32
	blocks       []int64
	worst        worstFit
}

// A worstFit is the line that takes the most bits more in its group than it would in a group of its own.
type worstFit struct {
	line   int
	excess float64
	ones   []uint32
}

// regroupJob moves the lines of one axis:
//
//	map:    a one at (line, other line) → (line, the other line's group)
//	reduce: a line's ones in each group of the other axis → the group that codes it in the fewest bits
var regroupJob = mr.Define("cocluster.regroup", func(p regroupParams, tiles mr.Flow[adjacency.Tile]) mr.Flow[regrouped] {
	width := len(p.otherSizes)
	counts := adjacency.Multiply(p.layout, tiles, adjacency.Product[uint32]{
		Width: width,
		Merge: adjacency.MergeSums[uint32],
		Add: func(t *mr.Task, ones []uint32, tile *adjacency.Tile) {
			groups := p.others.Get(t)[tile.FirstSource:]
			packing := tile.Packing
			for _, cell := range tile.Cells {
				ones[packing.Target(cell)*width+int(groups[packing.Source(cell)])]++
			}
		},
	})
	return mr.MapBlocks(counts, func(t *mr.Task, runs []adjacency.Segment[uint32], out *mr.Out[regrouped]) error {
		for _, run := range runs {
			out.Emit(p.choose(run, p.own.Get(t)[run.First:][:len(run.Values)/width]))
		}
		return nil
	})
})

// leastSaving is the share of its bits that a line must save to move, so that rounding moves nothing.
const leastSaving = 1e-9

// choose picks the cheapest group for each of some lines, from its ones in each group of the other axis.
func (p *regroupParams) choose(counts adjacency.Segment[uint32], groups []int32) regrouped {
	width := len(p.otherSizes)
	bits := make([]float64, len(p.code.zeros))
	r := regrouped{first: counts.First, groups: slices.Clone(groups), blocks: make([]int64, len(bits)*width)}
	scratch := make([]int, width+1)
	for i, group := range groups {
		if group == NoGroup {
			continue
		}
		ones := counts.Values[i*width:][:width]
		nonZero := nonZeros(scratch, ones)
		p.code.codeLengths(bits, ones, nonZero)
		least := bits[group] - leastSaving*(1+bits[group])
		for candidate, length := range bits {
			if length < least {
				r.groups[i] = int32(candidate)
				least = length
			}
		}
		if r.groups[i] != group {
			r.moved++
		}
		blocks := r.blocks[int(r.groups[i])*width:]
		for _, other := range nonZero {
			blocks[other] += int64(ones[other])
		}
		if p.findWorstFit {
			for other, n := range ones {
				least -= codeLength(int64(n), p.otherSizes[other])
			}
			if least > max(r.worst.excess, leastExcess) {
				r.worst = worstFit{counts.First + i, least, ones}
			}
		}
	}
	return r
}

// leastExcess is the bits under which a line fits its group perfectly, but for rounding.
const leastExcess = 0.01

// nonZeros lists the places of the counts that are not 0, without a branch on them.
func nonZeros(scratch []int, counts []uint32) []int {
	n := 0
	for place, count := range counts {
		scratch[n] = place
		n += int((uint64(count) + math.MaxUint32) >> 32)
	}
	return scratch[:n]
}

// codeLengths sets the bits that a line would take in each group. NonZero lists where ones is not 0.
func (c *code) codeLengths(bits []float64, ones []uint32, nonZero []int) {
	copy(bits, c.zeros)
	for _, other := range nonZero {
		n := float64(ones[other])
		for group, each := range c.ones[other][:len(bits)] {
			bits[group] += n * each
		}
	}
}
