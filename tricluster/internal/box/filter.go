package box

import "github.com/quarry/quarry/tricluster/internal/relation"

// A Filter says which boxes are kept.
type Filter struct {
	// MinSizes holds the least size of each axis's set.
	MinSizes   []int
	MinDensity MinDensity
	Required   relation.Required
}

// LargeEnough reports whether sets of these sizes pass.
func (f *Filter) LargeEnough(sizes []uint32) bool {
	for axis, least := range f.MinSizes {
		if int(sizes[axis]) < least {
			return false
		}
	}
	return true
}

// Passes reports whether a box with these sets, which covers so many tuples, is kept.
func (f *Filter) Passes(sets [][]uint32, covered uint32) bool {
	sizes := make([]uint32, len(sets))
	for axis, set := range sets {
		sizes[axis] = uint32(len(set))
	}
	return f.LargeEnough(sizes) && uint64(covered) >= f.MinDensity.MinCovered(sizes) &&
		f.Required.HeldBy(func(axis int) []uint32 { return sets[axis] })
}
