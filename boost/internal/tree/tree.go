// Package tree grows boosted trees from histograms of binned rows.
//
// A row's gradient g and Hessian h are rounded to integers and share one word, so a histogram takes one
// addition for each row and column, and its sums are exact in any order. With G and H the sums of a node,
// its value is −G/(H + λ), and a split gains the rise in G²/(H + λ) from the node to its two children.
package tree

import (
	"github.com/quarry/quarry/boost/internal/rowmask"
	"github.com/quarry/quarry/internal/kernel"
)

// Missing is the bin of a missing number, and of a category's value that has no bin of its own.
const Missing = 0

// A Column describes a binned feature.
type Column struct {
	// Bins counts the bins, Missing among them.
	Bins int
	// Unordered is set for a category.
	Unordered bool
	// Zero is the bin of the rows that a sparse column does not list.
	Zero uint8
}

// A Tree is its nodes, level by level from the root.
type Tree []Node

// A Node is a split or a leaf.
type Node struct {
	// Left is the position of the left child, which the right one follows. It is 0 in a leaf.
	Left int32 `json:"left,omitempty"`
	// Rows whose bin of the Feature is in Bins go left.
	Feature int32       `json:"feature,omitempty"`
	Bins    rowmask.Set `json:"bins,omitzero"`
	// Value is what a leaf adds to a row's score.
	Value float32 `json:"value,omitempty"`
	Gain  float32 `json:"-"`
}

// Valid reports whether every path ends in a leaf, and uses only so many features.
func (t Tree) Valid(features int) bool {
	next := 1
	for i, node := range t {
		if node.Left == 0 {
			continue
		}
		if int(node.Left) != next || next <= i || node.Feature < 0 || int(node.Feature) >= features {
			return false
		}
		next += 2
	}
	return next == len(t)
}

// A Walker applies trees to blocks of rows that are too short for masks to pay.
type Walker struct {
	steps  []step
	values []float64
	depth  int
	// splits is empty unless a byte can number the nodes.
	splits []rowmask.Split
}

// A WalkScratch holds the node of each row.
type WalkScratch struct {
	narrow []uint8
	wide   []uint32
}

// A step leads to the node right, or to the one before it if the row's bin is in the set. A leaf leads to itself.
type step struct {
	bins           rowmask.Set
	feature, right uint32
}

// NewWalker prepares a valid tree.
func NewWalker(t Tree) Walker {
	w := Walker{steps: make([]step, len(t)), values: make([]float64, len(t))}
	depths := make([]int, len(t))
	for i, node := range t {
		w.steps[i], w.values[i], w.depth = step{right: uint32(i)}, float64(node.Value), max(w.depth, depths[i])
		if node.Left != 0 {
			w.steps[i] = step{node.Bins, uint32(node.Feature), uint32(node.Left + 1)}
			depths[node.Left], depths[node.Left+1] = depths[i]+1, depths[i]+1
			if len(t) <= 256 {
				w.splits = append(w.splits, rowmask.Split{Set: node.Bins, Column: uint32(node.Feature), Node: uint8(i), Right: uint8(node.Left + 1)})
			}
		}
	}
	return w
}

// Add adds the tree's value to each row's score. The bins are column after column, with a spare capacity of [rowmask.Overrun].
func (w *Walker) Add(scores []float64, bins []uint8, scratch *WalkScratch) {
	leaves := kernel.Resize(&scratch.narrow, len(scores)+rowmask.Overrun)[:len(scores)]
	if len(w.splits) > 0 && rowmask.Walk(leaves, w.splits, bins) {
		addLeaves(scores, w.values, leaves)
		return
	}
	at := kernel.Resize(&scratch.wide, len(scores))
	clear(at)
	// All rows take a step before any takes the next, so that their loads overlap.
	for range w.depth {
		descend(at, w.steps, bins)
	}
	addLeaves(scores, w.values, at)
}

func addLeaves[Leaf uint8 | uint32](scores []float64, values []float64, leaves []Leaf) {
	for i, leaf := range leaves {
		scores[i] += values[leaf]
	}
}

func descend(at []uint32, steps []step, bins []uint8) {
	for i, node := range at {
		s := &steps[node]
		at[i] = s.right - uint32(s.bins.Bit(bins[int(s.feature)*len(at)+i]))
	}
}
