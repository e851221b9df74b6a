package split

import (
	"context"
	"io"
	"math"
	"os"
	"sync"
	"time"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/engine"
)

// One gzip file is parsed while it inflates. Its trailer gives the size of its text, and so the
// partitions that the plain file would have. Tasks take turns at one inflater: each inflates its
// own partition into a buffer, hands the inflater on, and parses while the next task inflates.

// minInflated is the size of text below which it costs less to store it than to inflate it for each pass.
var minInflated = threshold.Size{Normal: 16 << 20, Tiny: 1 << 10}

// turnPatience is how long an idle inflater is kept for an earlier partition, which a job need not read at all.
const turnPatience = time.Second

// inflating returns the chunks of the source if it is one large gzip file, and otherwise nil.
// Tasks in other processes could not share an inflater.
func (s *Source) inflating(syntax scan.Syntax) *chunked {
	f := &s.Files[0]
	if _, inProcess := s.session.Engine().(engine.Reserver); !inProcess ||
		len(s.Files) > 1 || f.isPipe() || f.InArchive() || f.Coding != (Coding{Compression: "gzip"}) {
		return nil
	}
	size := inflatedSize(s.session.Files(), f, int64(minInflated.Get()))
	if size <= f.Start {
		return nil
	}
	r := readParams{s.Files, s.options.Expected, syntax, s.layOut([]int64{size})}
	return &chunked{chunks: inflateJob.Apply(s.session, inflateParams{r, os.Getpid()})}
}

type inflateParams struct {
	Read   readParams
	Driver int // its process id
}

var inflateJob = mr.DefineSource("inflate", func(p inflateParams) mr.Flow[Chunk] {
	shared := &inflater{readParams: p.Read, changed: make(chan struct{})}
	if p.Driver == os.Getpid() {
		shared.patience = turnPatience
	}
	return mr.GenerateInOrder(len(p.Read.Partitions), func(t *mr.Task, out *mr.Out[Chunk]) error {
		part := mr.Scratch[inflatedPartition](t)
		err := shared.inflate(t, part)
		text := part.text
		for i, chunk := range part.chunks { // A bad row in these comes before the error.
			chunk.Bytes, text = text[:part.sizes[i]], text[part.sizes[i]:]
			out.Emit(chunk)
		}
		return err
	})
})

// An inflatedPartition holds chunks whose bytes lie end to end in text.
type inflatedPartition struct {
	chunks []Chunk
	sizes  []int
	text   []byte
}

func (p *inflatedPartition) keep(chunk Chunk) {
	p.text = append(p.text, chunk.Bytes...)
	p.sizes = append(p.sizes, len(chunk.Bytes))
	chunk.Bytes = nil
	p.chunks = append(p.chunks, chunk)
}

// An inflater gives any partition to any task, and is fast when they ask in order.
type inflater struct {
	readParams
	patience time.Duration

	mu      sync.Mutex
	taken   bool
	next    int           // the partition that the chunker has reached
	changed chan struct{} // closed at the end of each turn

	// These belong to the task whose turn it is.
	chunker chunker
	file    engine.File
}

// ReadAt reads through the current task's own handle, so that none stays open after a run.
func (in *inflater) ReadAt(to []byte, offset int64) (int, error) { return in.file.ReadAt(to, offset) }

func (in *inflater) inflate(t *mr.Task, part *inflatedPartition) (err error) {
	if part.text == nil {
		part.text = make([]byte, 0, min(in.SplitBytes, maxSplit)+bufferBytes)
	}
	*part = inflatedPartition{part.chunks[:0], part.sizes[:0], part.text[:0]}
	wanted := t.Partition()
	at, err := in.takeTurn(t.Context(), wanted)
	if err != nil {
		return err
	}
	next := 0
	defer func() { in.endTurn(next) }()
	f := &in.Files[0]
	if in.file, err = t.Files().Open(f.FileInfo); err != nil {
		return err
	}
	defer func() { err = closeAfter(err, in.file) }()
	if at == 0 || at > wanted {
		if err := in.restart(f); err != nil {
			return err
		}
	}
	c, span := &in.chunker, in.Partitions[wanted][0]
	last := wanted == len(in.Partitions)-1
	if last {
		span.End = math.MaxInt64 // No row is lost, whatever the trailer said.
	}
	if err = c.each(0, span.Start.Offset, func(Chunk) {}); err == nil {
		err = c.each(0, span.End, part.keep)
	}
	if err == nil && !last {
		next = wanted + 1
	}
	return c.withLine(f, err)
}

func (in *inflater) restart(f *File) error {
	text := &stream{name: f.Name, Reader: io.NewSectionReader(in, 0, f.Size)}
	if err := text.decompress(f.Compression, 1); err != nil {
		return err
	}
	in.prepare(&in.chunker)
	in.chunker.start(f.Name, text, Position{Offset: f.Start, Line: f.Line, Row: 1}, false)
	_, err := io.CopyN(io.Discard, text, f.Start)
	return err
}

// takeTurn waits until the inflater is free and has reached a partition, or nobody is bringing it there. It returns where it is.
func (in *inflater) takeTurn(ctx context.Context, partition int) (int, error) {
	for waited := false; ; {
		in.mu.Lock()
		at, changed := in.next, in.changed
		free := !in.taken
		mine := free && (at == partition || partition == 0 || waited)
		in.taken = in.taken || mine
		in.mu.Unlock()
		if mine {
			return at, nil
		}
		var timeout <-chan time.Time
		if free {
			timeout = time.After(in.patience)
		}
		select {
		case <-changed:
			waited = false
		case <-timeout:
			waited = true
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
}

func (in *inflater) endTurn(next int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.taken, in.next = false, next
	close(in.changed)
	in.changed = make(chan struct{})
}
