package online

import (
	"context"
	"sync"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/rowlist"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster/internal/relation"
)

// batchIDs is about how many ids are added together: enough to be worth a goroutine for each axis.
var batchIDs = threshold.Size{Normal: 96 << 10, Tiny: 24}

// A codedBatch is tuples whose values are codes that mean something only in their partition.
type codedBatch struct {
	codes rowlist.List
	// On each axis, the codes from firstNew on appear for the first time, and stand for newNames.
	firstNew []int
	newNames [][]string
}

// Records implements mr.Batch.
func (b *codedBatch) Records() int { return b.codes.Len() }

// encodeJob spares the one process that adds the tuples most of the work on their text.
var encodeJob = mr.Define("tricluster.read", func(arity int, in mr.Flow[table.Block]) mr.Flow[codedBatch] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[codedBatch]) error {
		e := mr.Scratch[encoder](t)
		e.reset(arity)
		size := batchIDs.Get()
		for block := range in.Records() {
			e.add(&block)
			if len(e.batch.codes.Values) >= size {
				e.flush(out)
			}
		}
		e.flush(out)
		return nil
	})
})

// An encoder makes the batches of one partition.
type encoder struct {
	names  []intern.Table
	batch  codedBatch
	column []uint32
}

func (e *encoder) reset(arity int) {
	e.names = codec.Resized(e.names, arity)
	for axis := range e.names {
		e.names[axis].Reset()
	}
	e.batch = codedBatch{rowlist.Of(arity, e.batch.codes.Values[:0]), make([]int, arity), make([][]string, arity)}
}

func (e *encoder) add(block *table.Block) {
	codes, arity := &e.batch.codes, len(e.names)
	start := len(codes.Values)
	codes.Values = codec.Resized(codes.Values, start+block.Len*arity)
	e.column = codec.Resized(e.column, block.Len)
	for axis, names := range block.Text {
		e.names[axis].Add(e.column, names)
		setColumn(codes.Values[start:], axis, arity, e.column)
	}
}

func setColumn(rows []uint32, column, width int, values []uint32) {
	for i, value := range values {
		rows[i*width+column] = value
	}
}

func (e *encoder) flush(out *mr.Out[codedBatch]) {
	b := &e.batch
	for axis := range e.names {
		b.firstNew[axis] += len(b.newNames[axis])
		b.newNames[axis] = b.newNames[axis][:0]
		for code := b.firstNew[axis]; code < e.names[axis].Len(); code++ {
			b.newNames[axis] = append(b.newNames[axis], e.names[axis].Key(uint32(code)))
		}
	}
	out.Emit(*b)
	b.codes.Values = b.codes.Values[:0]
}

// AddData adds the rows of data's text columns, within the session's budget.
func (s *State) AddData(ctx context.Context, data table.Data) error {
	arity := len(data.Text)
	if err := s.CheckArity(arity); err != nil {
		return err
	}
	idOfCode := make([][]uint32, arity)
	var buffer []uint32
	var extending sync.WaitGroup
	defer extending.Wait()
	return encodeJob.Apply(data.Blocks, arity).Each(ctx, func(batches []codedBatch) error {
		for _, b := range batches {
			if s.Tuples.Len()+b.codes.Len() > relation.MaxTuples {
				return relation.ErrTooManyTuples
			}
			buffer = codec.Resized(buffer[:0], len(b.codes.Values))
			for axis, first := range b.firstNew {
				idOfCode[axis] = codec.Resized(idOfCode[axis], first+len(b.newNames[axis]))
				s.Axes[axis].Names.Add(idOfCode[axis][first:], b.newNames[axis])
				translate(buffer, b.codes, axis, idOfCode[axis])
			}
			bytes := s.addBatch(buffer, &extending)
			if err := data.Session().Fit("the online algorithm's tuples and prime sets", float64(bytes)); err != nil {
				return err
			}
		}
		return nil
	})
}

// translate sets one column of some rows to the ids of the codes in that column.
func translate(rows []uint32, codes rowlist.List, column int, idOfCode []uint32) {
	for i := column; i < len(rows); i += codes.Width {
		rows[i] = idOfCode[codes.Values[i]]
	}
}
