package tricluster

import (
	"context"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// SplitTable is [Result.Table] with a number in place of each set, and a second table that
// spells out each of those sets once. Together they are often a fiftieth of the size.
// Sets are numbered from 1, by column and then by their members.
func (r *Result) SplitTable(ctx context.Context, top int) (triclusters, sets table.Result, err error) {
	rows, legend, err := r.list(ctx, top)
	if err != nil {
		return triclusters, sets, err
	}
	used, err := keep(ctx, r, usedSetsJob.Apply(rows, legend.sets))
	if err != nil {
		return triclusters, sets, err
	}
	firsts := []int64{1}
	for i, size := range used.Sizes {
		firsts = append(firsts, firsts[i]+size)
	}
	numbers, err := share(ctx, r, numberSetsJob.Apply(used.Dataset, firsts))
	if err != nil {
		return triclusters, sets, err
	}
	p := r.tabulating(legend)
	p.numbers = &numbering{numbers}
	fields := []table.Field{{Name: "set", Kind: table.Int}, {Name: "column"}, {Name: "size", Kind: table.Int}, {Name: "members", Kind: table.TextList}}
	return table.Result{Fields: p.fields(), Batches: tableJob.Apply(rows, p)},
		table.Result{Fields: fields, Batches: setsTableJob.Apply(used.Dataset, setsTable{legend, firsts})}, nil
}

func setKey(axis int, id uint32) uint64 { return uint64(axis)<<32 | uint64(id) }

func splitKey(key uint64) (axis int, id uint32) { return int(key >> 32), uint32(key) }

type usedSet struct {
	key     uint64
	members []uint32
}

// usedSetsJob gives the sets of some rows, in an order that depends on their content alone.
var usedSetsJob = mr.Define("tricluster.sets", func(sets shelf, in mr.Flow[row]) mr.Flow[usedSet] {
	keys := mr.Distinct(mr.FlatMap(in, func(r row, out *mr.Out[uint64]) {
		for axis, id := range r.box.sets() {
			out.Emit(setKey(axis, id))
		}
	}))
	return mr.Sort(mr.MapBlocks(keys, func(t *mr.Task, keys []uint64, out *mr.Out[usedSet]) error {
		words, room := sets.get(t), new(uint32)
		for _, key := range keys {
			axis, id := splitKey(key)
			out.Emit(usedSet{key, membersOf(words[axis], id, room)})
		}
		return nil
	}), mr.Order[usedSet]{
		Key:     func(s *usedSet) uint64 { return setKey(int(s.key>>32), s.members[0]) },
		Compare: func(a, b *usedSet) int { return slices.Compare(a.members, b.members) },
	})
})

type numberedSet = mr.Pair[uint64, int64]

// numberSets numbers the records in turn, given the number of each partition's first.
func numberSets(in mr.Flow[usedSet], firsts []int64) mr.Flow[numberedSet] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[usedSet], out *mr.Out[numberedSet]) error {
		number := firsts[t.Partition()]
		for set := range in.Records() {
			mr.Emit(out, set.key, number)
			number++
		}
		return nil
	})
}

var numberSetsJob = mr.Define("tricluster.number", func(firsts []int64, in mr.Flow[usedSet]) mr.Flow[numberedSet] {
	return mr.Sort(numberSets(in, firsts), mr.Order[numberedSet]{Key: func(s *numberedSet) uint64 { return s.Key }})
})

// A numbering holds the sets' numbers by rising key.
type numbering struct{ sets mr.Shared[numberedSet] }

// A numberer finds those numbers for one task.
type numberer struct {
	sets []numberedSet
	// starts holds the first of the sets in each stretch of ids. Each axis has two kinds of id: places, and lone members.
	starts [][]uint32
}

func stretchOf(key uint64) (kind, stretch uint64) { return key / lone, key % lone / 32 }

func (n *numbering) numberer(t *mr.Task) *numberer {
	f := mr.Scratch[numberer](t)
	if f.sets == nil {
		f.sets = n.sets.Get(t)
		for i, set := range f.sets {
			kind, stretch := stretchOf(set.Key)
			for f.starts = codec.Resized(f.starts, int(kind)+1); len(f.starts[kind]) <= int(stretch); {
				f.starts[kind] = append(f.starts[kind], uint32(i))
			}
		}
	}
	return f
}

func (f *numberer) of(key uint64) int64 {
	kind, stretch := stretchOf(key)
	i := f.starts[kind][stretch]
	for f.sets[i].Key != key {
		i++
	}
	return f.sets[i].Value
}

type setsTable struct {
	legend
	firsts []int64
}

var setsTableJob = mr.Define("tricluster.sets-table", func(p setsTable, in mr.Flow[usedSet]) mr.Flow[table.Batch] {
	return table.Tabulate(numberSets(in, p.firsts), func(t *mr.Task, set numberedSet, cells *table.Row) {
		axis, id := splitKey(set.Key)
		members := p.speller(t).set(axis, id)
		cells.Int(set.Value).Text(setName(axis, len(p.names))).Int(int64(len(members))).List(members)
	})
})
