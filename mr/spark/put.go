package spark

import (
	"context"
	"io"

	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/mr/internal/blocks"
	"github.com/quarry/quarry/mr/internal/wire"
)

// chunkBytes is about the size of the pieces in which Spark keeps what the driver writes. With the
// header of its array, it fills whole regions of a JVM's heap.
const chunkBytes = 4<<20 - 64

// An upload sends the bridge a dataset or a broadcast, a chunk at a time.
type upload struct {
	ctx         context.Context
	app         *application
	id          engine.ID
	chunk       []byte
	first, last int // the partitions in the chunk
}

func (u *upload) flush() error {
	if len(u.chunk) == 0 {
		return nil
	}
	_, err := u.app.ask(u.ctx, wire.AddChunk, u.chunk, int64(u.id), int64(u.first), int64(u.last))
	u.chunk = u.chunk[:0]
	return err
}

// Write implements io.Writer, for a broadcast.
func (u *upload) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		taken := min(len(p)-n, chunkBytes-len(u.chunk))
		u.chunk = append(u.chunk, p[n:n+taken]...)
		if n += taken; len(u.chunk) == chunkBytes {
			err = u.flush()
		}
	}
	return n, err
}

// Broadcast implements engine.Engine.
func (e *Engine) Broadcast(ctx context.Context, fill func(io.Writer) error) (engine.ID, error) {
	u := &upload{ctx: ctx, app: e.app, id: e.hold(held{})}
	if err := fill(u); err != nil {
		return e.made(u.id, err)
	}
	return e.made(u.id, u.flush())
}

// Put implements engine.Engine.
func (e *Engine) Put(ctx context.Context, fill func(write func(int, []byte) error) (int, error)) (engine.ID, error) {
	u := &upload{ctx: ctx, app: e.app, id: e.hold(held{cached: true})}
	var sequence int64
	partitions, err := fill(func(partition int, block []byte) error {
		if u.last = partition; len(u.chunk) == 0 {
			u.first = partition
		}
		sequence++
		u.chunk = blocks.Append(u.chunk, blocks.Address{From: int32(partition), To: int32(partition), Sequence: sequence}, block)
		if len(u.chunk) < chunkBytes {
			return nil
		}
		return u.flush()
	})
	if err == nil {
		err = u.flush()
	}
	if err == nil {
		err = e.definePut(ctx, u.id, partitions)
	}
	return e.made(u.id, err)
}

func (e *Engine) definePut(ctx context.Context, id engine.ID, partitions int) error {
	tasks, err := e.layout(ctx, partitions)
	if err != nil {
		return err
	}
	numbers := []int64{int64(id), 0}
	for _, task := range tasks {
		numbers = append(numbers, int64(task.End))
	}
	_, err = e.app.ask(ctx, wire.DefinePut, nil, numbers...)
	return err
}
