package tricluster

import (
	"context"
	"sync"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// arrivalWords is about how many ids reach an [Online] together: enough to be worth a goroutine for each axis.
const arrivalWords = 96 << 10

// An arrival is tuples in codes that mean something only in their partition.
type arrival struct {
	codes rowList
	// On each axis, the codes from firsts on are new, and stand for these names.
	firsts []int
	names  [][]string
}

// Records implements mr.Batch.
func (a *arrival) Records() int { return a.codes.len() }

// arrivalsJob spares the one process that adds the tuples most of the work on their text.
var arrivalsJob = mr.Define("tricluster.read", func(arity int, in mr.Flow[table.Block]) mr.Flow[arrival] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[arrival]) error {
		w := mr.Scratch[struct {
			tables       []intern.Table
			codes, words []uint32
		}](t)
		w.tables = codec.Resized(w.tables, arity)
		a := arrival{rowList{arity, w.words[:0]}, make([]int, arity), make([][]string, arity)}
		flush := func() {
			for axis := range w.tables {
				a.firsts[axis], a.names[axis] = a.firsts[axis]+len(a.names[axis]), a.names[axis][:0]
				for code := a.firsts[axis]; code < w.tables[axis].Len(); code++ {
					a.names[axis] = append(a.names[axis], w.tables[axis].Key(uint32(code)))
				}
			}
			out.Emit(a)
			a.codes.words = a.codes.words[:0]
		}
		for block := range in.Records() {
			at := len(a.codes.words)
			w.codes, a.codes.words = codec.Resized(w.codes, block.Len), codec.Resized(a.codes.words, at+block.Len*arity)
			for axis, names := range block.Text {
				w.tables[axis].Add(w.codes, names)
				setColumn(a.codes.words[at:], axis, arity, w.codes)
			}
			if len(a.codes.words) >= arrivalWords {
				flush()
			}
		}
		flush()
		for axis := range w.tables {
			w.tables[axis].Reset()
		}
		w.words = a.codes.words
		return nil
	})
})

// AddData adds the rows of data's text columns, by position. It is an error for them to outgrow the session's budget.
func (o *Online) AddData(ctx context.Context, data table.Data) error {
	arity := len(data.Text)
	if err := o.checkArity(arity); err != nil {
		return err
	}
	idOf := make([][]uint32, arity)
	var extending sync.WaitGroup
	defer extending.Wait()
	return arrivalsJob.Apply(data.Blocks, arity).Each(ctx, func(arrivals []arrival) error {
		for _, a := range arrivals {
			if o.Len()+a.codes.len() > maxTuples {
				return errTooManyTuples
			}
			o.batch = codec.Resized(o.batch[:0], len(a.codes.words))
			for axis, first := range a.firsts {
				idOf[axis] = codec.Resized(idOf[axis], first+len(a.names[axis]))
				o.axes[axis].names.Add(idOf[axis][first:], a.names[axis])
				for i, ids := axis, idOf[axis]; i < len(o.batch); i += arity {
					o.batch[i] = ids[a.codes.words[i]]
				}
			}
			bytes := o.addMany(o.batch, &extending)
			if err := data.Session().Fit("the online algorithm's tuples and prime sets", float64(bytes)); err != nil {
				return err
			}
		}
		return nil
	})
}

func setColumn(rows []uint32, column, width int, ids []uint32) {
	for i, id := range ids {
		rows[i*width+column] = id
	}
}
