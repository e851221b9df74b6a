package split

import (
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"golang.org/x/text/transform"

	"github.com/quarry/quarry/mr/engine"
)

// A Coding is what stands between a file's bytes and UTF-8 lines.
type Coding struct {
	Compression string // "gzip", "zstd", "bzip2", "xz" or ""
	Encoding    string // "" for UTF-8
	BareCR      bool   // lines end in a carriage return alone
	JSONArray   bool   // the lines are the objects of a JSON array
}

const (
	// maxZstdWindow is the most that the zstd command accepts without a flag.
	maxZstdWindow = 128 << 20
	readBytes     = 64 << 10
)

// A stream reads a file from its start, through the layers of its coding.
type stream struct {
	io.Reader
	name        string
	compression string
	closers     []io.Closer
}

func openFile(files engine.FileSystem, f *File) (*stream, error) {
	opened, err := files.Open(f.FileInfo)
	if err != nil {
		return nil, err
	}
	s := &stream{name: f.Name, Reader: io.NewSectionReader(opened, 0, f.Size), closers: []io.Closer{opened}}
	if f.InArchive() {
		s.Reader = f.Member.open(opened)
	}
	return s, nil
}

// openDecoded opens a file whose coding is known.
func openDecoded(files engine.FileSystem, f *File) (*stream, error) {
	s, err := openFile(files, f)
	if err != nil {
		return nil, err
	}
	if err := s.decompress(f.Compression, 2); err != nil {
		return nil, closeAfter(err, s)
	}
	s.decode(f.Encoding)
	if f.BareCR {
		s.Reader = bareCRReader{s.Reader}
	}
	if f.JSONArray {
		s.Reader = &arrayReader{Reader: s.Reader}
	}
	return s, nil
}

func (s *stream) decompress(compression string, goroutines int) error {
	s.compression = compression
	switch compression {
	case "gzip":
		r, err := gzip.NewReader(buffered(s.Reader))
		if err != nil {
			return s.explain(err)
		}
		s.Reader = r
	case "zstd":
		r, err := zstd.NewReader(buffered(s.Reader), zstd.WithDecoderMaxWindow(maxZstdWindow),
			zstd.WithDecoderConcurrency(goroutines))
		if err != nil {
			return s.explain(err)
		}
		s.Reader = r
		s.closers = append(s.closers, r.IOReadCloser())
	case "bzip2", "xz":
		r, err := bounded(s.Reader, func(compressed io.Reader) (io.Reader, error) {
			if compression == "xz" {
				return xz.NewReader(compressed)
			}
			return bzip2.NewReader(compressed), nil
		})
		if err != nil {
			return s.explain(err)
		}
		s.Reader = r
	}
	return nil
}

func (s *stream) decode(name string) {
	if e, _ := encodingNamed(name); e != nil { // The name has been checked.
		s.Reader = transform.NewReader(s.Reader, strictDecoder(e))
	}
}

func (s *stream) Read(to []byte) (int, error) {
	n, err := s.Reader.Read(to)
	if err != nil && !errors.Is(err, io.EOF) {
		err = s.explain(err)
	}
	return n, err
}

func (s *stream) explain(err error) error {
	switch {
	case s.compression == "", errors.Is(err, errOpenArray), errors.Is(err, errAfterArray):
		return fmt.Errorf("%s: %w", s.name, err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s: the %s data ends too soon: the file is truncated", s.name, s.compression)
	}
	return fmt.Errorf("%s: cannot read the %s data: %w", s.name, s.compression, err)
}

func (s *stream) Close() (err error) {
	for _, c := range s.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}

type bareCRReader struct{ io.Reader }

func (r bareCRReader) Read(to []byte) (int, error) {
	n, err := r.Reader.Read(to)
	for i, c := range to[:n] {
		if c == '\r' {
			to[i] = '\n'
		}
	}
	return n, err
}
