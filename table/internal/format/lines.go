package format

import (
	"bytes"
	"context"
	"strings"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/split"
)

// A LineParser is the job of a format whose records are lines. P is what the format decided on opening.
type LineParser[P any] struct {
	job mr.Job[lineParams[P], split.Chunk, Block]
}

type lineParams[P any] struct {
	Reading Reading
	Files   []split.File
	Syntax  scan.Syntax
	Format  P
}

// A ParseFunc fills a builder, which has begun a block of chunk.Rows rows. The scanner has
// the format's syntax. Buffers of its own come from [mr.Scratch].
type ParseFunc[P any] func(t *mr.Task, format *P, chunk split.Chunk, scanner *scan.Scanner, b *Builder)

// DefineLineParser registers a job, as mr.Define does, and belongs in a package variable.
func DefineLineParser[P any](name string, parse ParseFunc[P]) LineParser[P] {
	return LineParser[P]{mr.Define(name, func(p lineParams[P], chunks mr.Flow[split.Chunk]) mr.Flow[Block] {
		return mr.MapPartitions(chunks, func(t *mr.Task, chunks mr.In[split.Chunk], out *mr.Out[Block]) error {
			b := BuilderFor(t, &p.Reading)
			scanner := mr.Scratch[scan.Scanner](t)
			scanner.Reset(p.Syntax)
			for chunk := range chunks.Records() {
				for _, part := range boundedParts(scanner, chunk, len(b.Numbers)+len(b.TextColumns)+len(b.Fields)) {
					b.Begin(part.Row, part.Rows)
					b.Block.File = chunk.File
					parse(t, &p.Format, part, scanner, b)
					if firstBad := b.Finish(t, out); firstBad != nil {
						file := &p.Files[chunk.File]
						line := split.LineAt(t.Files(), file, chunk.Position) + linesAbove(scanner, chunk.Bytes, int(part.Row-chunk.Row)+firstBad.Row)
						return firstBad.atLine(file, line, p.Reading.Names)
					}
				}
			}
			return nil
		})
	})}
}

// blockCells bounds the cells of a block, unless its chunk has more bytes than that.
var blockCells = threshold.Size{Normal: 1 << 20, Tiny: 16}

// boundedParts cuts a chunk whose short rows, such as sparse ones, would fill far more cells than it has bytes.
func boundedParts(scanner *scan.Scanner, chunk split.Chunk, width int) []split.Chunk {
	step := max(1, max(blockCells.Get(), len(chunk.Bytes))/max(width, 1))
	parts := []split.Chunk{chunk}
	if chunk.Rows <= step {
		return parts
	}
	row := 0
	for start := range scanner.Rows(chunk.Bytes) {
		if row > 0 && row%step == 0 {
			last := &parts[len(parts)-1]
			next := *last
			next.Bytes = chunk.Bytes[start:]
			next.Row = last.Row + int64(step)
			next.Rows = last.Rows - step
			last.Bytes = last.Bytes[:len(last.Bytes)-len(next.Bytes)]
			last.Rows = step
			last.Last = false
			parts = append(parts, next)
		}
		row++
	}
	return parts
}

// Read returns the rows of the input's files, from each one's Start.
func (p LineParser[P]) Read(ctx context.Context, in *Input, r Reading, syntax scan.Syntax, format P) (Rows, error) {
	in.Source.Columns = len(in.Columns)
	chunks, err := in.Source.Chunks(ctx, syntax, !r.Unnumbered)
	if err != nil {
		return Rows{}, err
	}
	return Rows{Blocks: p.job.Apply(chunks, lineParams[P]{r, in.Source.Files, syntax, format})}, nil
}

// linesAbove counts the lines of text before one of its rows.
func linesAbove(scanner *scan.Scanner, text []byte, row int) int64 {
	for start := range scanner.Rows(text) {
		row--
		if row < 0 {
			return int64(bytes.Count(text[:start], []byte{'\n'}))
		}
	}
	return 0
}

// CutWord returns the first run of bytes that are not white space, and what follows it.
func CutWord(text []byte) (word, rest []byte) {
	start := 0
	for start < len(text) && text[start] <= ' ' {
		start++
	}
	end := start
	for end < len(text) && text[end] > ' ' {
		end++
	}
	return text[start:end], text[end:]
}

// A StringPool gives many short strings one allocation between them.
type StringPool struct{ block strings.Builder }

// Keep returns a copy of text.
func (p *StringPool) Keep(text []byte) string {
	const blockBytes = 32 << 10
	if p.block.Cap()-p.block.Len() < len(text) {
		p.block.Reset()
		p.block.Grow(max(blockBytes, len(text)))
	}
	p.block.Write(text)
	return p.block.String()[p.block.Len()-len(text):]
}
