package relation

import (
	"context"
	"slices"

	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/mr"
)

// A Member is an id on an axis.
type Member struct {
	Axis int
	ID   uint32
}

// In reports whether a sorted set of the member's axis holds it.
func (m Member) In(set []uint32) bool {
	_, found := slices.BinarySearch(set, m.ID)
	return found
}

// Required holds, for each name that a box must contain, the members that have that name.
type Required [][]Member

// HeldBy reports whether a box, whose sets are given, has a member for each name.
func (r Required) HeldBy(set func(axis int) []uint32) bool {
	for _, members := range r {
		if !slices.ContainsFunc(members, func(m Member) bool { return m.In(set(m.Axis)) }) {
			return false
		}
	}
	return true
}

// IDs returns the ids of those of some names that occur on an axis.
func (r *Relation) IDs(ctx context.Context, axis int, names []string) (map[string]uint32, error) {
	found, err := idsJob.Apply(r.Names.Words[axis], names).Collect(ctx)
	ids := make(map[string]uint32, len(found))
	for _, pair := range found {
		ids[pair.Key] = pair.Value
	}
	return ids, err
}

// idsJob looks names up.
//
//	in:  an axis's names, in order of id
//	out: ⟨name, id⟩ for those that are wanted
var idsJob = mr.Define("tricluster.ids", func(names []string, in mr.Flow[dictionary.Words]) mr.Flow[mr.Pair[string, uint32]] {
	wanted := make(map[string]bool, len(names))
	for _, name := range names {
		wanted[name] = true
	}
	return mr.FlatMap(in, func(words dictionary.Words, out *mr.Out[mr.Pair[string, uint32]]) {
		for i := range words.Len() {
			if name := words.At(i); wanted[name] {
				mr.Emit(out, name, words.First+uint32(i))
			}
		}
	})
})
