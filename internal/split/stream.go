package split

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/transform"

	"github.com/quarry/quarry/mr/engine"
)

// A Coding is what stands between a file's bytes and UTF-8 lines.
type Coding struct {
	Compression string // "gzip", "zstd" or ""
	Encoding    string // "" for UTF-8
	BareCR      bool   // lines end in a carriage return alone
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
	return &stream{name: f.Name, Reader: io.NewSectionReader(opened, 0, f.Size), closers: []io.Closer{opened}}, nil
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
	return s, nil
}

// detect adds the layers that the options and the file's first bytes call for.
func (s *stream) detect(options Options) (c Coding, err error) {
	switch magic := s.peek(4); {
	case strings.HasPrefix(magic, "\x1f\x8b"):
		c.Compression = "gzip"
	case magic == "\x28\xb5\x2f\xfd", len(magic) == 4 && magic[0]&0xf0 == 0x50 && magic[1:] == "\x2a\x4d\x18":
		c.Compression = "zstd"
	}
	if err := s.decompress(c.Compression, 1); err != nil {
		return c, err
	}
	if start := s.peek(64); strings.HasPrefix(start, "PAR1") && strings.ContainsFunc(start, func(r rune) bool { return r == 0 || r == 0x15 }) {
		return c, nil // Parquet is not text.
	}
	c.Encoding = strings.ToLower(options.Encoding)
	if c.Encoding == "" || c.Encoding == "utf-16" {
		switch s.peek(2) {
		case "\xff\xfe":
			c.Encoding = "utf-16le"
		case "\xfe\xff":
			c.Encoding = "utf-16be"
		}
	}
	if !s.decode(c.Encoding) {
		c.Encoding = ""
	}
	if options.BareCR {
		start := s.peek(4 * headBytes)
		if c.BareCR = !strings.Contains(start, "\n") && strings.Contains(start[:max(0, len(start)-1)], "\r"); c.BareCR {
			s.Reader = bareCRReader{s.Reader}
		}
	}
	return c, nil
}

// peek returns up to n bytes that are still to be read. An error in reading them follows them.
func (s *stream) peek(n int) string {
	var start []byte
	var err error
	for len(start) < n && err == nil && bytes.IndexByte(start, '\n') < 0 {
		more := make([]byte, min(n-len(start), max(len(start), 1<<10)))
		var read int
		read, err = fill(s.Reader, more)
		start = append(start, more[:read]...)
	}
	if err != nil {
		s.Reader = endReader{err}
	}
	s.Reader = io.MultiReader(bytes.NewReader(start), s.Reader)
	return string(start)
}

type endReader struct{ err error }

func (r endReader) Read([]byte) (int, error) { return 0, r.err }

func (s *stream) decompress(compression string, goroutines int) error {
	switch s.compression = compression; compression {
	case "gzip":
		r, err := gzip.NewReader(bufio.NewReaderSize(s.Reader, readBytes))
		if err != nil {
			return s.explain(err)
		}
		s.Reader = r
	case "zstd":
		r, err := zstd.NewReader(bufio.NewReaderSize(s.Reader, readBytes), zstd.WithDecoderMaxWindow(maxZstdWindow),
			zstd.WithDecoderConcurrency(goroutines))
		if err != nil {
			return s.explain(err)
		}
		s.Reader, s.closers = r, append(s.closers, r.IOReadCloser())
	}
	return nil
}

// decode reports whether the named encoding needs a layer.
func (s *stream) decode(name string) bool {
	e, _ := encodingNamed(name) // The name has been checked.
	if e != nil {
		s.Reader = transform.NewReader(s.Reader, strictDecoder(e))
	}
	return e != nil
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
	case s.compression == "":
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
