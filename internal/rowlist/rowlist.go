// Package rowlist hashes and sorts rows of 32-bit ids whose width is known only at run time.
package rowlist

import (
	"math/rand/v2"
	"slices"

	"github.com/quarry/quarry/internal/codec"
)

// A List is rows of one width, end to end.
type List struct {
	Width  int
	Values []uint32
}

// Of returns values as rows of the given width.
func Of(width int, values []uint32) List { return List{width, values} }

// Len returns the number of rows.
func (l List) Len() int { return len(l.Values) / max(l.Width, 1) }

// At returns a row by its number.
func (l *List) At(number uint32) []uint32 { return l.Values[int(number)*l.Width:][:l.Width] }

// FirstColumns returns the columns 0 to n-1.
func FirstColumns(n int) []int {
	columns := make([]int, n)
	for i := range columns {
		columns[i] = i
	}
	return columns
}

// A Term is one column of a weighted sum over a row.
type Term struct {
	Column int
	Factor uint64
}

// HashTerms returns the terms whose sum is a hash of some columns. Use its high bits.
func HashTerms(columns []int) []Term {
	terms := make([]Term, len(columns))
	factors := rand.NewPCG(1, 1)
	for i, column := range columns {
		terms[i] = Term{column, factors.Uint64() | 1}
	}
	return terms
}

// Sums returns Σ row[term.Column] × term.Factor for each row, in the buffer's memory if that is enough.
func (l List) Sums(buffer []uint64, terms []Term) []uint64 {
	sums := codec.Resized(buffer[:0], l.Len())
	clear(sums)
	for some := range slices.Chunk(terms, 3) {
		var padded [3]Term
		copy(padded[:], some)
		l.addTerms(sums, &padded)
	}
	return sums
}

// addTerms takes three terms at once, which leaves no inner loop for rows of the usual widths.
func (l List) addTerms(sums []uint64, t *[3]Term) {
	values, at := l.Values, 0
	for i := range sums {
		sums[i] += uint64(values[at+t[0].Column])*t[0].Factor +
			uint64(values[at+t[1].Column])*t[1].Factor +
			uint64(values[at+t[2].Column])*t[2].Factor
		at += l.Width
	}
}
