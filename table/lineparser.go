package table

import (
	"bytes"
	"context"
	"fmt"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/split"
)

// A lineParser is the job of a format whose records are lines. P is what the format decided on opening.
type lineParser[P any] struct {
	job mr.Job[lineParams[P], split.Chunk, Block]
}

type lineParams[P any] struct {
	Reading reading
	Files   []split.File
	Syntax  scan.Syntax
	Format  P
}

// A parseFunc fills a builder, which has begun a block of chunk.Rows rows. The scanner has
// the format's syntax. Buffers of its own come from [mr.Scratch].
type parseFunc[P any] func(t *mr.Task, format *P, chunk split.Chunk, scanner *scan.Scanner, b *rowBuilder)

func defineLineParser[P any](name string, parse parseFunc[P]) lineParser[P] {
	return lineParser[P]{mr.Define(name, func(p lineParams[P], chunks mr.Flow[split.Chunk]) mr.Flow[Block] {
		return mr.MapPartitions(chunks, func(t *mr.Task, chunks mr.In[split.Chunk], out *mr.Out[Block]) error {
			b, scanner := builderFor(t, &p.Reading), mr.Scratch[scan.Scanner](t)
			scanner.Reset(p.Syntax)
			for chunk := range chunks.Records() {
				for _, part := range boundedParts(scanner, chunk, len(b.Numbers)+len(b.textColumns)+len(b.Fields)) {
					b.begin(part.Row, part.Rows)
					parse(t, &p.Format, part, scanner, b)
					if fault := b.finish(t, out); fault != nil {
						file := &p.Files[chunk.File]
						line := split.LineAt(t.Files(), file, chunk.Place) + linesAbove(scanner, chunk.Bytes, int(part.Row-chunk.Row)+fault.row)
						return fault.atLine(file.Name, line, p.Reading.Names)
					}
				}
			}
			return nil
		})
	})}
}

// boundedParts cuts a chunk whose short rows, such as sparse ones, would fill far more cells than it has bytes.
func boundedParts(scanner *scan.Scanner, chunk split.Chunk, width int) []split.Chunk {
	step := max(1, max(1<<20, len(chunk.Bytes))/max(width, 1))
	parts := []split.Chunk{chunk}
	if chunk.Rows <= step {
		return parts
	}
	row := 0
	for start := range scanner.Rows(chunk.Bytes) {
		if last := &parts[len(parts)-1]; row > 0 && row%step == 0 {
			next := *last
			next.Bytes, next.Row, next.Rows = chunk.Bytes[start:], last.Row+int64(step), last.Rows-step
			last.Bytes, last.Rows = last.Bytes[:len(last.Bytes)-len(next.Bytes)], step
			parts = append(parts, next)
		}
		row++
	}
	return parts
}

// blocks returns the rows of the input's files, from each one's Start.
func (p lineParser[P]) blocks(ctx context.Context, in *Input, r reading, syntax scan.Syntax, format P) (mr.Dataset[Block], error) {
	in.source.Columns = len(in.columns)
	chunks, err := in.source.Chunks(ctx, syntax, !r.Unnumbered)
	if err != nil {
		return mr.Dataset[Block]{}, err
	}
	return p.job.Apply(chunks, lineParams[P]{r, in.source.Files, syntax, format}), nil
}

// linesAbove counts the lines of text before one of its rows.
func linesAbove(scanner *scan.Scanner, text []byte, row int) int64 {
	for start := range scanner.Rows(text) {
		if row--; row < 0 {
			return int64(bytes.Count(text[:start], []byte{'\n'}))
		}
	}
	return 0
}

// skipLines returns the length of a head's first n lines, or of all of it if it has fewer.
func skipLines(name string, head *split.Head, n int) (length int, err error) {
	for line := 1; line <= n; {
		lines := head.Lines()
		switch i := bytes.IndexByte(lines[length:], '\n'); {
		case i >= 0:
			length, line = length+i+1, line+1
		case head.Whole:
			return length, nil
		case len(head.Text)-length > scan.MaxRecord:
			return 0, split.TooLong(name, int64(line))
		case length > scan.MaxRecord:
			return 0, fmt.Errorf("%s: --skip-lines can pass over %d MiB at most", name, scan.MaxRecord>>20)
		default:
			if err := head.Extend(2 * len(head.Text)); err != nil {
				return 0, err
			}
		}
	}
	return length, nil
}

// startAt moves a file's first record to an offset in its head.
func startAt(f *split.File, head *split.Head, offset int) {
	f.Start, f.Line = head.Offset+int64(offset), int64(lineAt(head, offset))
}

// The first rows decide a table's layout and types, unless they are very wide.
const (
	sampleRows  = 10_000
	sampleBytes = 16 << 20
)

// firstLines returns whole lines of a head from an offset: n of them if there are so many
// within sampleBytes, and at least one if there is one.
func firstLines(name string, head *split.Head, offset, n int) ([]byte, error) {
	for {
		text := head.Lines()[offset:]
		lines, read := bytes.Count(text, []byte{'\n'}), len(head.Text)-offset
		switch {
		case head.Whole, lines >= n, lines > 1 && read >= sampleBytes, lines == 1 && read > scan.MaxRecord:
			return text, nil
		case read > scan.MaxRecord:
			return nil, split.TooLong(name, 1+int64(bytes.Count(head.Text[:offset], []byte{'\n'})))
		}
		want := min(4*read, scan.MaxRecord+1)
		if lines > 1 {
			want = min(len(text)/lines*(n+n/16), sampleBytes)
		}
		if err := head.Extend(offset + max(want, read+read/4, 1<<10)); err != nil {
			return nil, err
		}
	}
}
