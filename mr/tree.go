package mr

import (
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/mr/engine"
)

type partial[A any] struct {
	covers engine.Range
	sum    A
}

// A tree merges partial sums as soon as both halves of a range have come, in whatever order.
type tree[T, A any] struct {
	Aggregator[T, A]
	all     engine.Range
	codec   codec.Codec[partial[A]]
	leaf    *partial[A]
	pending []*partial[A]
}

func newTree[T, A any](aggregator Aggregator[T, A], all engine.Range) *tree[T, A] {
	partials, _ := codec.For[partial[A]]() // The shuffle holds the error.
	return &tree[T, A]{Aggregator: aggregator, all: all, codec: partials}
}

func (t *tree[T, A]) beginPartition(partition int) {
	if t.Exact && t.pending != nil {
		t.leaf, t.pending = t.pending[0], nil
		return
	}
	t.leaf = (&partial[A]{covers: engine.Range{Start: partition, End: partition + 1}})
	if t.Zero != nil {
		t.leaf.sum = t.Zero()
	}
}

func (t *tree[T, A]) add(task *Task, block []T) { t.Add(task, &t.leaf.sum, block) }

func (t *tree[T, A]) endPartition() {
	t.insert(t.leaf)
	t.leaf = nil
}

// encodings outlasts a pass, since a loop sends sums of the same size in each.
var encodings kernel.Pool[byte]

func (t *tree[T, A]) send(task *Task, ending bool, tag byte) {
	if t.Exact && !ending {
		return
	}
	for _, p := range t.pending {
		encoded := append(codec.Append(t.codec, codec.Grow(t.codec, encodings.Get(0), p), *p), tag)
		task.write(task.stage.subtreeOf(p.covers.Start), encoded)
		encodings.Put(encoded)
		task.counters.RecordsOut++
	}
	t.pending = nil
}

func (t *tree[T, A]) receive(block []byte) { t.insert(&codec.Own(t.codec, slices.Clone(block))[0]) }

func (t *tree[T, A]) zeroBytes() int {
	if t.Zero == nil {
		return 0
	}
	return len(codec.Append(t.codec, nil, partial[A]{sum: t.Zero()}))
}

func (t *tree[T, A]) total() A { return t.pending[0].sum }

func (t *tree[T, A]) insert(p *partial[A]) {
	if t.Exact && t.pending != nil {
		t.Merge(&t.pending[0].sum, &p.sum)
		return
	}
	for p.covers != t.all && !t.Exact {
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
		t.Merge(&p.sum, &later.sum)
		p.covers = parent
	}
	t.pending = append(t.pending, p)
}

func (t *tree[T, A]) family(child engine.Range) (parent, sibling engine.Range) {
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
