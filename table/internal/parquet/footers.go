package parquet

import (
	"bytes"
	"context"
	"io"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/parquet/parquetfile"
)

var (
	// manyFiles is the number of files from which tasks fetch the footers, so that the waits for a remote store overlap.
	manyFiles = threshold.Size{Normal: 16, Tiny: 2}
	// The driver takes so many footers at a time, of at most so many bytes. It reads a longer one itself.
	batchFooters     = threshold.Size{Normal: 256, Tiny: 3}
	fetchedTailBytes = threshold.Size{Normal: 512 << 10, Tiny: 1 << 10}
)

// fetchTails returns the end of each file, from its footer on, or nothing for a file that is left to the driver.
func fetchTails(ctx context.Context, session *mr.Session, files []format.BinaryFile) ([][]byte, error) {
	if len(files) < manyFiles.Get() {
		return make([][]byte, len(files)), nil
	}
	return tailsJob.Apply(session, files).Collect(ctx)
}

var tailsJob = mr.DefineSource("parquet.footers", func(files []format.BinaryFile) mr.Flow[[]byte] {
	return mr.Generate(len(files), func(t *mr.Task, out *mr.Out[[]byte]) error {
		var tail []byte
		read := func(file io.ReaderAt, size int64) (err error) {
			tail, err = parquetfile.ReadTail(file, size, int64(fetchedTailBytes.Get()))
			return err
		}
		// The driver meets a fault again in its turn, so that the error is that of the earliest file.
		if f := &files[t.Partition()]; !f.Seekable() || f.Read(t, read) != nil {
			tail = nil
		}
		out.Emit(tail)
		return nil
	})
})

// A fileTail reads the last bytes of a file by their offsets in the whole.
type fileTail struct {
	tail []byte
	size int64
}

// ReadAt implements io.ReaderAt.
func (f fileTail) ReadAt(into []byte, offset int64) (int, error) {
	return bytes.NewReader(f.tail).ReadAt(into, offset-f.size+int64(len(f.tail)))
}
