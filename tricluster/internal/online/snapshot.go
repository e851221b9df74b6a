package online

import (
	"context"
	"iter"
	"math/bits"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster/internal/relation"
)

// A Reference is the paper's tricluster of pointers: a tuple's ids and then, for each axis, which
// prime set it has there. A prime set is known by the number of its first tuple.
type Reference []uint32

// References is a batch of them.
type References = mr.Rows[Reference, uint32]

// Snapshot fills a relation with the tuples so far, and returns their references for the caller to release.
func (s *State) Snapshot(ctx context.Context, r *relation.Relation) (references mr.Cached[References], err error) {
	sortedIDs, err := s.encodeNames(ctx, r)
	if err != nil {
		return references, err
	}
	// Every partition but the last holds a power of two, so that a tuple's number is its place in the order of arrival.
	n := s.Tuples.Len()
	r.Len = int64(n)
	r.Shape = relation.NewShape(r.Names.Sizes, r.Len, r.Session.Memory())
	r.PlaceBits = uint(bits.Len(uint(n / r.Partitions)))
	r.Partitions = (n-1)>>r.PlaceBits + 1
	r.PartitionTuples = min(1<<r.PlaceBits, n)
	if references, err = mr.FromPartitions(ctx, r.Session, s.references(r.PartitionTuples, sortedIDs)); err != nil {
		return references, err
	}
	tuples, err := relation.Cache(ctx, r, tuplesJob.Apply(references.Dataset, r.Arity()))
	r.Tuples = tuples.Dataset
	return references, err
}

// encodeNames gives the relation the state's values, and returns the relation's id for each of the state's.
func (s *State) encodeNames(ctx context.Context, r *relation.Relation) ([][]uint32, error) {
	blocks, err := mr.FromPartitions(ctx, r.Session, s.nameBlocks)
	if err != nil {
		return nil, err
	}
	defer blocks.Release()
	if err := r.EncodeNames(ctx, table.Data{Blocks: blocks.Dataset, Text: s.Columns}); err != nil {
		return nil, err
	}
	encoded, err := r.Names.LastBlocks.Collect(ctx)
	sortedIDs := make([][]uint32, len(s.Axes))
	for _, block := range encoded {
		for axis, ids := range block.IDs {
			sortedIDs[axis] = append(sortedIDs[axis], ids...)
		}
	}
	return sortedIDs, err
}

// nameBlocks yields a table whose row i holds each axis's value i. An axis with fewer values repeats its last.
func (s *State) nameBlocks(yield func([]table.Block, error) bool) {
	longest := 0
	for axis := range s.Axes {
		longest = max(longest, s.Axes[axis].Names.Len())
	}
	size := relation.BatchValues.Get()
	for start := 0; start < longest; start += size {
		block := table.Block{Len: min(size, longest-start), Text: make([][]string, len(s.Axes))}
		for axis := range s.Axes {
			names := &s.Axes[axis].Names
			for i := range block.Len {
				block.Text[axis] = append(block.Text[axis], names.Key(uint32(min(start+i, names.Len()-1))))
			}
		}
		if !yield([]table.Block{block}, nil) {
			return
		}
	}
}

// references yields one batch for each partition.
func (s *State) references(partitionTuples int, sortedIDs [][]uint32) iter.Seq2[[]References, error] {
	return func(yield func([]References, error) bool) {
		arity := len(s.Axes)
		firsts := make([][]uint32, arity)
		for axis := range firsts {
			firsts[axis] = s.Axes[axis].Primes.Firsts()
		}
		var values []uint32
		for start := 0; start < s.Tuples.Len(); start += partitionTuples {
			n := min(partitionTuples, s.Tuples.Len()-start)
			values = codec.Resized(values, 2*arity*n)
			for axis, sortedID := range sortedIDs {
				ids := s.Tuples.Values[start*arity+axis:]
				for i, set := range firsts[axis][start:][:n] {
					values[2*arity*i+axis] = sortedID[ids[arity*i]]
					values[2*arity*i+arity+axis] = set
				}
			}
			if !yield([]References{{Len: n, Values: values}}, nil) {
				return
			}
		}
	}
}

// tuplesJob keeps the first half of each reference.
var tuplesJob = mr.Define("tricluster.tuples-so-far", func(arity int, in mr.Flow[References]) mr.Flow[relation.Tuples] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[References], out *mr.Out[relation.Tuples]) error {
		buffer := mr.Scratch[[]uint32](t)
		for references := range in.Records() {
			values := codec.Resized(*buffer, arity*references.Len)
			for i := range references.Len {
				copy(values[arity*i:][:arity], references.Values[2*arity*i:])
			}
			*buffer = values
			out.Emit(relation.Tuples{Len: references.Len, Values: values})
		}
		return nil
	})
})
