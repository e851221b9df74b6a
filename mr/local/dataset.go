package local

import (
	"context"

	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/mr/internal/blocks"
)

// Shuffle implements engine.Engine.
func (e *Engine) Shuffle(ctx context.Context, stage *engine.Stage, partitions int) (engine.ID, engine.Counters, error) {
	return e.keep(ctx, stage, partitions, true)
}

// Cache implements engine.Engine.
func (e *Engine) Cache(ctx context.Context, stage *engine.Stage) (engine.ID, engine.Counters, error) {
	return e.keep(ctx, stage, stage.Partitions, false)
}

func (e *Engine) keep(ctx context.Context, stage *engine.Stage, partitions int, shuffle bool) (engine.ID, engine.Counters, error) {
	r, err := e.newRun(stage)
	if err != nil {
		return 0, engine.Counters{}, err
	}
	log := e.store.NewLog()
	var writers []*blocks.Writer
	counters, err := r.execute(ctx, func() output {
		w := &blocks.Writer{Log: log}
		writers = append(writers, w)
		return logOutput{w, shuffle}
	})
	counters.SpilledBytes += log.Spilled()
	id, err := e.hold(blocks.NewSet(log, engine.Range{End: partitions}, writers...), err)
	return id, counters, err
}

// Put implements engine.Engine.
func (e *Engine) Put(ctx context.Context, fill func(write func(int, []byte) error) (int, error)) (engine.ID, error) {
	w := &blocks.Writer{Log: e.store.NewLog()}
	partitions, err := fill(func(partition int, block []byte) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return logOutput{writer: w}.write(partition, partition, block)
	})
	if err != nil {
		return e.hold(w.Log, err)
	}
	return e.hold(blocks.NewSet(w.Log, engine.Range{End: partitions}, w), nil)
}

type logOutput struct {
	writer  *blocks.Writer
	shuffle bool
}

func (logOutput) begin(int) {}

func (o logOutput) write(from, to int, block []byte) error {
	if !o.shuffle {
		to = from
	}
	return o.writer.Write(blocks.Address{From: int32(from), To: int32(to), Sequence: int64(o.writer.Len())}, block)
}

func (logOutput) end() error { return nil }
