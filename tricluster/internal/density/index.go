// Package density finds the tuples inside boxes, without ever visiting their empty cells one by one.
//
// For a box X × Y × Z whose largest set is Z,
//
//	covered = Σ |Z ∩ Primes[x, y]|, over the (x, y) in X × Y that some tuple has.
//
// An [Index] finds those prime sets, and Z is marked in a bitmap to intersect them. So the cost is
// about the product of the smaller sets, and not the volume.
package density

import (
	"context"
	"slices"

	"github.com/quarry/quarry/internal/rowlist"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/relation"
	"github.com/quarry/quarry/tricluster/internal/setstore"
)

// minBitmapIDs is the fewest ids for which a leaf also has a bitmap.
var minBitmapIDs = threshold.Size{Normal: 16, Tiny: 3}

// An Index holds the tuples once for each axis, as a trie that follows the axis's path. So its
// leaves are that axis's prime sets, and a walk meets only prefixes that some tuple has.
//
// An inner node is a hash table from ids to children; see [addTable]. The root is at offset 0 of level 0.
// A leaf is a stored set, followed by a bitmap of it if it is large, or else a singleton's id.
// In a numbered index all leaves are stored, and each is followed by its tuples' numbers instead.
type Index struct {
	relation.Shape
	// Sets holds the sets that boxes refer to. The caller sets it before the first walk.
	Sets setstore.Shared
	// LineCounts holds the number of leaves on each axis.
	LineCounts []int64

	levels       []setstore.Shared
	numbered     bool
	values       mr.Shared[float64] // by tuple number; see BuildValuedIndex
	minBitmapIDs int
}

// hasBitmap reports whether a leaf with n ids has a bitmap, which then is at most 8 times as long as they are.
func (x *Index) hasBitmap(n, axisSize int) bool { return n >= x.minBitmapIDs && n*256 >= axisSize }

// Release frees the levels.
func (x *Index) Release(session *mr.Session) {
	for _, level := range x.levels {
		level.Entries.Release(session)
	}
	x.values.Release(session)
}

// BuildIndex returns the index of a relation, for the caller to release.
func BuildIndex(ctx context.Context, r *relation.Relation) (*Index, error) {
	return buildIndex(ctx, r, false)
}

// buildIndex builds the levels from the leaves up, each by a shuffle on a shorter key.
func buildIndex(ctx context.Context, r *relation.Relation, numbered bool) (_ *Index, err error) {
	x := &Index{Shape: r.Shape, levels: make([]setstore.Shared, r.Arity()), numbered: numbered, minBitmapIDs: minBitmapIDs.Get()}
	var level mr.Cached[nodes]
	defer func() {
		level.Release()
		if err != nil {
			x.Release(r.Session)
		}
	}()
	p := levelParams{Index: Index{Shape: x.Shape, numbered: numbered, minBitmapIDs: x.minBitmapIDs}}
	for p.depth = r.Arity() - 1; p.depth >= 0; p.depth-- {
		below := level
		if p.atLeaves() {
			level, err = leavesJob.Apply(r.Tuples, p).Cache(ctx)
		} else {
			level, err = parentsJob.Apply(below.Dataset, p).Cache(ctx)
		}
		below.Release()
		if err != nil {
			return nil, err
		}
		if p.atLeaves() {
			x.LineCounts = make([]int64, r.Arity())
			for partition, leaves := range level.Sizes {
				x.LineCounts[r.AxisOf(partition)] += leaves
			}
		}
		entries := entriesJob.Apply(level.Dataset, mr.None{})
		sizes, err := sizesJob.Apply(entries, mr.None{}).Collect(ctx)
		if err != nil {
			return nil, err
		}
		layout, err := setstore.NewLayout(&r.Shape, "the density index", sizes)
		if err != nil {
			return nil, err
		}
		shared, err := mr.Broadcast(ctx, entries)
		if err != nil {
			return nil, err
		}
		x.levels[p.depth] = setstore.Shared{Entries: shared, Starts: layout.Starts}
		p.basesBelow = layout.Bases
	}
	return x, nil
}

type levelParams struct {
	Index
	depth      int // also the length of its nodes' keys
	basesBelow []uint32
}

func (p *levelParams) atLeaves() bool { return p.depth == p.Arity()-1 }

// An edge of a trie is the key of a node, one more id, and the child that this id leads to.
// Below a leaf, the child is a tuple's number.
type edge []uint32

type edges = mr.Rows[edge, uint32]

// A nodes record holds the entries of some nodes, or the edges that lead to them.
type nodes struct {
	entries []uint32
	edges   edges
}

// Records implements mr.Batch.
func (n *nodes) Records() int { return n.edges.Len }

