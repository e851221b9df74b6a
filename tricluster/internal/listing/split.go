package listing

import (
	"context"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster/internal/relation"
	"github.com/quarry/quarry/tricluster/internal/setstore"
)

// SplitTable is [Listing.Table] with a number in place of each set, and a second table that
// names the members of each of those sets once.
func (l *Listing) SplitTable(ctx context.Context, columns Columns) (triclusters, sets table.Result, err error) {
	used, err := relation.Cache(ctx, l.owner, usedSetsJob.Apply(l.Rows, l.Legend.sets))
	if err != nil {
		return triclusters, sets, err
	}
	firsts := []int64{1}
	for i, size := range used.Sizes {
		firsts = append(firsts, firsts[i]+size)
	}
	numbers, err := relation.Broadcast(ctx, l.owner, numberSetsJob.Apply(used.Dataset, firsts))
	if err != nil {
		return triclusters, sets, err
	}
	sets.Fields = []table.Field{{Name: "set", Kind: table.Int}, {Name: "column"}, {Name: "size", Kind: table.Int}, {Name: "members", Kind: table.TextList}}
	sets.Batches = setsTableJob.Apply(used.Dataset, setsTableParams{l.Legend, firsts})
	return l.tabulate(tableParams{l.Legend, columns, &setNumbers{numbers}}), sets, nil
}

type usedSet struct {
	key     uint64
	members []uint32
}

// usedSetsJob gives the sets of some rows, by axis and then by members: an order that depends on their content alone.
var usedSetsJob = mr.Define("tricluster.sets", func(store setstore.Shared, in mr.Flow[Row]) mr.Flow[usedSet] {
	keys := mr.Distinct(mr.FlatMap(in, func(r Row, out *mr.Out[uint64]) {
		for axis, id := range r.Box.Sets() {
			out.Emit(setstore.Key(axis, id))
		}
	}))
	sets := mr.MapBlocks(keys, func(t *mr.Task, keys []uint64, out *mr.Out[usedSet]) error {
		entries := store.Get(t)
		var singleton [1]uint32
		for _, key := range keys {
			axis, id := setstore.SplitKey(key)
			out.Emit(usedSet{key, setstore.Members(entries[axis], id, &singleton)})
		}
		return nil
	})
	return mr.Sort(sets, mr.Order[usedSet]{
		Key: func(s *usedSet) uint64 {
			axis, _ := setstore.SplitKey(s.key)
			return setstore.Key(axis, s.members[0])
		},
		Compare: func(a, b *usedSet) int { return slices.Compare(a.members, b.members) },
	})
})

type numberedSet = mr.Pair[uint64, int64]

// numberSets numbers the sets in turn, given the number of each partition's first.
func numberSets(in mr.Flow[usedSet], firsts []int64) mr.Flow[numberedSet] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[usedSet], out *mr.Out[numberedSet]) error {
		number := firsts[t.Partition()]
		for set := range in.Borrowed() {
			mr.Emit(out, set.key, number)
			number++
		}
		return nil
	})
}

var numberSetsJob = mr.Define("tricluster.number", func(firsts []int64, in mr.Flow[usedSet]) mr.Flow[numberedSet] {
	return mr.Sort(numberSets(in, firsts), mr.Order[numberedSet]{Key: func(s *numberedSet) uint64 { return s.Key }})
})

// setNumbers holds the sets' numbers, sorted by key.
type setNumbers struct{ sets mr.Shared[numberedSet] }

// A numberIndex finds those numbers for one task, by a short scan from the start of a block of ids.
type numberIndex struct {
	sets []numberedSet
	// starts holds the first set in each block, for each kind of key: an axis's offsets, or its singletons.
	starts [][]uint32
}

func blockOf(key uint64) (kind, block int) {
	const idsPerBlock = 32
	return int(key / setstore.Singleton), int(key % setstore.Singleton / idsPerBlock)
}

func (n *setNumbers) index(t *mr.Task) *numberIndex {
	x := mr.Scratch[numberIndex](t)
	if x.sets != nil {
		return x
	}
	x.sets = n.sets.Get(t)
	for i, set := range x.sets {
		kind, block := blockOf(set.Key)
		x.starts = codec.Resized(x.starts, kind+1)
		for len(x.starts[kind]) <= block {
			x.starts[kind] = append(x.starts[kind], uint32(i))
		}
	}
	return x
}

func (x *numberIndex) of(key uint64) int64 {
	kind, block := blockOf(key)
	i := x.starts[kind][block]
	for x.sets[i].Key != key {
		i++
	}
	return x.sets[i].Value
}

type setsTableParams struct {
	Legend
	firsts []int64
}

var setsTableJob = mr.Define("tricluster.sets-table", func(p setsTableParams, in mr.Flow[usedSet]) mr.Flow[table.Batch] {
	return table.Tabulate(numberSets(in, p.firsts), func(t *mr.Task, set numberedSet, cells *table.Row) {
		axis, id := setstore.SplitKey(set.Key)
		members := p.Decoder(t).Set(axis, id)
		cells.Int(set.Value).Text(SetName(axis, len(p.names))).Int(int64(len(members))).List(members)
	})
})
