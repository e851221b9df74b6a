package split

import (
	"bufio"
	"fmt"
	"io"
)

// bzip2 and xz can expand a millionfold, so that a small file could fill a disk. They may
// expand to freeBytes, and beyond that at twice the ratio that gzip can ever reach.
const (
	maxRatio  = 2000
	freeBytes = 32 << 20
)

var errExpands = fmt.Errorf("it expands past the limit of %d times its size; if you trust it, decompress it first", maxRatio)

type countingReader struct {
	io.Reader
	count int64
}

func (r *countingReader) Read(to []byte) (int, error) {
	n, err := r.Reader.Read(to)
	r.count += int64(n)
	return n, err
}

// A boundedReader fails when the text outgrows the compressed bytes that it came from.
type boundedReader struct {
	text, compressed countingReader
	buffer           *bufio.Reader
}

func bounded(compressed io.Reader, decompress func(io.Reader) (io.Reader, error)) (_ io.Reader, err error) {
	r := &boundedReader{compressed: countingReader{Reader: compressed}}
	r.buffer = buffered(&r.compressed)
	r.text.Reader, err = decompress(r.buffer)
	return r, err
}

func (r *boundedReader) Read(to []byte) (int, error) {
	if used := r.compressed.count - int64(r.buffer.Buffered()); r.text.count > max(freeBytes, maxRatio*used) {
		return 0, errExpands
	}
	return r.text.Read(to)
}

func buffered(r io.Reader) *bufio.Reader { return bufio.NewReaderSize(r, readBytes) }
