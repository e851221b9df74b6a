package format

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/table/internal/split"
)

// A BinaryFile is a file of a format that is read out of order.
type BinaryFile struct {
	split.File
	// Held is the whole file, if it is piped, compressed or in an archive.
	Held mr.Shared[byte]
}

// A ReadFunc reads from a file of the given size.
type ReadFunc func(file io.ReaderAt, size int64) error

// OpenBinary lets the driver read one of the files, and returns what tasks need in order to read it too.
func (in *Input) OpenBinary(ctx context.Context, file int, read ReadFunc) (BinaryFile, error) {
	f := BinaryFile{File: in.Source.Files[file]}
	if ctx.Err() != nil {
		return f, context.Cause(ctx)
	}
	if f.Seekable() {
		return f, f.readInPlace(in.Session.Files(), read)
	}
	whole, err := in.ReadWhole(ctx, file)
	if err != nil {
		return f, err
	}
	if f.Held, err = mr.BroadcastSlice(ctx, in.Session, whole); err != nil {
		return f, err
	}
	return f, read(bytes.NewReader(whole), int64(len(whole)))
}

// ReadWhole returns all of a file, which must fit in a quarter of the memory budget.
func (in *Input) ReadWhole(ctx context.Context, file int) (whole []byte, err error) {
	limit := in.Session.Memory() / 4
	err = in.Source.WithHead(ctx, file, func(head *split.Head) error {
		whole, err = io.ReadAll(io.LimitReader(head.Rest(), limit+1))
		return err
	})
	if int64(len(whole)) > limit {
		return nil, fmt.Errorf("%s must fit in a quarter of --memory, as must any workbook, and any Parquet or NumPy that is not a plain file",
			in.Source.Files[file].Name)
	}
	return whole, err
}

// Read lets a task read the file.
func (f *BinaryFile) Read(t *mr.Task, read ReadFunc) error {
	if held := f.Held.Get(t); len(held) > 0 {
		return read(bytes.NewReader(held), int64(len(held)))
	}
	return f.readInPlace(t.Files(), read)
}

func (f *BinaryFile) readInPlace(files engine.FileSystem, read ReadFunc) error {
	opened, err := files.Open(f.FileInfo)
	if err != nil {
		return err
	}
	err = read(opened, f.Size)
	return cmp.Or(opened.Close(), err) // A file that has changed explains any other error.
}
