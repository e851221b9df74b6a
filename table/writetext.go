package table

import (
	"bytes"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/delimited"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/jsonl"
)

var (
	// plainFrameBytes of rendered text are passed on at a time, while they are still in the cache.
	plainFrameBytes = threshold.Size{Normal: 128 << 10, Tiny: 64}
	// compressedFrameBytes of rendered text make one gzip member or zstd frame.
	compressedFrameBytes = threshold.Size{Normal: 1 << 20, Tiny: zstd.MinWindowSize}
)

// A rowEncoder renders rows in one of the text formats.
type rowEncoder interface {
	AppendHeader(text []byte) []byte
	AppendRow(text []byte, columns []format.Column, row int) []byte
	// Guarded returns the count for Written.Guarded.
	Guarded() int64
}

func newRowEncoder(plain Format, fields []Field) rowEncoder {
	switch plain {
	case JSONLines:
		return jsonl.NewEncoder(internalFields(fields))
	case TSV:
		return delimited.NewTSVEncoder(internalFields(fields))
	}
	return delimited.NewCSVEncoder(internalFields(fields))
}

// renderText renders one partition as CSV, TSV or JSON Lines.
func renderText(t *mr.Task, params writeParams, writesEmptyFile bool, in mr.In[Batch], out *mr.Out[byte]) error {
	plain, compression := params.Format.split()
	rows := newRowEncoder(plain, params.Fields)
	frames := mr.Scratch[frameWriter](t)
	frames.text = frames.text[:0]
	frames.compression = compression
	opened := false
	open := func() {
		frames.text = rows.AppendHeader(frames.text)
		opened = true
	}
	if writesEmptyFile {
		open()
	}
	var count int64
	var columns []format.Column
	frameBytes := frames.size()
	for batch := range in.Records() {
		if err := batch.check(params.Fields); err != nil {
			return err
		}
		if params.Parts && !opened && batch.Len > 0 {
			open()
		}
		columns = internalColumns(columns[:0], batch.Columns)
		for i := range batch.Len {
			frames.text = rows.AppendRow(frames.text, columns, i)
			if len(frames.text) >= frameBytes {
				t.Fail(frames.emitWhole(out))
			}
		}
		count += int64(batch.Len)
	}
	params.count(t, Written{count, rows.Guarded()})
	if len(frames.text) == 0 && !writesEmptyFile {
		return nil
	}
	return frames.emit(out, frames.text)
}

// frameWriter cuts a partition's text at fixed offsets, so that compressed bytes do not
// depend on how the rows were batched.
type frameWriter struct {
	text        []byte
	compression string
	compressed  bytes.Buffer
	gzip        *gzip.Writer
	zstd        *zstd.Encoder
}

func (w *frameWriter) size() int {
	if w.compression == "" {
		return plainFrameBytes.Get()
	}
	return compressedFrameBytes.Get()
}

// emitWhole passes on the whole frames and keeps the rest.
func (w *frameWriter) emitWhole(out *mr.Out[byte]) error {
	rest := w.text
	for size := w.size(); len(rest) >= size; rest = rest[size:] {
		if err := w.emit(out, rest[:size]); err != nil {
			return err
		}
	}
	w.text = append(w.text[:0], rest...)
	return nil
}

func (w *frameWriter) emit(out *mr.Out[byte], frame []byte) (err error) {
	w.compressed.Reset()
	switch w.compression {
	case gzipSuffix:
		frame, err = w.gzipMember(frame)
	case zstdSuffix:
		frame, err = w.zstdFrame(frame)
	}
	if err == nil {
		out.EmitBlock(frame)
	}
	return err
}

func (w *frameWriter) gzipMember(frame []byte) ([]byte, error) {
	if w.gzip == nil {
		w.gzip = gzip.NewWriter(nil)
	}
	w.gzip.Reset(&w.compressed)
	if _, err := w.gzip.Write(frame); err != nil {
		return nil, err
	}
	err := w.gzip.Close()
	return w.compressed.Bytes(), err
}

func (w *frameWriter) zstdFrame(frame []byte) (_ []byte, err error) {
	if w.zstd == nil {
		w.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(compressedFrameBytes.Get()), zstd.WithZeroFrames(true))
		if err != nil {
			return nil, err
		}
	}
	w.compressed.Grow(w.zstd.MaxEncodedSize(len(frame)))
	return w.zstd.EncodeAll(frame, w.compressed.AvailableBuffer()), nil
}
