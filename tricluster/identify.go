package tricluster

import (
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/lookup"
	"github.com/quarry/quarry/tricluster/internal/relation"
	"github.com/quarry/quarry/tricluster/internal/setstore"
)

// identifyJob gives each distinct prime set an id. The paper's second stage passes whole sets
// around; with ids, a set is stored once and a tricluster is a row of numbers.
//
//	in:     the prime sets, partitioned by a hash of their members
//	reduce: ⟨set, [tuples that have it]⟩ → the set, stored once, and ⟨tuple, offset of the set⟩ for each tuple
//	out:    both, in the same partition; sendSetIDs adds the partition's base to an offset to make the id
var identifyJob = mr.Define("tricluster.identify", func(_ mr.None, primes mr.Flow[primeSets]) mr.Flow[identified] {
	return mr.MapPartitions(primes, reduceToSetIDs)
})

// An identified record holds either entries of the set store, or uses of the sets in it.
type identified struct {
	entries []uint32
	uses    []setUse
}

// Records implements mr.Batch.
func (i *identified) Records() int { return len(i.uses) }

// A setUse says that a tuple has a prime set, which is stored at an offset in this partition.
type setUse struct{ tuple, offset, size uint32 }

func reduceToSetIDs(t *mr.Task, in mr.In[primeSets], out *mr.Out[identified]) error {
	s := mr.Scratch[struct {
		distinct intern.Table // numbers the sets, comparing all their members
		offsets  []uint32     // by number
		keys     []string
		numbers  []uint32
		uses     []setUse
	}](t)
	s.distinct.Reset()
	s.offsets = s.offsets[:0]
	store := setstore.NewWriter(t, func(entries []uint32) { out.Emit(identified{entries: entries}) })
	for batch := range in.Records() {
		s.keys = codec.Resized(s.keys, batch.Len)
		set := primeSet(batch.Values)
		for i := range s.keys {
			s.keys[i] = lookup.AsString(set.members())
			set = set.next()
		}
		s.numbers = codec.Resized(s.numbers, batch.Len)
		s.distinct.Add(s.numbers, s.keys)

		uses := s.uses[:0]
		set = batch.Values
		for _, number := range s.numbers {
			if isNew := int(number) == len(s.offsets); isNew {
				s.offsets = append(s.offsets, store.AddSet(set.members()))
			}
			offset, size := s.offsets[number], uint32(len(set.members()))
			for _, tuple := range set.tuples() {
				uses = append(uses, setUse{tuple, offset, size})
			}
			set = set.next()
		}
		for some := range slices.Chunk(uses, relation.BatchValues.Get()) {
			out.Emit(identified{uses: some})
		}
		s.uses = uses
	}
	store.Flush()
	return nil
}

// storeJob keeps only the entries of the set store.
var storeJob = mr.Define("tricluster.store-sets", func(_ mr.None, in mr.Flow[identified]) mr.Flow[uint32] {
	return mr.FlatMap(in, func(record identified, out *mr.Out[uint32]) { out.EmitBlock(record.entries) })
})
