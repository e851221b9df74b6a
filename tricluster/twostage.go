package tricluster

import (
	"cmp"

	"github.com/quarry/quarry/internal/rowlist"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/lookup"
	"github.com/quarry/quarry/tricluster/internal/relation"
)

// maxHeldValues is how much a first reducer holds before it emits the partial sets so far.
var maxHeldValues = threshold.Size{Normal: 512 << 10, Tiny: 64}

// twoStageJob finds the prime sets by the paper's main plan.
//
//	in:     the triples
//	map:    t → ⟨hash(t[i]) mod r, t⟩, for a grouping axis i and r reducers (Algorithm 2)
//	reduce: one reducer's triples → their Primes[g, m], Primes[g, b] and Primes[m, b] (Algorithm 3)
//	merge:  ⟨key, [partial sets]⟩ → their union (the first loop of Algorithm 4)
//	out:    as for [primesJob]
//
// A reducer's sets on axis i are partial, since other reducers have the other values of t[i].
// They are merged by key, where the paper's second mapper reads all of them.
var twoStageJob = mr.Define("tricluster.merge-partials", func(p twoStageParams, tuples mr.Flow[relation.Tuples]) mr.Flow[primeSets] {
	p.reducers = cmp.Or(p.reducers, p.Partitions)
	split := mr.ShuffleRows(tuples, p.reducers, p.mapToReducers).Named("tricluster.split")
	partials := mr.ShuffleRows(split, p.AxisPartitions(), p.reduceToPartialSets).Named("tricluster.partials")
	return mr.ShuffleRows(partials, p.AxisPartitions(), p.mergePartialSets).Named("tricluster.primes")
})

type twoStageParams struct {
	relation.Shape
	groupBy, reducers int
}

// A numberedTuple is a tuple's ids and then its number.
type numberedTuple []uint32

// A partialSet is the part of a prime set that one reducer has seen: the number of its members,
// then each of them with its tuple's number, and then the set's key.
type partialSet []uint32

func partialSetWidth(members, keyWidth int) int { return 1 + 2*members + keyWidth }

func (p partialSet) size() int                           { return int(p[0]) }
func (p partialSet) member(i int) (member, tuple uint32) { return p[1+2*i], p[2+2*i] }
func (p partialSet) key() []uint32                       { return p[1+2*p.size():] }

func (p partialSet) fill(key, members, tuples []uint32) {
	p[0] = uint32(len(members))
	for i, member := range members {
		p[1+2*i], p[2+2*i] = member, tuples[i]
	}
	copy(p.key(), key)
}

// mapToReducers is the first map.
func (p *twoStageParams) mapToReducers(t *mr.Task, in mr.In[relation.Tuples], out *mr.RowShuffler[numberedTuple, uint32]) error {
	ids := rowlist.FirstColumns(p.Arity())
	for tuples := range relation.Batches(t, &p.Shape, in) {
		relation.Emit(out, tuples.HashMod(p.groupBy, p.reducers), tuples, ids)
	}
	return nil
}

// reduceToPartialSets is the first reduce. The sets are merged later anyway, so it need not hold all its tuples at once.
func (p *twoStageParams) reduceToPartialSets(t *mr.Task, in mr.In[mr.Rows[numberedTuple, uint32]], out *mr.RowShuffler[partialSet, uint32]) error {
	held := mr.Scratch[[]uint32](t)
	flush := func() {
		for axis := range p.Arity() {
			p.emitPartialSets(t, *held, axis, out)
		}
		*held = (*held)[:0]
	}
	received := 0
	for tuples := range in.Records() {
		*held = append(*held, tuples.Values...)
		received += tuples.Len
		if len(*held) >= maxHeldValues.Get() {
			flush()
		}
	}
	flush()
	t.CountGroup(received)
	return nil
}

// emitPartialSets groups some numbered tuples by their key on one axis, and sends each group to its key's partition.
func (p *twoStageParams) emitPartialSets(t *mr.Task, tuples []uint32, axis int, out *mr.RowShuffler[partialSet, uint32]) {
	arity, path := p.Arity(), p.Path(axis)
	keyWidth, width := arity-1, arity+1
	grouper := mr.NewRowGrouper[keyedMember](t, mr.RowLayout{Width: width, KeyBits: p.IDBits(path[:keyWidth]...), OrderBits: p.IDBits(axis)})
	rows := grouper.NewRows(len(tuples) / width)
	for at := 0; at < len(tuples); at += width {
		tuple, c := numberedTuple(tuples[at:]), keyedMember(rows[at:])
		for to, from := range path {
			c[to] = tuple[from]
		}
		c[arity] = tuple[arity]
	}
	groups := grouper.Groups(1)
	members, numbers := grouper.Columns(keyWidth, arity)
	for _, group := range groups {
		key := grouper.Key(group)
		set := out.NewRow(p.AxisPartition(axis, lookup.Hash(key)), partialSetWidth(group.Len(), keyWidth))
		set.fill(key, members.Of(group), numbers.Of(group))
	}
}

// mergePartialSets takes the partial sets apart into keyed members, and reduces those as [primesJob] does.
func (p *twoStageParams) mergePartialSets(t *mr.Task, in mr.In[mr.Rows[partialSet, uint32]], out *mr.RowShuffler[primeSet, uint32]) error {
	key := p.KeyAxes(p.AxisOf(t.Partition()))
	reducer := newPrimeReducer(t, primesParams{Shape: p.Shape}, p.IDBits(key...))
	for batch := range in.Records() {
		addPartialSets(reducer, batch.Values, len(key))
	}
	return reducer.reduce(out)
}

func addPartialSets(reducer *primeReducer, sets []uint32, keyWidth int) {
	for len(sets) > 0 {
		width := partialSetWidth(partialSet(sets).size(), keyWidth)
		set := partialSet(sets[:width])
		sets = sets[width:]
		rows := reducer.newRows(set.size())
		for i := 0; len(rows) > 0; i++ {
			copy(rows, set.key())
			rows[keyWidth], rows[keyWidth+1] = set.member(i)
			rows = rows[keyWidth+2:]
		}
	}
}
