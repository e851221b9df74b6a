package local

import (
	"cmp"
	"context"
	"sync"

	"github.com/quarry/quarry/mr/engine"
)

// queuedBytes is how far each worker may run ahead of the receiver.
const queuedBytes = 16 << 20

// Collect implements engine.Engine.
func (e *Engine) Collect(ctx context.Context, stage *engine.Stage, each func([]byte) error) (counters engine.Counters, err error) {
	r, err := e.newRun(stage)
	if err != nil {
		return counters, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	if stage.Merges {
		defer cancel(nil)
		receiver := &directOutput{ctx: ctx, cancel: cancel, each: each}
		counters, err = r.execute(ctx, func() output { return receiver })
		return counters, cmp.Or(context.Cause(ctx), err)
	}
	q := newQueue(stage, e.workers*queuedBytes)
	var running sync.WaitGroup
	var runErr error
	running.Go(func() {
		defer q.close()
		counters, runErr = r.execute(ctx, func() output { return &queueOutput{queue: q} })
	})
	defer func() {
		cancel(err)
		q.close()
		running.Wait()
	}()
	failed := func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.err != nil || ctx.Err() != nil
	}
	for block := q.take(nil); block != nil; block = q.take(block) {
		if failed() {
			continue // What follows a gap must not be delivered.
		}
		if err := each(block); err != nil {
			cancel(err)
		}
	}
	running.Wait()
	if ctx.Err() != nil {
		return counters, context.Cause(ctx) // The receiver can fail after the last task has ended.
	}
	return counters, runErr
}

// A directOutput hands the receiver one block at a time, with no copy, where their order does not matter.
type directOutput struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	mu     sync.Mutex
	each   func([]byte) error
}

func (o *directOutput) begin(int)  {}
func (o *directOutput) end() error { return nil }

func (o *directOutput) write(_, _ int, block []byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ctx.Err() == nil {
		if err := o.each(block); err != nil {
			o.cancel(err)
		}
	}
	return context.Cause(o.ctx)
}

// A queue puts the blocks of concurrent partitions back in order, in bounded memory.
type queue struct {
	mu         sync.Mutex
	changed    sync.Cond
	partitions []queuedPartition
	head       int
	freeBytes  int
	spare      [][]byte
	closed     bool
}

type queuedPartition struct {
	blocks [][]byte
	ended  bool
}

func newQueue(stage *engine.Stage, freeBytes int) *queue {
	q := &queue{partitions: make([]queuedPartition, stage.Partitions), freeBytes: freeBytes}
	q.changed.L = &q.mu
	return q
}

func (q *queue) put(at int, block []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	// The receiver's own partition always has space for one block, or nothing could move.
	for q.freeBytes < len(block) && !q.closed && (at != q.head || len(q.partitions[at].blocks) > 0) {
		q.changed.Wait()
	}
	if q.closed {
		return
	}
	var copied []byte
	if n := len(q.spare); n > 0 {
		copied, q.spare = q.spare[n-1], q.spare[:n-1]
	}
	copy(engine.Resize(&copied, len(block)), block)
	q.freeBytes -= cap(copied)
	q.partitions[at].blocks = append(q.partitions[at].blocks, copied)
	q.changed.Broadcast()
}

// take hands back the previous block and returns the next, or nil at the end.
func (q *queue) take(previous []byte) []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	if previous != nil {
		q.freeBytes += cap(previous)
		q.spare = append(q.spare, previous)
	}
	for q.head < len(q.partitions) {
		q.changed.Broadcast()
		switch l := &q.partitions[q.head]; {
		case len(l.blocks) > 0:
			block := l.blocks[0]
			l.blocks[0], l.blocks = nil, l.blocks[1:]
			return block
		case l.ended || q.closed:
			q.head++
		default:
			q.changed.Wait()
		}
	}
	return nil
}

func (q *queue) update(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
	q.changed.Broadcast()
}

func (q *queue) close() { q.update(func() { q.closed = true }) }

type queueOutput struct {
	queue     *queue
	partition int
	open      bool
}

func (o *queueOutput) begin(partition int) { o.partition, o.open = partition, true }

func (o *queueOutput) write(_, _ int, block []byte) error {
	o.queue.put(o.partition, block)
	return nil
}

func (o *queueOutput) end() error {
	if o.open {
		o.queue.update(func() { o.queue.partitions[o.partition].ended = true })
	}
	o.open = false
	return nil
}
