package relation

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/internal/rowlist"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster/internal/rowset"
)

// Read fills the relation with data's distinct rows, in even partitions.
func (r *Relation) Read(ctx context.Context, data table.Data) error {
	if err := r.EncodeNames(ctx, data); err != nil {
		return err
	}
	r.Shape = NewShape(r.Names.Sizes, r.Names.Rows, r.Session.Memory())
	r.Valued = data.Width == 1
	cached, err := Cache(ctx, r, distinctJob.Apply(r.Names.LastBlocks, r.Shape))
	if err != nil {
		return err
	}
	r.Tuples = tuplesJob.Apply(cached.Dataset, mr.None{})
	r.Len = cached.Len()
	r.PartitionTuples = int(slices.Max(cached.Sizes))
	r.PlaceBits = uint(bits.Len(uint(r.PartitionTuples)))
	if r.Len > MaxTuples || r.TupleNumbers() > math.MaxUint32 {
		return ErrTooManyTuples
	}
	if r.Valued {
		return r.refuseConflicts(ctx, cached.Dataset, data.Text)
	}
	return nil
}

// A distinct record holds either some distinct tuples or a conflict.
type distinct struct {
	tuples   Tuples
	conflict *conflict
}

// Records implements mr.Batch.
func (d *distinct) Records() int { return d.tuples.Len }

// A conflict is a tuple that came with two values.
type conflict struct {
	ids           []uint32
	first, second float64
}

// distinctJob drops repeated tuples.
//
//	map:    row → (hash of its ids, tuple)
//	reduce: equal tuples → the first of them
var distinctJob = mr.Define("tricluster.distinct", func(s Shape, rows mr.Flow[dictionary.Block]) mr.Flow[distinct] {
	return mr.MapPartitions(mr.ShuffleRows(rows, s.Partitions, s.mapToTuples).Named("tricluster.tuples"), s.dropRepeats)
})

func (s *Shape) mapToTuples(t *mr.Task, in mr.In[dictionary.Block], out *mr.RowShuffler[Tuple, uint32]) error {
	partitioner := mr.Scratch[Partitioner](t)
	for block := range in.Records() {
		s.emitTuples(out, partitioner.byColumns(block.IDs, block.Len, s.Partitions), &block)
	}
	return nil
}

func (s *Shape) emitTuples(out *mr.RowShuffler[Tuple, uint32], to []int, block *dictionary.Block) {
	for i, tuple := range out.NewRows(to, s.TupleWidth()) {
		for axis, ids := range block.IDs {
			tuple[axis] = ids[i]
		}
		if s.Valued {
			tuple.setValue(block.Numbers[i])
		}
	}
}

// dropRepeats passes on each tuple once, and then the least one that has two values, if any has.
func (s *Shape) dropRepeats(t *mr.Task, in mr.In[Tuples], out *mr.Out[distinct]) error {
	arity, width := s.Arity(), s.TupleWidth()
	seen := mr.Scratch[rowset.Set](t)
	seen.Reset(width, arity)
	seen.Reserve(s.PartitionTuples)
	var least *conflict
	for batch := range in.Records() {
		rows := rowlist.Of(width, batch.Values)
		numbers := seen.Add(rows)
		if !s.Valued {
			continue
		}
		for i, number := range numbers {
			first, tuple := Tuple(seen.At(number)), Tuple(rows.At(uint32(i)))
			if first.Value() != tuple.Value() && (least == nil || slices.Compare(tuple[:arity], least.ids) < 0) {
				least = &conflict{slices.Clone(tuple[:arity]), first.Value(), tuple.Value()}
			}
		}
	}
	for values := range slices.Chunk(seen.Values, max(BatchValues.Get()/width, 1)*width) {
		out.Emit(distinct{tuples: Tuples{Len: len(values) / width, Values: values}})
	}
	if least != nil {
		out.Emit(distinct{conflict: least})
	}
	return nil
}

var tuplesJob = mr.Define("tricluster.distinct-tuples", func(_ mr.None, in mr.Flow[distinct]) mr.Flow[Tuples] {
	return mr.FlatMap(in, func(d distinct, out *mr.Out[Tuples]) {
		if d.conflict == nil {
			out.Emit(d.tuples)
		}
	})
})

var conflictsJob = mr.Define("tricluster.conflicts", func(_ mr.None, in mr.Flow[distinct]) mr.Flow[conflict] {
	return mr.FlatMap(in, func(d distinct, out *mr.Out[conflict]) {
		if d.conflict != nil {
			out.Emit(*d.conflict)
		}
	})
})

// refuseConflicts returns an error that names the least tuple with two values, if there is one.
func (r *Relation) refuseConflicts(ctx context.Context, records mr.Dataset[distinct], columns []string) error {
	conflicts, err := conflictsJob.Apply(records, mr.None{}).Collect(ctx)
	if err != nil || len(conflicts) == 0 {
		return err
	}
	least := slices.MinFunc(conflicts, func(a, b conflict) int { return slices.Compare(a.ids, b.ids) })
	names := make([]string, r.Arity())
	for axis, id := range least.ids {
		name, err := r.Names.Name(ctx, axis, id)
		if err != nil {
			return err
		}
		names[axis] = fmt.Sprintf("%s %q", columns[axis], name)
	}
	return fmt.Errorf("%s has two values, %v and %v", strings.Join(names, ", "), least.first, least.second)
}