// leavesJob and parentsJob each build one level of every axis's trie.
//
//	map:    tuple, or node of the level below → (key, edge)
//	reduce: the edges of a key → a node, and the edge that leads to it
var (
	leavesJob = mr.Define("tricluster.index", func(p levelParams, tuples mr.Flow[relation.Tuples]) mr.Flow[nodes] {
		return mr.MapPartitions(mr.ShuffleRows(tuples, p.AxisPartitions(), p.mapTuples), p.reduceToNodes)
	})
	parentsJob = mr.Define("tricluster.index-parents", func(p levelParams, below mr.Flow[nodes]) mr.Flow[nodes] {
		return mr.MapPartitions(mr.ShuffleRows(below, p.AxisPartitions(), p.mapChildren), p.reduceToNodes)
	})
)

func (p *levelParams) mapTuples(t *mr.Task, in mr.In[relation.Tuples], out *mr.RowShuffler[edge, uint32]) error {
	for tuples := range relation.Batches(t, &p.Shape, in) {
		for axis := range p.Arity() {
			path := p.Path(axis)
			relation.Emit(out, tuples.PartitionsByKey(axis, path[:p.depth]), tuples, path)
		}
	}
	return nil
}

// mapChildren also turns each child's offset in its partition into its offset in the axis.
func (p *levelParams) mapChildren(t *mr.Task, in mr.In[nodes], out *mr.RowShuffler[edge, uint32]) error {
	partitioner := mr.Scratch[relation.Partitioner](t)
	key, width := rowlist.FirstColumns(p.depth), p.depth+2
	first := p.AxisOf(t.Partition()) * p.Partitions
	for children := range in.Records() {
		rows := rowlist.Of(width, children.edges.Values)
		emitEdges(out, partitioner.ByKey(rows, key, first, p.Partitions), rows, p.basesBelow[t.Partition()])
	}
	return nil
}

func emitEdges(out *mr.RowShuffler[edge, uint32], to []int, rows rowlist.List, base uint32) {
	for i, e := range out.NewRows(to, rows.Width) {
		for j, id := range rows.At(uint32(i)) {
			e[j] = id
		}
		if child := &e[len(e)-1]; *child&setstore.Singleton == 0 {
			*child += base
		}
	}
}

func (p *levelParams) reduceToNodes(t *mr.Task, in mr.In[edges], out *mr.Out[nodes]) error {
	path := p.Path(p.AxisOf(t.Partition()))
	axis := path[p.depth]
	grouper := mr.NewRowGrouper[edge](t, mr.RowLayout{Width: p.depth + 2, KeyBits: p.IDBits(path[:p.depth]...), OrderBits: p.IDBits(axis)})
	limit := p.NewLimit("a set of up to %d values in the density index", relation.IndexEntryBytes)
	for batch := range in.Borrowed() {
		if limit.Admit(batch.Len) {
			grouper.Add(batch)
		}
	}
	if err := limit.Err(); err != nil {
		return err
	}
	groups := grouper.Groups(1)
	ids, children := grouper.Columns(p.depth, p.depth+1)
	store := setstore.NewWriter(t, func(entries []uint32) { out.Emit(nodes{entries: entries}) })
	buffer := mr.Scratch[[]uint32](t)
	for some := range slices.Chunk(groups, relation.BatchValues.Get()/(p.depth+1)+1) {
		values := (*buffer)[:0]
		for _, group := range some {
			node := p.addNode(store, ids.Of(group), children.Of(group), p.Sizes[axis])
			values = append(append(values, grouper.Key(group)...), node)
		}
		*buffer = values
		if p.depth > 0 {
			out.Emit(nodes{edges: edges{Len: len(some), Values: values}})
		}
	}
	store.Flush()
	return nil
}

// addNode stores a node, and returns its offset or, for a leaf that needs no entry, its singleton id.
func (p *levelParams) addNode(store *setstore.Writer, ids, children []uint32, axisSize int) uint32 {
	if !p.atLeaves() {
		return addTable(store, ids, children)
	}
	if len(ids) == 1 && !p.numbered {
		return setstore.Singleton | ids[0]
	}
	offset := store.AddSet(ids)
	if p.numbered {
		copy(store.Extend(len(children)), children)
	} else if p.hasBitmap(len(ids), axisSize) {
		bitmapAt(store.Extend(2*bitmapWords(axisSize)), axisSize).Flip(ids)
	}
	return offset
}

var entriesJob = mr.Define("tricluster.store-index", func(_ mr.None, in mr.Flow[nodes]) mr.Flow[uint32] {
	return mr.FlatMap(in, func(n nodes, out *mr.Out[uint32]) { out.EmitBlock(n.entries) })
})

// sizesJob gives the length of each partition.
var sizesJob = mr.Define("tricluster.measure", func(_ mr.None, entries mr.Flow[uint32]) mr.Flow[int64] {
	return mr.MapPartitions(entries, func(_ *mr.Task, in mr.In[uint32], out *mr.Out[int64]) error {
		var size int64
		for block := range in.Blocks() {
			size += int64(len(block))
		}
		out.Emit(size)
		return nil
	})
})
