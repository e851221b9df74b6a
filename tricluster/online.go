package tricluster

import (
	"context"
	"errors"
	"math/bits"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/rowlist"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster/internal/online"
	"github.com/quarry/quarry/tricluster/internal/relation"
)

// Online is the paper's Algorithm 1. It takes tuples one at a time or in batches, in constant
// time and memory for each, and can be asked for its triclusters at any moment.
//
// A tuple's tricluster refers to its prime sets, so it grows as they do, and equal
// triclusters are merged only when they are asked for. It is for one goroutine at a time.
type Online struct {
	state online.State
	ids   []uint32
}

// NewOnline returns an empty Online for tuples with the given columns.
func NewOnline(columns ...string) *Online { return &Online{state: *online.NewState(columns)} }

// Columns names the positions of a tuple.
func (o *Online) Columns() []string { return slices.Clone(o.state.Columns) }

// Len returns the number of distinct tuples.
func (o *Online) Len() int { return o.state.Tuples.Len() }

// Add adds a tuple. Adding one again changes nothing. For a triple (g, m, b), it does
//
//	Primes[g, m] ∪= {b};  Primes[g, b] ∪= {m};  Primes[m, b] ∪= {g}
func (o *Online) Add(tuple ...string) error {
	s := &o.state
	if slices.Contains(tuple, "") {
		return errors.New("a tuple cannot have an empty value")
	}
	if err := s.CheckArity(len(tuple)); err != nil {
		return err
	}
	if o.Len() == relation.MaxTuples {
		return relation.ErrTooManyTuples
	}
	o.ids = codec.Resized(o.ids, len(tuple))
	for axis := range s.Axes {
		s.Axes[axis].Names.Add(o.ids[axis:], tuple[axis:axis+1])
	}
	s.Tuples.Add(rowlist.Of(len(tuple), o.ids))
	for axis := range s.Axes {
		s.Axes[axis].Primes.Extend(&s.Tuples.List)
	}
	return nil
}

// AddData adds the rows of data's text columns, by position. It is an error for them to outgrow the session's budget.
func (o *Online) AddData(ctx context.Context, data table.Data) error {
	return o.state.AddData(ctx, data.Complete())
}

// Sets returns the current sets of the tricluster that a tuple generates, or nil if the
// tuple has not been added. It takes time only for their members.
func (o *Online) Sets(tuple ...string) [][]string {
	s := &o.state
	if len(tuple) != len(s.Axes) || len(tuple) < 2 {
		return nil
	}
	ids := make([]uint32, len(tuple))
	for axis := range ids {
		s.Axes[axis].Names.Find(ids[axis:], tuple[axis:axis+1])
	}
	if !s.Tuples.Contains(ids) {
		return nil
	}
	sets := make([][]string, len(tuple))
	for axis := range sets {
		a := &s.Axes[axis]
		for number := range a.Primes.Matching(&s.Tuples.List, ids) {
			sets[axis] = append(sets[axis], strings.Clone(a.Names.Key(s.Tuples.At(number)[axis])))
		}
		slices.SortFunc(sets[axis], table.CompareIDs)
	}
	return sets
}

// Triclusters returns the distinct triclusters of the tuples so far. Later tuples do not change the result.
func (o *Online) Triclusters(ctx context.Context, session *mr.Session, options Options) (*Result, error) {
	if err := options.check(len(o.state.Axes), false); err != nil {
		return nil, err
	}
	var references mr.Cached[online.References]
	defer func() { references.Release() }()
	return find(ctx, session, o.Columns(), options, func(input *relation.Relation) (primes mr.Dataset[primeSets], err error) {
		if references, err = o.state.Snapshot(ctx, input); err != nil {
			return primes, err
		}
		return dereferenceJob.Apply(references.Consume(), onlineParams{input.Shape}), nil
	})
}

// dereferenceJob is the post-processing of Algorithm 1: it collects the sets that the triples point to.
//
//	in:     each triple, with a pointer to each of its prime sets
//	map:    (g, m, b) → ⟨&Primes[m, b], g⟩, ⟨&Primes[g, b], m⟩, ⟨&Primes[g, m], b⟩
//	reduce: ⟨pointer, [members]⟩ → the prime set
//	out:    as for [primesJob]
var dereferenceJob = mr.Define("tricluster.online", func(p onlineParams, references mr.Flow[online.References]) mr.Flow[primeSets] {
	keyed := mr.ShuffleRows(references, p.AxisPartitions(), p.mapToPointers).Named("tricluster.references")
	return mr.ShuffleRows(keyed, p.AxisPartitions(), p.reduceToPrimeSets).Named("tricluster.primes")
})

type onlineParams struct{ relation.Shape }

func (p *onlineParams) mapToPointers(t *mr.Task, in mr.In[online.References], out *mr.RowShuffler[keyedMember, uint32]) error {
	for references := range relation.Batches(t, &p.Shape, in) {
		for axis := range p.Arity() {
			pointer := p.Arity() + axis
			relation.Emit(out, references.PartitionsByKey(axis, []int{pointer}), references, []int{pointer, axis})
		}
	}
	return nil
}

func (p *onlineParams) reduceToPrimeSets(t *mr.Task, in mr.In[keyedMembers], out *mr.RowShuffler[primeSet, uint32]) error {
	pointerBits := uint(bits.Len(uint(p.TupleNumbers())))
	reducer := newPrimeReducer(t, primesParams{Shape: p.Shape}, []uint{pointerBits})
	for batch := range in.Records() {
		copy(reducer.newRows(batch.Len), batch.Values)
	}
	return reducer.reduce(out)
}

// StateKind is the kind of the [model] file that holds an [Online].
const StateKind = online.Kind

// Save writes the state. Use it with [model.Create] and [StateKind].
func (o *Online) Save(w *model.Writer) error { return o.state.Save(w) }

// LoadOnline reads what [Online.Save] wrote.
func LoadOnline(file *model.File) (*Online, error) {
	state, err := online.Load(file)
	if err != nil {
		return nil, err
	}
	return &Online{state: *state}, nil
}
