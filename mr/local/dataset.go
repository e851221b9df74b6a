package local

import (
	"cmp"
	"context"
	"slices"

	"github.com/quarry/quarry/mr/engine"
)

// A dataset is the kept output of a stage.
type dataset struct {
	*engine.Log
	partitions [][]keptBlock
}

type keptBlock struct {
	from, to int32
	place    engine.Place
}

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
	var outputs []*logOutput
	counters, err := r.execute(ctx, func() output {
		outputs = append(outputs, &logOutput{log: log, shuffle: shuffle})
		return outputs[len(outputs)-1]
	})
	counters.SpilledBytes += log.Spilled()
	id, err := e.hold(newDataset(log, partitions, outputs...), err)
	return id, counters, err
}

// Put implements engine.Engine.
func (e *Engine) Put(ctx context.Context, fill func(write func(int, []byte) error) (int, error)) (engine.ID, error) {
	out := &logOutput{log: e.store.NewLog()}
	partitions, err := fill(func(partition int, block []byte) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return out.write(partition, partition, block)
	})
	if err != nil {
		return e.hold(out.log, err)
	}
	return e.hold(newDataset(out.log, partitions, out), nil)
}

func newDataset(log *engine.Log, partitions int, outputs ...*logOutput) *dataset {
	d := &dataset{Log: log, partitions: make([][]keptBlock, partitions)}
	for _, out := range outputs {
		for _, block := range out.blocks {
			d.partitions[block.to] = append(d.partitions[block.to], block)
		}
	}
	for _, blocks := range d.partitions {
		slices.SortStableFunc(blocks, func(a, b keptBlock) int { return cmp.Compare(a.from, b.from) })
	}
	return d
}

type logOutput struct {
	log     *engine.Log
	shuffle bool
	buffer  engine.Buffer
	blocks  []keptBlock
}

func (o *logOutput) begin(int) {}

func (o *logOutput) write(from, to int, block []byte) error {
	if !o.shuffle {
		to = from
	}
	place, err := o.log.Append(block, &o.buffer)
	o.blocks = append(o.blocks, keptBlock{int32(from), int32(to), place})
	return err
}

func (o *logOutput) end() error { return nil }

// A cursor is a task's place in one input.
type cursor struct {
	partition, next int
	buffer          engine.Buffer
}

func (c *cursor) read(d *dataset, partition int) ([]byte, error) {
	if partition != c.partition {
		c.partition, c.next = partition, 0
	}
	blocks := d.partitions[partition]
	if c.next == len(blocks) {
		return nil, nil
	}
	c.next++
	return d.Read(blocks[c.next-1].place, &c.buffer)
}
