// Package box holds triclusters as rows of set ids, and merges, measures and sums them up.
package box

import "github.com/quarry/quarry/mr"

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

// LeastGenerator returns the first generating tuple in sorted order. No other box has it.
func (b Box) LeastGenerator() []uint32 { return b[2*b.Arity() : len(b)-counts] }

// Generators returns the number of generating tuples.
func (b Box) Generators() uint32 { return b[len(b)-2] }

// Covered returns the number of tuples inside, or 0 if they have not been counted.
func (b Box) Covered() uint32 { return b[len(b)-1] }

// SetCovered sets that number.
func (b Box) SetCovered(n uint32) { b[len(b)-1] = n }

// Density returns covered / volume.
func (b Box) Density() float64 { return perVolume(uint64(b.Covered()), b.Sizes()) }

// Rank returns a sort key that falls as covered × density rises or, if density was skipped, as the volume does.
func (b Box) Rank() uint64 {
	if covered := uint64(b.Covered()); covered > 0 {
		return ^mr.FloatKey(perVolume(covered*covered, b.Sizes()))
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
