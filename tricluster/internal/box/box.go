// Package box holds triclusters as rows of set ids, and merges, measures and sums them up.
package box

import (
	"cmp"
	"iter"
	"slices"

	"github.com/quarry/quarry/internal/rowlist"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/setstore"
)

// A Candidate is the box that one tuple generates: for each axis the id of its prime set, then
// those sets' sizes, and then the tuple's ids.
type Candidate []uint32

// Candidates is a batch of candidates.
type Candidates = mr.Rows[Candidate, uint32]

// CandidateWidth returns the length of a [Candidate].
func CandidateWidth(arity int) int { return 3 * arity }

// Sets returns the id of each axis's set.
func (c Candidate) Sets() []uint32 { return c[:len(c)/3] }

// Sizes returns the size of each axis's set.
func (c Candidate) Sizes() []uint32 { return c[len(c)/3 : len(c)/3*2] }

// Generator returns the generating tuple.
func (c Candidate) Generator() []uint32 { return c[len(c)/3*2:] }

// Members returns the members of one axis's set, given that axis's stored sets.
func (c Candidate) Members(axis int, entries []uint32) []uint32 {
	return members(c[axis], c.Generator()[axis:], entries)
}

// members takes a singleton from the start of own, the ids of a tuple inside the box.
func members(set uint32, own, entries []uint32) []uint32 {
	if set&setstore.Singleton != 0 {
		return own[:1]
	}
	return setstore.At(entries, set)
}

// A Box is a distinct tricluster: the [Candidate] of its least generating tuple, then the number
// of its generators, and then the number of tuples that it covers.
type Box []uint32

const counts = 2

// Width returns the length of a [Box].
func Width(arity int) int { return CandidateWidth(arity) + counts }

// Arity returns the number of axes.
func (b Box) Arity() int { return (len(b) - counts) / 3 }

// Sets returns the id of each axis's set.
func (b Box) Sets() []uint32 { return b[:b.Arity()] }

// Set returns the id of one axis's set.
func (b Box) Set(axis int) uint32 { return b[axis] }

// Sizes returns the size of each axis's set.
func (b Box) Sizes() []uint32 { return b[b.Arity() : 2*b.Arity()] }

// LeastGenerator returns the first generating tuple in sorted order. No other prime box has it.
// A refined box has its first cell here instead.
func (b Box) LeastGenerator() []uint32 { return b[2*b.Arity() : len(b)-counts] }

// Members returns the members of one axis's set, given that axis's stored sets.
func (b Box) Members(axis int, entries []uint32) []uint32 {
	return members(b.Set(axis), b.LeastGenerator()[axis:], entries)
}

// Generators returns the number of generating tuples.
func (b Box) Generators() uint32 { return b[len(b)-2] }

// Covered returns the number of tuples inside, or 0 if they have not been counted.
func (b Box) Covered() uint32 { return b[len(b)-1] }

// SetCovered sets that number.
func (b Box) SetCovered(n uint32) { b[len(b)-1] = n }

// Density returns covered / volume.
func (b Box) Density() float64 { return perVolume(uint64(b.Covered()), b.Sizes()) }

// Gain returns tuples × density.
func (b Box) Gain(tuples uint32) float64 {
	return perVolume(uint64(tuples)*uint64(b.Covered()), b.Sizes())
}

// Compare orders boxes whose density is known as a listing does: by rank, and then by least generator.
func Compare(a, b Box) int {
	return cmp.Or(cmp.Compare(a.Rank(), b.Rank()), slices.Compare(a.LeastGenerator(), b.LeastGenerator()))
}

// Rank returns a sort key that falls as covered × density rises or, if density was skipped, as the volume does.
func (b Box) Rank() uint64 {
	if covered := b.Covered(); covered > 0 {
		return ^mr.FloatKey(b.Gain(covered))
	}
	return ^Volume(b.Sizes())
}

// LargestAxis returns the axis of the largest set.
func LargestAxis(sizes []uint32) (axis int) {
	for i, size := range sizes {
		if size > sizes[axis] {
			axis = i
		}
	}
	return axis
}

// A Batch is some boxes.
type Batch struct {
	mr.Rows[Box, uint32]
	// Generating holds the sorted generating tuples of each box in turn, if those are kept.
	Generating []uint32
	// BestRank is the least [Box.Rank] among them.
	BestRank uint64
	Totals   Totals
}

// NewBatch returns a batch of one or more boxes of some width, which lie end to end.
func NewBatch(width int, values []uint32) Batch {
	batch := Batch{Rows: mr.Rows[Box, uint32]{Len: len(values) / width, Values: values}}
	batch.Totals, batch.BestRank = summarise(rowlist.Of(width, values))
	return batch
}

// WithGenerators yields each box with its generating tuples, if those are kept.
func (batch *Batch) WithGenerators() iter.Seq2[Box, []uint32] {
	return func(yield func(Box, []uint32) bool) {
		rest := batch.Generating
		for b := range batch.All() {
			n := min(int(b.Generators())*b.Arity(), len(rest))
			if !yield(b, rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}
