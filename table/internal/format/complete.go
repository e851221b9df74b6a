package format

import (
	"math"
	"slices"

	"github.com/quarry/quarry/internal/codec"
)

// WithoutIncomplete returns the block's rows that have no missing value, in a copy if that is not all of them.
func (b Block) WithoutIncomplete(fields []Field) Block {
	var states []rowState
	b.eachMissing(false, func(row int) {
		states = codec.Extended(states, b.Len)
		states[row] = missingRow
	})
	if states == nil {
		return b
	}
	c, _ := codec.For[Block]() // A block can always be encoded.
	kept := codec.Clone(c, b)[0]
	kept.Gaps = nil
	kept.keepGood(states, fields)
	for i := 0; i < kept.Len && len(b.Gaps) > 0; i++ {
		kept.Gaps[i] = b.Gaps[kept.Gaps[i]]
	}
	return kept
}

// eachMissing calls f with the row of each missing value.
func (b *Block) eachMissing(noNaN bool, f func(row int)) {
	for _, cells := range b.Text {
		for row, cell := range cells {
			if cell == "" {
				f(row)
			}
		}
	}
	if noNaN {
		return
	}
	for i, x := range b.Numbers {
		if math.IsNaN(x) {
			f(i / (len(b.Numbers) / b.Len))
		}
	}
	for row := range b.Sparse.Ends {
		start, end := Span(b.Sparse.Ends, row)
		if slices.ContainsFunc(b.Sparse.Values[start:end], math.IsNaN) {
			f(row)
		}
	}
}
