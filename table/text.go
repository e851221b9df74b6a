package table

import (
	"context"
	"fmt"
	"strings"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/split"
)

// A TextInput is files of plain text. It is for one goroutine.
type TextInput struct{ opened }

// OpenText lists the files, folders and globs in paths, where "-" is standard input.
// Invalid UTF-8 is passed on as it is.
func OpenText(ctx context.Context, session *mr.Session, paths []string, options Options) (*TextInput, error) {
	files, err := openFiles(session, paths, options, split.Expected{BareCR: !options.AnyBytes && !options.RawLines, Text: !options.AnyBytes, Zeros: options.RawLines})
	if err != nil {
		return nil, err
	}
	files.input.Layout = "plain text"
	if options.SkipLines == 0 {
		err = files.input.Source.FindCodings(ctx)
	} else {
		err = files.input.Source.EachHead(ctx, func(i int, head *split.Head) error {
			f := &files.input.Source.Files[i]
			skipped, err := format.SkipLines(f.Name, head, options.SkipLines)
			format.StartAt(f, head, skipped)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	return &TextInput{files}, nil
}

// Report says how the text was read. Its rows are lines or documents.
func (in *TextInput) Report() Report { return in.report() }

// A Chunk is some whole lines of one file. Each ends in a newline, even a file's last.
type Chunk struct {
	// File is an index in [TextInput.Files].
	File int
	// FirstLine counts from 1 in the file. It is set only in numbered chunks.
	FirstLine int64
	Lines     int
	Bytes     []byte
}

// Records implements mr.Batch.
func (c *Chunk) Records() int { return c.Lines }

var everyLine = scan.Syntax{BlankRows: true}

// Chunks returns the text about 256 KiB at a time, in buffers that are reused.
// Numbering the lines costs a quick scan.
func (in *TextInput) Chunks(ctx context.Context, numbered bool) (mr.Dataset[Chunk], error) {
	chunks, err := in.input.Source.Chunks(ctx, everyLine, numbered)
	if err != nil {
		return mr.Dataset[Chunk]{}, err
	}
	return chunksJob.Apply(chunks, in.newReading()), nil
}

var chunksJob = mr.Define("read.text", func(reading int64, chunks mr.Flow[split.Chunk]) mr.Flow[Chunk] {
	return mr.MapBlocks(chunks, func(t *mr.Task, chunks []split.Chunk, out *mr.Out[Chunk]) error {
		for _, c := range chunks {
			format.UsedRows.Add(t, reading, c.Rows)
			out.Emit(Chunk{c.File, max(c.Line, 0), c.Rows, c.Bytes})
		}
		return nil
	})
})

// Lines returns every line, without its line end.
func (in *TextInput) Lines(ctx context.Context) (mr.Dataset[string], error) {
	chunks, err := in.Chunks(ctx, false)
	if err != nil {
		return mr.Dataset[string]{}, err
	}
	return linesJob.Apply(chunks, mr.None{}), nil
}

var linesJob = mr.Define("read.lines", func(_ mr.None, chunks mr.Flow[Chunk]) mr.Flow[string] {
	return mr.FlatMap(chunks, func(c Chunk, out *mr.Out[string]) {
		for line := range strings.Lines(string(c.Bytes)) {
			out.Emit(withoutLineEnd(line))
		}
	})
})

func withoutLineEnd(line string) string { return strings.TrimSuffix(line[:len(line)-1], "\r") }

// DocumentOptions say what a document is.
type DocumentOptions struct {
	// PerFile makes each file a document, whose row is its place in [TextInput.Files], from 1.
	// Otherwise each line is one, and lines are numbered through all the files.
	PerFile bool
	// Unnumbered is as in [Request].
	Unnumbered bool
}

// Documents returns the documents that are not blank, as the one text column.
func (in *TextInput) Documents(ctx context.Context, options DocumentOptions) (Data, error) {
	chunks, err := in.input.Source.Chunks(ctx, everyLine, !options.Unnumbered && !options.PerFile)
	if err != nil {
		return Data{}, err
	}
	data := Data{Text: []string{"text"}}
	if options.PerFile {
		data.Blocks = fileDocumentsJob.Apply(chunks, fileDocuments{in.newReading(), in.Files(), lineBudget(chunks.Session(), in.options)})
	} else {
		data.Blocks = lineDocumentsJob.Apply(chunks, in.newReading())
	}
	return data, nil
}

var lineDocumentsJob = mr.Define("read.documents", func(reading int64, chunks mr.Flow[split.Chunk]) mr.Flow[Block] {
	return mr.MapBlocks(chunks, func(t *mr.Task, chunks []split.Chunk, out *mr.Out[Block]) error {
		reused := mr.Scratch[struct {
			lines []string
			gaps  []uint32
		}](t)
		for _, c := range chunks {
			lines := reused.lines[:0]
			gaps := reused.gaps[:0]
			row := uint32(0)
			for line := range strings.Lines(string(c.Bytes)) {
				if strings.TrimSpace(line) != "" {
					lines = append(lines, withoutLineEnd(line))
					gaps = append(gaps, row)
				}
				row++
			}
			reused.lines, reused.gaps = lines, gaps
			if len(lines) == c.Rows {
				gaps = nil
			}
			format.UsedRows.Add(t, reading, len(lines))
			if len(lines) > 0 {
				out.Emit(Block{Len: len(lines), First: c.Row, Gaps: gaps, Text: [][]string{lines}})
			}
		}
		return nil
	})
})

type fileDocuments struct {
	Reading int64
	Names   []string
	Budget  split.LineBudget
}

var fileDocumentsJob = mr.Define("read.files", func(p fileDocuments, chunks mr.Flow[split.Chunk]) mr.Flow[Block] {
	n := min(chunks.Partitions(), len(p.Names))
	if chunks.Partitions() > 1 {
		chunks = mr.Partition(chunks, n, func(c *split.Chunk) int { return c.File * n / len(p.Names) })
	}
	return mr.MapPartitions(chunks, func(t *mr.Task, chunks mr.In[split.Chunk], out *mr.Out[Block]) error {
		var text strings.Builder
		file := 0
		flush := func() {
			if strings.TrimSpace(text.String()) != "" {
				format.UsedRows.Add(t, p.Reading, 1)
				out.Emit(Block{Len: 1, First: int64(file) + 1, Text: [][]string{{text.String()}}})
			}
			text.Reset()
		}
		for c := range chunks.Records() {
			if c.File != file {
				flush()
				file = c.File
			}
			text.Write(c.Bytes)
			if text.Len() > scan.MaxRecord {
				return fmt.Errorf("%s is over %d MiB, the limit for one document; without --per-file each line is one",
					p.Names[file], scan.MaxRecord>>20)
			}
			if text.Len() > p.Budget.Longest() {
				return fmt.Errorf("%s: %w", p.Names[file], p.Budget.Refuse("a document"))
			}
		}
		flush()
		return nil
	})
})
