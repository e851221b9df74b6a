package split

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/engine"
)

// spool decodes every file once into the engine's store. When their sizes are known,
// the chunks go to the partitions that they would have had in plain files.
func (s *Source) spool(ctx context.Context, syntax scan.Syntax) (*chunked, error) {
	stored, err := s.decodeAll(ctx, syntax)
	if err != nil {
		return nil, err
	}
	sizes := make([]int64, len(s.Files))
	rows := make([]int64, len(s.Files))
	err = totalsJob.Apply(stored.Dataset, mr.None{}).Each(ctx, func(totals []chunkTotal) error {
		for _, total := range totals {
			sizes[total.File] = total.End
			rows[total.File] += total.Rows
		}
		return nil
	})
	if err != nil {
		stored.Release()
		return nil, err
	}
	l := s.layOut(sizes)
	d := chunkRouting{FirstRows: firstRows(rows), Origins: make([]int, len(s.Files)), SplitBytes: l.SplitBytes, Partitions: len(l.Partitions)}
	for partition, byteRanges := range l.Partitions {
		for _, p := range byteRanges {
			d.Origins[p.File] = partition - int(p.Start.Offset/l.SplitBytes)
		}
	}
	return &chunked{repartitionJob.Apply(stored.Dataset, d), d.FirstRows}, nil
}

func (s *Source) decodeAll(ctx context.Context, syntax scan.Syntax) (mr.Cached[Chunk], error) {
	r := readParams{s.Files, s.options.Expected, syntax, layout{SplitBytes: s.options.SplitBytes}}
	if r.SplitBytes <= 0 {
		r.SplitBytes = int64(minSplit.Get())
	}
	if slices.ContainsFunc(s.Files, func(f File) bool { return f.isPipe() }) {
		return s.decodeInDriver(ctx, r)
	}
	var free int64
	for i, f := range s.Files {
		if free <= 0 {
			r.Partitions = append(r.Partitions, nil)
			free = int64(minSplit.Get())
		}
		last := &r.Partitions[len(r.Partitions)-1]
		*last = append(*last, byteRange{File: i})
		free = free - f.storedBytes() - openCost
	}
	return decodeJob.Apply(s.session, r).Cache(ctx)
}

var decodeJob = mr.DefineSource("decode", func(r readParams) mr.Flow[Chunk] {
	return mr.Generate(len(r.Partitions), func(t *mr.Task, out *mr.Out[Chunk]) error {
		for _, p := range r.Partitions[t.Partition()] {
			if err := r.chunker(t).readFile(t.Files(), &r.Files[p.File], p.File, out.Emit); err != nil {
				return err
			}
		}
		return nil
	}).Reading(r.fileRanges)
})

// decodeInDriver is for pipes, which no other process can read.
func (s *Source) decodeInDriver(ctx context.Context, r readParams) (mr.Cached[Chunk], error) {
	if s.drained {
		return mr.Cached[Chunk]{}, errors.New("a pipe can be read only once")
	}
	s.drained = true
	return mr.FromPartitions(ctx, s.session, func(yield func([]Chunk, error) bool) {
		c := new(chunker)
		r.prepare(c)
		emit := func(chunk Chunk) { c.stopped = !yield([]Chunk{chunk}, nil) }
		for i := 0; i < len(s.Files) && !c.stopped; i++ {
			var err error
			if head := s.pipes[i]; head != nil {
				err = closeAfter(c.readStream(head.Rest(), head.Offset, &s.Files[i], i, emit), head.stream)
			} else {
				err = c.readFile(s.session.Files(), &s.Files[i], i, emit)
			}
			if err != nil && !c.stopped {
				yield(nil, err)
				return
			}
		}
	})
}

func (c *chunker) readFile(files engine.FileSystem, f *File, file int, emit func(Chunk)) (err error) {
	if f.detectLater {
		return c.withLine(f, c.detectAndRead(files, f, byteRange{File: file, Start: Position{Line: 1}}, emit))
	}
	in, err := openDecoded(files, f)
	if err != nil {
		return err
	}
	defer func() { err = closeAfter(err, in) }()
	return c.readStream(in, 0, f, file, emit)
}

// readStream passes on all of a file's chunks, with rows counted from 0. The reader is at offset.
func (c *chunker) readStream(in io.Reader, offset int64, f *File, file int, emit func(Chunk)) error {
	if _, err := io.CopyN(io.Discard, in, f.Start-offset); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	ahead, stop := readAhead(in)
	defer stop()
	c.start(f.Name, ahead, Position{Offset: f.Start, Line: f.Line}, false)
	return c.withLine(f, c.each(file, math.MaxInt64, emit))
}

// withLine says where a record that is too long starts.
func (c *chunker) withLine(f *File, err error) error {
	if errors.Is(err, errTooLong) {
		return TooLong(f.Name, c.at.Line)
	}
	return err
}

// readAhead decodes the next part of a reader while the last is being stored.
func readAhead(in io.Reader) (ahead io.Reader, stop func()) {
	r, w := io.Pipe()
	var running sync.WaitGroup
	running.Go(func() {
		buffer := aheadBuffers.Get().(*[bufferBytes]byte)
		defer aheadBuffers.Put(buffer)
		for {
			n, err := fill(in, buffer[:])
			if _, stopped := w.Write(buffer[:n]); err != nil || stopped != nil {
				w.CloseWithError(err)
				return
			}
		}
	})
	return r, func() {
		r.CloseWithError(nil)
		running.Wait()
	}
}

var aheadBuffers = sync.Pool{New: func() any { return new([bufferBytes]byte) }}

type chunkTotal struct {
	File      int
	End, Rows int64
}

var totalsJob = mr.Define("decode.sizes", func(_ mr.None, chunks mr.Flow[Chunk]) mr.Flow[chunkTotal] {
	return mr.Map(chunks, func(c Chunk) chunkTotal { return chunkTotal{c.File, c.Offset + int64(len(c.Bytes)), int64(c.Rows)} })
})

// A chunkRouting says where each stored chunk belongs.
type chunkRouting struct {
	FirstRows  []int64
	Origins    []int // the partition that holds, or would hold, each file's offset 0
	SplitBytes int64
	Partitions int
}

var repartitionJob = mr.Define("decode.split", func(d chunkRouting, chunks mr.Flow[Chunk]) mr.Flow[Chunk] {
	if d.Partitions > 1 || chunks.Partitions() > 1 {
		chunks = mr.Partition(chunks, d.Partitions, func(c *Chunk) int { return d.Origins[c.File] + int(c.Offset/d.SplitBytes) })
	}
	return mr.Map(chunks, func(c Chunk) Chunk {
		c.Row += d.FirstRows[c.File]
		return c
	})
})
