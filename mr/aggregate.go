package mr

import (
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/mr/engine"
)

// An Aggregator is a computation in summation form: records of type T add up to an A.
type Aggregator[T, A any] struct {
	// Zero returns the sum of nothing. If it is nil, that is A's zero value.
	Zero func() A
	// Add adds a block of records to a sum.
	Add func(t *Task, sum *A, block []T)
	// Merge adds to sum the sum of later records, which it may take apart.
	Merge func(sum, later *A)
	// Exact says that no order or grouping of the records can change the result, as
	// for counts and sets. One sum then serves all of a task's partitions.
	Exact bool
}

// Aggregate gives one record, the sum of all. Each partition is added up by itself and
// the sums merge along a fixed tree, mostly inside the tasks, so little is sent.
func Aggregate[T, A any](in Flow[T], aggregator Aggregator[T, A]) Flow[A] {
	input := in.use()
	all := engine.Range{End: input.from.partitions}
	partials, _ := codec.For[partial[A]]() // The shuffle holds the error.
	if aggregator.Zero == nil {
		aggregator.Zero = func() (zero A) { return zero }
	}
	newTree := func() *tree[A] { return &tree[A]{all: all, merge: aggregator.Merge, exact: aggregator.Exact} }

	sent := newShuffle[A](1, func(t *Task) {
		sums := newTree()
		var encoded []byte
		send := func() {
			for _, p := range sums.pending {
				encoded = partials.Append(encoded[:0], *p)
				t.write(0, encoded)
				t.counters.RecordsOut++
			}
			sums.pending = nil
		}
		for r := range t.ranges() {
			t.within(r, func() {
				if aggregator.Exact && sums.pending != nil {
					input.each(t, func(block []T) { aggregator.Add(t, &sums.pending[0].sum, block) })
					return
				}
				leaf := &partial[A]{engine.Range{Start: t.partition, End: t.partition + 1}, aggregator.Zero()}
				input.each(t, func(block []T) { aggregator.Add(t, &leaf.sum, block) })
				sums.insert(leaf)
			})
			if !aggregator.Exact {
				send()
			}
		}
		send()
	}, input.link).use()
	sent.from.merges = true

	gather := func(_ *Task, blocks func(func([]byte)), sink func([]A)) {
		sums := newTree()
		blocks(func(block []byte) { sums.insert(&partials.Own(slices.Clone(block))[0]) })
		sink([]A{sums.pending[0].sum})
	}
	total := newFlow(1, func(t *Task, sink func([]A)) {
		gather(t, func(each func([]byte)) { t.read(t.inputs[sent.link], each) }, sink)
	}, sent.link)
	total.gather = gather
	return total
}

type partial[A any] struct {
	covers engine.Range
	sum    A
}

// A tree merges partial sums as soon as both halves of a range have come, in whatever order.
type tree[A any] struct {
	all     engine.Range
	merge   func(sum, later *A)
	exact   bool
	pending []*partial[A]
}

func (t *tree[A]) insert(p *partial[A]) {
	if t.exact && t.pending != nil {
		t.merge(&t.pending[0].sum, &p.sum)
		return
	}
	for p.covers != t.all && !t.exact {
		parent, sibling := t.family(p.covers)
		i := slices.IndexFunc(t.pending, func(other *partial[A]) bool { return other.covers == sibling })
		if i < 0 {
			break
		}
		later := t.pending[i]
		t.pending = slices.Delete(t.pending, i, i+1)
		if later.covers.Start < p.covers.Start {
			p, later = later, p
		}
		t.merge(&p.sum, &later.sum)
		p.covers = parent
	}
	t.pending = append(t.pending, p)
}

func (t *tree[A]) family(child engine.Range) (parent, sibling engine.Range) {
	for parent = t.all; ; {
		near, far := parent.Halves()
		if child.Start >= far.Start {
			near, far = far, near
		}
		if near == child {
			return parent, far
		}
		parent = near
	}
}

// VectorSum returns the commonest aggregator: n floats, to which add adds each block.
func VectorSum[T any](n int, add func(t *Task, sum []float64, block []T)) Aggregator[T, []float64] {
	return Aggregator[T, []float64]{
		Zero:  func() []float64 { return make([]float64, n) },
		Add:   func(t *Task, sum *[]float64, block []T) { add(t, *sum, block) },
		Merge: func(sum, later *[]float64) { kernel.AddScaled(*sum, 1, *later) },
	}
}
