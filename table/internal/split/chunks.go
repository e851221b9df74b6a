package split

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/engine"
)

// chunked holds a source's chunks, ready to be read any number of times.
type chunked struct {
	chunks mr.Dataset[Chunk]
	// firstRows holds the first row of each file, and one past the last, if the chunks are numbered.
	firstRows []int64
}

// Chunks returns the records of all the files. Numbering them may cost a quick scan.
// Every call on one source must give the same syntax.
func (s *Source) Chunks(ctx context.Context, syntax scan.Syntax, numbered bool) (mr.Dataset[Chunk], error) {
	if s.chunked == nil && !numbered {
		s.chunked = s.inflating(syntax)
	}
	if s.chunked == nil || numbered && s.chunked.firstRows == nil {
		var err error
		if slices.ContainsFunc(s.Files, func(f File) bool { return !f.Seekable() }) {
			s.chunked, err = s.spool(ctx, syntax)
		} else {
			s.chunked, err = s.chunkRanges(ctx, syntax, numbered)
		}
		if err != nil {
			return mr.Dataset[Chunk]{}, err
		}
	}
	return s.chunked.chunks, nil
}

// FirstRows returns the number of each file's first row, and then one more than the
// last row's. It is known once numbered chunks have been asked for.
func (s *Source) FirstRows() []int64 {
	if s.chunked == nil {
		return nil
	}
	return s.chunked.firstRows
}

func firstRows(rows []int64) []int64 {
	first := []int64{1}
	for i, n := range rows {
		first = append(first, first[i]+n)
	}
	return first
}

// readParams are the parameters of the jobs that read files.
type readParams struct {
	Files    []File
	Expected Expected
	Syntax   scan.Syntax
	layout
}

func (s *Source) chunkRanges(ctx context.Context, syntax scan.Syntax, numbered bool) (*chunked, error) {
	r := readParams{s.Files, s.options.Expected, syntax, s.layOut(sizesOf(s.Files))}
	c := new(chunked)
	divided := slices.ContainsFunc(r.byteRanges(), func(p *byteRange) bool { return !p.Aligned })
	if numbered || divided && syntax.Quoting != scan.NoQuoting {
		rows, err := r.alignRanges(ctx, s.session)
		if err != nil {
			return nil, err
		}
		c.firstRows = firstRows(rows)
	}
	c.chunks = readJob.Apply(s.session, r)
	return c, nil
}

var readJob = mr.DefineSource("read", func(r readParams) mr.Flow[Chunk] {
	return mr.Generate(len(r.Partitions), func(t *mr.Task, out *mr.Out[Chunk]) error {
		c := r.chunker(t)
		for _, p := range r.Partitions[t.Partition()] {
			f := &r.Files[p.File]
			_, err := c.readRange(t.Files(), f, p, out.Emit)
			if errors.Is(err, errTooLong) {
				return TooLong(f.Name, LineAt(t.Files(), f, c.at))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}).Reading(r.fileRanges)
})

func (r *readParams) chunker(t *mr.Task) *chunker {
	c := mr.Scratch[chunker](t)
	r.prepare(c)
	return c
}

func (r *readParams) prepare(c *chunker) {
	c.scanner.Reset(r.Syntax)
	c.splitBytes = r.SplitBytes
	c.expected = r.Expected
	c.chunkBytes = int64(chunkBytes.Get())
	c.slackBytes = slackBytes.Get()
}

// readRange passes on a range's chunks, and returns the offset at which they began.
func (c *chunker) readRange(files engine.FileSystem, f *File, p byteRange, emit func(Chunk)) (begin int64, err error) {
	if f.detectLater {
		return 0, c.detectAndRead(files, f, p, emit)
	}
	opened, err := files.Open(f.FileInfo)
	if err != nil {
		return 0, err
	}
	defer func() { err = closeAfter(err, opened) }()
	if !p.Aligned {
		p.Start.Offset--
	}
	c.start(f.Name, io.NewSectionReader(opened, p.Start.Offset, max(0, f.Size-p.Start.Offset)), p.Start, p.LinesAreRows)
	if !p.Aligned {
		if err := c.passLineEnd(p.End); err != nil {
			return 0, err
		}
	}
	begin = c.at.Offset
	return begin, c.each(p.File, p.End, emit)
}

// detectAndRead finds a file's coding and passes on all of its chunks. Their offsets leave out any byte-order mark.
func (c *chunker) detectAndRead(files engine.FileSystem, f *File, p byteRange, emit func(Chunk)) (err error) {
	in, err := openFile(files, f)
	if err != nil {
		return err
	}
	defer func() { err = closeAfter(err, in) }()
	c.head = Head{stream: in, Text: c.head.Text[:0]}
	if err := c.head.detect(f, c.expected); err != nil {
		return err
	}
	c.start(f.Name, c.head.Rest(), p.Start, p.LinesAreRows)
	return c.each(p.File, math.MaxInt64, emit)
}

// passLineEnd moves past the next newline, or to end if that comes first.
func (c *chunker) passLineEnd(end int64) error {
	for c.at.Offset < end {
		if err := c.fillTo(int(min(end-c.at.Offset, c.chunkBytes)) + c.slackBytes); err != nil || len(c.text) == 0 {
			return err
		}
		if i := bytes.IndexByte(c.text, '\n'); i >= 0 {
			c.advance(scan.Extent{Bytes: i + 1})
			break
		}
		c.advance(scan.Extent{Bytes: len(c.text)})
	}
	return nil
}

// LineAt returns the line of a position. If that is unknown it reads the file up to there,
// so it is for error messages.
func LineAt(files engine.FileSystem, f *File, at Position) int64 {
	if at.Line > 0 {
		return at.Line
	}
	in, err := openFile(files, f)
	if err != nil {
		return 0
	}
	defer in.Close()
	line := int64(1)
	buffer := make([]byte, bufferBytes)
	for left := at.Offset; left > 0 && err == nil; {
		var n int
		n, err = fill(in, buffer[:min(left, bufferBytes)])
		line += int64(bytes.Count(buffer[:n], []byte{'\n'}))
		left -= int64(n)
	}
	return line
}
