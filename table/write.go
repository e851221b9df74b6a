package table

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/quarry/quarry/mr"
)

// Written says what went into a file.
type Written struct {
	Rows int64
	// Guarded counts the cells of a CSV file that got an apostrophe, lest they run as formulas.
	Guarded int64
}

// Write computes a result and writes it as one file. Tasks render and compress the rows,
// and the bytes do not depend on the workers, the memory or the engine.
func Write(ctx context.Context, w io.Writer, result Result, format Format) (Written, error) {
	how, err := newRendering(result, format)
	if err != nil {
		return Written{}, err
	}
	if how.Format == Parquet {
		err = writeParquet(ctx, w, result, how)
	} else {
		err = renderJob.Apply(result.Batches, how).Each(ctx, func(block []byte) error {
			_, err := w.Write(block)
			return err
		})
	}
	return how.written(result.Batches.Session()), err
}

// WriteFolder computes a result and writes it as part files, each from its own task and
// each with a header, and then _SUCCESS. The folder must be new or empty.
func WriteFolder(ctx context.Context, folder string, result Result, format Format) (Written, error) {
	how, err := newRendering(result, format)
	if err != nil {
		return Written{}, err
	}
	how.Parts = true
	err = mr.Save(ctx, renderJob.Apply(result.Batches, how), folder, "."+string(how.Format))
	return how.written(result.Batches.Session()), err
}

// A rendering is the parameters of the jobs that turn batches into bytes.
type rendering struct {
	Fields []Field
	Format Format
	Parts  bool  // each partition is a whole file
	Serial int64 // keeps the counters of one write apart from those of another
}

var renderings atomic.Int64

func newRendering(result Result, format Format) (rendering, error) {
	format, err := FormatOf(string(format))
	return rendering{Fields: distinctFields(result.Fields), Format: format, Serial: renderings.Add(1)}, err
}

func (r rendering) counter(what string) string { return fmt.Sprint("table.write.", what, r.Serial) }

func (r rendering) count(t *mr.Task, written Written) {
	t.Count(r.counter("rows"), written.Rows)
	t.Count(r.counter("guarded"), written.Guarded)
}

func (r rendering) written(session *mr.Session) Written {
	return Written{session.Counter(r.counter("rows")), session.Counter(r.counter("guarded"))}
}

// opensEmpty reports whether a partition starts a file even if it has no rows, so that an
// empty result still has its columns. In a folder that is the last one, since other
// programs take their types from the first part.
func (r rendering) opensEmpty(partition, partitions int) bool {
	if r.Parts {
		return partition == partitions-1
	}
	return partition == 0
}

var renderJob = mr.Define("write", func(how rendering, batches mr.Flow[Batch]) mr.Flow[byte] {
	render := renderText
	if how.Format == Parquet {
		render = renderParquetPart
	}
	return mr.MapPartitions(batches, func(t *mr.Task, in mr.In[Batch], out *mr.Out[byte]) error {
		return render(t, how, how.opensEmpty(t.Partition(), batches.Partitions()), in, out)
	})
})
