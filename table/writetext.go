package table

import (
	"bytes"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/quarry/quarry/mr"
)

const (
	// plainPieceBytes of rendered text are passed on while they are still in the cache.
	plainPieceBytes = 128 << 10
	// packedPieceBytes of rendered text make one gzip member or zstd frame.
	packedPieceBytes = 1 << 20
)

// renderText renders one partition as CSV, TSV or JSON Lines.
func renderText(t *mr.Task, how rendering, opensEmpty bool, in mr.In[Batch], out *mr.Out[byte]) error {
	plain, compression := how.Format.split()
	rows, pieces := newRowRenderer(plain, how.Fields), mr.Scratch[textPieces](t)
	pieces.text, pieces.compression = pieces.text[:0], compression
	opened := false
	open := func() { pieces.text, opened = rows.appendHeader(pieces.text), true }
	if opensEmpty {
		open()
	}
	var count int64
	for batch := range in.Records() {
		if err := batch.check(how.Fields); err != nil {
			return err
		}
		if how.Parts && !opened && batch.Len > 0 {
			open()
		}
		for i := range batch.Len {
			if pieces.text = rows.appendRow(pieces.text, batch.Columns, i); len(pieces.text) >= pieces.size() {
				t.Fail(pieces.emitWhole(out))
			}
		}
		count += int64(batch.Len)
	}
	how.count(t, Written{count, rows.guarded})
	if len(pieces.text) == 0 && !opensEmpty {
		return nil
	}
	return pieces.emit(out, pieces.text)
}

// textPieces cuts a partition's text at fixed offsets, so that compressed bytes do not
// depend on how the rows were batched.
type textPieces struct {
	text        []byte
	compression string
	packed      bytes.Buffer
	gzip        *gzip.Writer
	zstd        *zstd.Encoder
}

func (p *textPieces) size() int {
	if p.compression == "" {
		return plainPieceBytes
	}
	return packedPieceBytes
}

// emitWhole passes on the whole pieces and keeps the rest.
func (p *textPieces) emitWhole(out *mr.Out[byte]) error {
	rest := p.text
	for size := p.size(); len(rest) >= size; rest = rest[size:] {
		if err := p.emit(out, rest[:size]); err != nil {
			return err
		}
	}
	p.text = append(p.text[:0], rest...)
	return nil
}

func (p *textPieces) emit(out *mr.Out[byte], piece []byte) (err error) {
	p.packed.Reset()
	switch p.compression {
	case gzipSuffix:
		piece, err = p.gzipMember(piece)
	case zstdSuffix:
		piece, err = p.zstdFrame(piece)
	}
	if err == nil {
		out.EmitBlock(piece)
	}
	return err
}

func (p *textPieces) gzipMember(piece []byte) ([]byte, error) {
	if p.gzip == nil {
		p.gzip = gzip.NewWriter(nil)
	}
	p.gzip.Reset(&p.packed)
	if _, err := p.gzip.Write(piece); err != nil {
		return nil, err
	}
	err := p.gzip.Close()
	return p.packed.Bytes(), err
}

func (p *textPieces) zstdFrame(piece []byte) (_ []byte, err error) {
	if p.zstd == nil {
		p.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(packedPieceBytes), zstd.WithZeroFrames(true))
		if err != nil {
			return nil, err
		}
	}
	p.packed.Grow(p.zstd.MaxEncodedSize(len(piece)))
	return p.zstd.EncodeAll(piece, p.packed.AvailableBuffer()), nil
}
