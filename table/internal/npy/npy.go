// Package npy reads a NumPy array of one or two dimensions as a table of numbers.
package npy

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/split"
)

const magic = split.NumPyMagic

// Format is NumPy's .npy.
var Format = &format.Format{Names: []string{"npy"}, Magic: magic, Open: open}

var (
	splitBytes = threshold.Size{Normal: 4 << 20, Tiny: 256}
	// blockValues is about how many values make a block.
	blockValues = threshold.Size{Normal: 32 << 10, Tiny: 16}
)

type inputFile struct {
	File  format.BinaryFile
	Array array
}

// A rowRange is a partition: some rows of one file.
type rowRange struct {
	File        int
	Start, Rows int64
	First       int64 // the first row's number in the table
}

type readParams struct {
	Reading    format.Reading
	Files      []inputFile
	Partitions []rowRange
}

func open(ctx context.Context, in *format.Input) (format.Reader, error) {
	var p readParams
	in.FirstRows = []int64{1}
	for i := range in.Source.Files {
		name := in.Source.Files[i].Name
		var a array
		file, err := in.OpenBinary(ctx, i, func(file io.ReaderAt, size int64) (err error) {
			if a, err = readHeader(file, size); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			if in.Columns == nil && a.Rows > 0 {
				in.Columns, err = sampleColumns(in, &a, file)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		p.Files = append(p.Files, inputFile{file, a})
		if first := p.Files[0]; a.Columns != first.Array.Columns {
			return nil, fmt.Errorf("%s has %s but %s has %d: the files of one table must have the same columns",
				first.File.Name, message.Counted(int64(first.Array.Columns), "column"), name, a.Columns)
		}
		step := max(1, cmp.Or(in.Options.SplitBytes, int64(splitBytes.Get()))/int64(a.Columns*a.Size))
		for start := int64(0); start < a.Rows; start += step {
			p.Partitions = append(p.Partitions, rowRange{i, start, min(step, a.Rows-start), in.FirstRows[i] + start})
		}
		in.FirstRows = append(in.FirstRows, in.FirstRows[i]+a.Rows)
	}
	if len(p.Partitions) == 0 {
		return nil, fmt.Errorf("%s: %w", in.Name(), format.ErrNoRows)
	}
	in.Layout = "NumPy"
	return func(_ context.Context, r format.Reading) (format.Rows, error) {
		return format.Rows{Blocks: readJob.Apply(in.Session, readParams{r, p.Files, p.Partitions})}, nil
	}, nil
}

func sampleColumns(in *format.Input, a *array, file io.ReaderAt) ([]format.InputColumn, error) {
	var first storedRows
	rows := format.MatrixSampleRows(a.Columns, a.Rows)
	if err := first.read(a, file, 0, rows); err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name(), err)
	}
	return format.MatrixColumns(in, a.Columns, rows, func(row, column int) string { return a.cell(first.at(row, column)) })
}

// storedRows holds some rows of an array, in the file's own order.
type storedRows struct {
	bytes                   []byte
	rowStride, columnStride int
}

func (s *storedRows) at(row, column int) []byte {
	return s.bytes[row*s.rowStride+column*s.columnStride:]
}

func (s *storedRows) read(a *array, file io.ReaderAt, start int64, rows int) error {
	s.bytes = codec.Resized(s.bytes, rows*a.Columns*a.Size)
	s.rowStride, s.columnStride = a.Columns*a.Size, a.Size
	runs := 1
	if a.ColumnMajor {
		s.rowStride, s.columnStride = a.Size, rows*a.Size
		runs = a.Columns
	}
	length := len(s.bytes) / runs
	for run := range runs {
		offset := a.Offset + (int64(run)*a.Rows+start)*int64(s.rowStride)
		if n, err := file.ReadAt(s.bytes[run*length:][:length], offset); n < length {
			return err
		}
	}
	return nil
}

var readJob = mr.DefineSource("read.npy", func(p readParams) mr.Flow[format.Block] {
	return mr.Generate(len(p.Partitions), func(t *mr.Task, out *mr.Out[format.Block]) error {
		part := p.Partitions[t.Partition()]
		f := &p.Files[part.File]
		stored := mr.Scratch[storedRows](t)
		err := f.File.Read(t, func(file io.ReaderAt, _ int64) error { return stored.read(&f.Array, file, part.Start, int(part.Rows)) })
		if err != nil {
			return fmt.Errorf("%s: %w", f.File.Name, err)
		}
		b := format.BuilderFor(t, &p.Reading)
		b.Block.File = part.File
		step := max(1, blockValues.Get()/f.Array.Columns)
		for done := 0; done < int(part.Rows); done += step {
			b.Begin(part.First+int64(done), min(step, int(part.Rows)-done))
			fill(b, &f.Array, stored, done)
			if bad := b.Finish(t, out); bad != nil {
				return bad.At(fmt.Sprintf("%s, row %d", f.File.Name, part.Start+int64(done+bad.Row)+1), b.Names)
			}
		}
		return nil
	})
})

// fill sets a block's cells from the stored rows that start at first.
func fill(b *format.Builder, a *array, stored *storedRows, first int) {
	width, spelt := len(b.Numbers), b.Original || len(b.TextColumns) > 0
	b.NoNaN = true
	for row := range b.Block.Len {
		finite := a.numbers(b.Block.Numbers[row*width:][:width], stored.at(first+row, 0), b.Numbers, stored.columnStride)
		b.NoNaN = b.NoNaN && finite
		if finite && !spelt {
			continue
		}
		for column := range a.Columns {
			if value := stored.at(first+row, column); b.SetNumber(row, column, a.number(value)) {
				b.SetSpelling(row, column, a.cell(value))
			}
		}
	}
}
