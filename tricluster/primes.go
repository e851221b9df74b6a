package tricluster

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/quarry/quarry/internal/rowlist"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/lookup"
	"github.com/quarry/quarry/tricluster/internal/relation"
)

// primesJob finds the prime sets by composite keys. It shuffles twice: by key, to form the sets,
// and by their members, so that equal sets meet in [identifyJob].
//
//	in:     the triples
//	map:    (g, m, b) → ⟨(m, b), g⟩, ⟨(g, b), m⟩, ⟨(g, m), b⟩
//	reduce: ⟨(g, m), [b₁, b₂, …]⟩ → Primes[g, m] = {b₁, b₂, …}, and likewise for the other keys
//	out:    each prime set of two or more members, with the triples that have it; fillAxis restores the singletons
var primesJob = mr.Define("tricluster.primes", func(p primesParams, tuples mr.Flow[relation.Tuples]) mr.Flow[primeSets] {
	keyed := mr.ShuffleRows(tuples, p.AxisPartitions(), p.mapToKeys).Named("tricluster.keys")
	return mr.ShuffleRows(keyed, p.AxisPartitions(), p.reduceToPrimeSets)
})

type primesParams struct {
	relation.Shape
	delta   float64
	columns []string
}

// A keyedMember is one member of a prime set: the set's key, the member, the value if the data
// has values, and the number of the tuple that it came from.
type keyedMember []uint32

type keyedMembers = mr.Rows[keyedMember, uint32]

func (m keyedMember) value() float64 { return relation.Tuple(m[:len(m)-1]).Value() }

// A primeSet is the number of its members, the number of tuples that have it, the sorted members,
// and those tuples' numbers. Its axis is that of its partition.
type primeSet []uint32

type primeSets = mr.Rows[primeSet, uint32]

const primeSetHeader = 2

func (p primeSet) members() []uint32 { return p[primeSetHeader:][:p[0]] }
func (p primeSet) tuples() []uint32  { return p[primeSetHeader+p[0]:][:p[1]] }

// next returns the set that follows p in its batch.
func (p primeSet) next() primeSet { return p[primeSetHeader+p[0]+p[1]:] }

// mapToKeys emits a keyed member for each axis of each tuple. The key is the tuple's ids on the other axes.
func (p *primesParams) mapToKeys(t *mr.Task, in mr.In[relation.Tuples], out *mr.RowShuffler[keyedMember, uint32]) error {
	valueColumns := rowlist.FirstColumns(p.TupleWidth())[p.Arity():] // none unless the data has values
	for tuples := range relation.Batches(t, &p.Shape, in) {
		for axis := range p.Arity() {
			key := p.KeyAxes(axis)
			relation.Emit(out, tuples.PartitionsByKey(axis, key), tuples, slices.Concat(key, []int{axis}, valueColumns))
		}
	}
	return nil
}

// reduceToPrimeSets groups the keyed members of one partition by key, and emits each group as a prime set.
func (p *primesParams) reduceToPrimeSets(t *mr.Task, in mr.In[keyedMembers], out *mr.RowShuffler[primeSet, uint32]) error {
	axis := p.AxisOf(t.Partition())
	reducer := newPrimeReducer(t, *p, p.IDBits(p.KeyAxes(axis)...))
	for batch := range in.Records() {
		copy(reducer.newRows(batch.Len), batch.Values) // Past the memory limit this copies nothing, and reduce fails.
	}
	return reducer.reduce(out)
}

// A primeReducer turns the keyed members of one partition into prime sets. All three algorithms end with one.
type primeReducer struct {
	primesParams
	task    *mr.Task
	axis    int
	layout  mr.RowLayout
	grouper *mr.RowGrouper[keyedMember]
	limit   relation.Limit
}

// newPrimeReducer takes the number of bits in each column of a key.
func newPrimeReducer(t *mr.Task, p primesParams, keyBits []uint) *primeReducer {
	r := &primeReducer{primesParams: p, task: t, axis: p.AxisOf(t.Partition())}
	r.layout = mr.RowLayout{Width: len(keyBits) + 2, KeyBits: keyBits, OrderBits: p.IDBits(r.axis)}
	memberBytes := int64(relation.MemberBytes)
	if p.Valued {
		r.layout.Width += relation.ValueWidth
		memberBytes = relation.ValuedMemberBytes
	}
	r.grouper = mr.NewRowGrouper[keyedMember](t, r.layout)
	r.grouper.Grow(p.PartitionTuples)
	r.limit = p.NewLimit("a prime set of up to %d members", memberBytes)
	return r
}

// newRows returns n more keyed members to be filled, end to end, or none once they would not fit in memory.
func (r *primeReducer) newRows(n int) []uint32 {
	if !r.limit.Admit(n) {
		return nil
	}
	return r.grouper.NewRows(n)
}

// reduce emits the prime set of each key: the members of its keyed members.
// With values, a key has one set for each distinct window of width ±delta around a keyed member's value.
func (r *primeReducer) reduce(out *mr.RowShuffler[primeSet, uint32]) error {
	if err := r.limit.Err(); err != nil {
		return err
	}
	const minMembers = 2
	groups := r.grouper.Groups(minMembers)
	members, tuples := r.grouper.Columns(len(r.layout.KeyBits), r.layout.Width-1)
	if !r.Valued {
		for _, group := range groups {
			r.emit(out, members.Of(group), tuples.Of(group))
		}
		return nil
	}
	windows := mr.Scratch[relation.Windows](r.task)
	for _, group := range groups {
		value := func(i int) float64 { return r.grouper.Row(group.Start + uint32(i)).value() }
		if err := windows.Find(group.Len(), value, r.delta, r.columns[r.axis]); err != nil {
			return err
		}
		for members, tuples := range windows.Sets(members.Of(group), tuples.Of(group)) {
			r.emit(out, members, tuples)
		}
	}
	return nil
}

// emit sends a set to the partition that a hash of its members picks.
// A set of one is never sent: its only member is in the tuple itself.
func (r *primeReducer) emit(out *mr.RowShuffler[primeSet, uint32], members, tuples []uint32) {
	if len(members) == 1 {
		return
	}
	to := r.AxisPartition(r.axis, xxh3.HashString(lookup.AsString(members)))
	set := out.NewRow(to, primeSetHeader+len(members)+len(tuples))
	set[0], set[1] = uint32(len(members)), uint32(len(tuples))
	copy(set.members(), members)
	copy(set.tuples(), tuples)
}
