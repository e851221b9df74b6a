package local

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/mr/internal/blocks"
)

// An output takes the blocks of one task.
type output interface {
	// begin is called with the first partition of each range.
	begin(partition int)
	write(from, to int, block []byte) error
	// end is called after each range, and once more when the task has returned.
	end() error
}

// A run is one stage in progress. Each worker runs one task, which takes ranges until none is left.
type run struct {
	engine *Engine
	stage  *engine.Stage
	inputs []*blocks.Set
	ranges []engine.Range

	mu       sync.Mutex
	next     int
	tasks    []*task
	counters engine.Counters
	err      error
	failedAt int
}

// shrinking cuts partitions into subtrees that start large, since each sends
// a partial sum, and end small, so that the workers finish together.
func shrinking(all engine.Range, workers int) []engine.Range {
	ranges := all.Subtrees(2 * workers)
	for range 2 {
		kept := max(0, len(ranges)-workers)
		last := slices.Clone(ranges[kept:])
		ranges = ranges[:kept]
		for _, r := range last {
			ranges = append(ranges, r.Subtrees(2)...)
		}
	}
	return ranges
}

func (e *Engine) newRun(stage *engine.Stage) (*run, error) {
	all := engine.Range{End: stage.Partitions}
	r := &run{engine: e, stage: stage, ranges: all.Subtrees(stage.Partitions)}
	if stage.Merges && !stage.InOrder {
		r.ranges = shrinking(all, e.workers)
	}
	for _, id := range stage.Inputs {
		input, err := find[*blocks.Set](e, id)
		if err != nil {
			return nil, err
		}
		r.inputs = append(r.inputs, input)
	}
	return r, nil
}

// execute runs the stage to its end.
func (r *run) execute(ctx context.Context, newOutput func() output) (engine.Counters, error) {
	for range min(r.engine.workers, len(r.ranges)) {
		t := &task{run: r, cursors: make([]blocks.Cursor, len(r.inputs))}
		t.ctx, t.cancel = context.WithCancelCause(ctx)
		t.output = newOutput()
		r.tasks = append(r.tasks, t)
	}
	var running sync.WaitGroup
	for _, t := range r.tasks {
		running.Go(t.work)
	}
	running.Wait()
	if ctx.Err() != nil {
		return r.counters, context.Cause(ctx)
	}
	return r.counters, r.err
}

var errOvertaken = errors.New("an earlier partition failed")

// fail stops the later partitions only: an earlier one may yet find an earlier error.
func (r *run) fail(at int, err error) {
	if errors.Is(err, errOvertaken) || r.err != nil && r.failedAt <= at {
		return
	}
	r.err, r.failedAt = err, at
	for _, t := range r.tasks {
		if t.current.Start > at {
			t.cancel(errOvertaken)
		}
	}
}

// A task implements engine.Host.
type task struct {
	run     *run
	ctx     context.Context
	cancel  context.CancelCauseFunc
	output  output
	current engine.Range
	cursors []blocks.Cursor
}

func (t *task) work() {
	defer t.cancel(nil)
	counters, err := t.run.stage.Run(t.ctx, t)
	t.run.mu.Lock()
	defer t.run.mu.Unlock()
	t.run.counters.Add(counters)
	if err != nil {
		t.run.fail(t.current.Start, err)
	}
	if err := t.output.end(); err != nil {
		t.run.fail(t.current.Start, err)
	}
}

func (t *task) Next() (engine.Range, bool) {
	r := t.run
	err := t.output.end()
	if t.current.Len() > 0 {
		r.stage.Done(t.current.Len())
	}
	// With every core busy, a receiver of blocks or the collector would otherwise wait for milliseconds,
	// while the blocks go cold and every write of a pointer is slow.
	runtime.Gosched()
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.fail(t.current.Start, err)
	}
	if r.err != nil || r.next == len(r.ranges) {
		return engine.Range{}, false
	}
	t.current = r.ranges[r.next]
	r.next++
	t.output.begin(t.current.Start)
	return t.current, true
}

func (t *task) Read(input, partition int) ([]byte, error) {
	return t.cursors[input].Read(t.run.inputs[input], partition)
}

func (t *task) Write(from, to int, block []byte) error { return t.output.write(from, to, block) }

func (t *task) Broadcast(id engine.ID) ([]byte, error) {
	blob, err := find[*engine.Blob](t.run.engine, id)
	if err != nil {
		return nil, err
	}
	return blob.Bytes(), nil
}

func (t *task) Files() engine.FileSystem { return t.run.engine.Files() }

func (t *task) Store() *engine.Store { return t.run.engine.store }
