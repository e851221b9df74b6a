package cocluster

import (
	"context"
	"slices"
)

// A Picture is the matrix with the lines of each group side by side, reduced to a grid.
type Picture struct {
	// Groups holds the group of the first line in each band of the grid, by [Axis].
	Groups [2][]int
	// Densities holds the share of ones in each square, band of rows after band of rows.
	Densities []float64
}

// picture counts the blocks of a finer grouping, whose groups are equal bands of the reordered lines.
func (g *grouping) picture(ctx context.Context, side int) (*Picture, error) {
	p := new(Picture)
	banded := *g.matrix
	grid := &grouping{matrix: &banded}
	for a, x := range g.axes {
		lines := len(x.nonEmpty)
		bands := min(side, len(x.nonEmpty))
		banded.axes[a].groups = bands
		grid.groups[a] = slices.Clone(g.groups[a])
		p.Groups[a] = make([]int, bands)
		next := make([]int, x.groups)
		for group := 1; group < x.groups; group++ {
			next[group] = next[group-1] + int(g.sizes[a][group-1])
		}
		for _, line := range x.nonEmpty {
			group := g.groups[a][line]
			band := next[group] * bands / lines
			grid.groups[a][line] = int32(band)
			if next[group]*bands%lines < bands {
				p.Groups[a][band] = int(group)
			}
			next[group]++
		}
	}
	if err := grid.count(ctx); err != nil {
		return nil, err
	}
	for _, block := range grid.describeBlocks() {
		p.Densities = append(p.Densities, block.Density)
	}
	return p, nil
}
