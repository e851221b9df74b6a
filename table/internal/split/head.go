package split

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// A Head is as much of the start of a file's decoded text as has been asked for.
type Head struct {
	// Text starts after any byte-order mark.
	Text []byte
	// Whole is set when Text is all that there is.
	Whole bool
	// Offset is where Text starts in the decoded text.
	Offset int64

	coding Coding
	stream *stream
	// partial is the length of the last line of Text, if that has no newline.
	partial int
}

// Extend reads until Text has n bytes or is whole.
func (h *Head) Extend(n int) error {
	if h.Whole || n <= len(h.Text) {
		return nil
	}
	h.Text = slices.Grow(h.Text, n+1-len(h.Text))
	read, err := fill(h.stream, h.Text[len(h.Text):n])
	h.Text = h.Text[:len(h.Text)+read]
	h.partial = len(h.Text) - bytes.LastIndexByte(h.Text, '\n') - 1
	h.Whole = errors.Is(err, io.EOF)
	if h.Whole {
		return nil
	}
	return err
}

// Lines returns the whole lines of Text, each with its newline.
func (h *Head) Lines() []byte {
	if h.Whole && h.partial > 0 {
		return append(h.Text, '\n')
	}
	return h.Text[:len(h.Text)-h.partial]
}

// Rest returns all of Text and what follows it. Only a head that is not used again may be asked.
func (h *Head) Rest() io.Reader { return h.before(h.stream) }

func (h *Head) before(rest io.Reader) io.Reader {
	if h.Whole {
		return bytes.NewReader(h.Text)
	}
	return io.MultiReader(bytes.NewReader(h.Text), rest)
}

func (s *Source) openHead(ctx context.Context, f *File) (*Head, error) {
	in, err := s.openRaw(ctx, f)
	if err != nil {
		return nil, err
	}
	h := &Head{stream: in}
	if err := h.detect(f, s.options.Expected); err != nil {
		return nil, closeAfter(err, in)
	}
	f.Coding = h.coding
	if f.Line == 0 {
		f.Start, f.Line = h.Offset, 1
	}
	return h, nil
}

func (s *Source) openRaw(ctx context.Context, f *File) (*stream, error) {
	switch {
	case !f.isPipe():
		return openFile(s.session.Files(), f)
	case f.Path == "":
		return &stream{name: f.Name, Reader: &pipeReader{ctx: ctx, pipe: s.options.Stdin}}, nil
	}
	pipe, err := os.Open(f.Path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, errors.Unwrap(err))
	}
	return &stream{name: f.Name, Reader: &pipeReader{ctx: ctx, pipe: pipe}, closers: []io.Closer{pipe}}, nil
}

// A pipeReader lets a read that waits on a silent pipe be cancelled.
type pipeReader struct {
	ctx    context.Context
	pipe   io.Reader
	buffer []byte // its own, since an abandoned read may still write to it
}

func (p *pipeReader) Read(to []byte) (int, error) {
	if p.ctx.Err() != nil {
		return 0, context.Cause(p.ctx)
	}
	if p.buffer == nil {
		p.buffer = make([]byte, bufferBytes)
	}
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = fill(p.pipe, p.buffer[:min(len(to), len(p.buffer))])
		done <- err
	}()
	select {
	case err := <-done:
		return copy(to, p.buffer[:n]), err
	case <-p.ctx.Done():
		return 0, context.Cause(p.ctx)
	}
}

// fill is io.ReadFull, except that only a reader's own end is io.EOF, however much was read.
func fill(r io.Reader, to []byte) (n int, err error) {
	for n < len(to) && err == nil {
		var read int
		read, err = r.Read(to[n:])
		n += read
	}
	return n, err
}
