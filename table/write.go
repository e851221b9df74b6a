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
	// Guarded counts the cells of a CSV file that got an apostrophe, so that they do not run as formulas.
	Guarded int64
}

// Write computes a result and writes it as one file. Tasks render and compress the rows,
// and the bytes do not depend on the workers, the memory or the engine.
func Write(ctx context.Context, w io.Writer, result Result, format Format) (Written, error) {
	params, err := newWriteParams(result, format)
	if err != nil {
		return Written{}, err
	}
	if params.Format == Parquet {
		err = writeParquet(ctx, w, result, params)
	} else {
		err = renderJob.Apply(result.Batches, params).Each(ctx, func(block []byte) error {
			_, err := w.Write(block)
			return err
		})
	}
	return params.written(result.Batches.Session()), err
}

// WriteFolder computes a result and writes it as part files, each from its own task and
// each with a header, and then _SUCCESS. The folder must be new or empty.
func WriteFolder(ctx context.Context, folder string, result Result, format Format) (Written, error) {
	params, err := newWriteParams(result, format)
	if err != nil {
		return Written{}, err
	}
	params.Parts = true
	err = mr.Save(ctx, renderJob.Apply(result.Batches, params), folder, "."+string(params.Format))
	return params.written(result.Batches.Session()), err
}

// writeParams are the parameters of the jobs that turn batches into bytes.
type writeParams struct {
	Fields []Field
	Format Format
	Parts  bool  // each partition is a whole file
	Serial int64 // keeps the counters of one write apart from those of another
}

var lastWrite atomic.Int64

func newWriteParams(result Result, format Format) (writeParams, error) {
	format, err := FormatOf(string(format))
	return writeParams{Fields: distinctFields(result.Fields), Format: format, Serial: lastWrite.Add(1)}, err
}

func (r writeParams) counter(what string) string { return fmt.Sprint("table.write.", what, r.Serial) }

func (r writeParams) count(t *mr.Task, written Written) {
	t.Count(r.counter("rows"), written.Rows)
	t.Count(r.counter("guarded"), written.Guarded)
}

func (r writeParams) written(session *mr.Session) Written {
	return Written{session.Counter(r.counter("rows")), session.Counter(r.counter("guarded"))}
}

// writesEmptyFile reports whether a partition starts a file even if it has no rows, so that an
// empty result still has its columns. In a folder that is the last one, since other
// programs take their types from the first part.
func (r writeParams) writesEmptyFile(partition, partitions int) bool {
	if r.Parts {
		return partition == partitions-1
	}
	return partition == 0
}

var renderJob = mr.Define("write", func(params writeParams, batches mr.Flow[Batch]) mr.Flow[byte] {
	render := renderText
	if params.Format == Parquet {
		render = renderParquetPart
	}
	return mr.MapPartitions(batches, func(t *mr.Task, in mr.In[Batch], out *mr.Out[byte]) error {
		return render(t, params, params.writesEmptyFile(t.Partition(), batches.Partitions()), in, out)
	})
})
