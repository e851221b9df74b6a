package mr

import (
	"bytes"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr/engine"
)

// heldPairs is the most pairs of a merged group that stay in memory. A longer group goes to the store.
var heldPairs = threshold.Size{Normal: 2 * sortBatch, Tiny: 4}

// A groupReader lets each of a grouper's groups be read any number of times, even by nested loops.
//
// Most groups lie in the grouper's batch. The merge of sorted runs cannot go back, so a group
// that may run past its batch is first copied out whole.
type groupReader[K comparable, V any] struct {
	grouper grouper[K, V]
	// The group is pairs, unless log is set. It is then the blocks at places.
	pairs, copied []Pair[K, V]
	log           *engine.Log
	places        []engine.Place
}

// open makes the group that the grouper has found the current one.
func (r *groupReader[K, V]) open() {
	g := &r.grouper
	g.open()
	if g.inOneBatch() {
		r.pairs = g.take()
		return
	}
	r.copied = r.copied[:0]
	for pairs := g.take(); len(pairs) > 0; pairs = g.take() {
		r.copied = append(r.copied, pairs...)
		if len(r.copied) > heldPairs.Get() {
			r.store()
		}
	}
	r.pairs = r.copied
}

// store writes what has been copied, and the rest of the group.
func (r *groupReader[K, V]) store() {
	g := &r.grouper
	r.log = g.task.host.Store().NewLog()
	first := r.copied
	r.places = writeBlocks(g.task, r.log, g.codec, func() (pairs []Pair[K, V]) {
		if first == nil {
			return g.take()
		}
		pairs, first = first, nil
		return pairs
	})
	r.copied = r.copied[:0]
}

// values yields the current group's values from the start.
func (r *groupReader[K, V]) values(yield func(V) bool) {
	for pairs := range r.blocks {
		for i := range pairs {
			if !yield(pairs[i].Value) {
				return
			}
		}
	}
}

// blocks yields the current group's pairs from the start.
func (r *groupReader[K, V]) blocks(yield func([]Pair[K, V]) bool) {
	if r.log == nil {
		yield(r.pairs)
		return
	}
	g, buffer := &r.grouper, new(engine.Buffer)
	for _, place := range r.places {
		g.task.checkCancelled()
		block, err := r.log.Read(place, buffer)
		g.task.Fail(err)
		if !yield(codec.Own(g.codec, bytes.Clone(block))) {
			return
		}
	}
}

func (r *groupReader[K, V]) isEmpty() bool { return len(r.pairs) == 0 && r.log == nil }

// finish ends the current group, which then has no values.
func (r *groupReader[K, V]) finish() {
	r.grouper.task.CountGroup(r.grouper.size)
	r.forget()
}

func (r *groupReader[K, V]) forget() {
	r.pairs = nil
	if r.log != nil {
		releaseLog(r.grouper.task, r.log)
		r.log, r.places = nil, nil
	}
}

func (r *groupReader[K, V]) release() {
	r.forget()
	r.grouper.release()
}
