package format

import (
	"bytes"
	"context"
	"fmt"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/table/internal/split"
)

// SampleLines passes on the first rows of the input's files, for a format whose rows are lines.
// The function start gives the offset in a file's head at which they begin.
func SampleLines(ctx context.Context, in *Input, syntax scan.Syntax, start func(file int, head *split.Head) (int, error), each func(file int, line []byte)) error {
	offsets := make([]int, len(in.Source.Files))
	err := in.Source.EachHead(ctx, func(i int, head *split.Head) (err error) {
		if offsets[i], err = start(i, head); err == nil {
			StartAt(&in.Source.Files[i], head, offsets[i])
		}
		return err
	})
	scanner := scan.New(syntax)
	rows := 0
	size := 0
	for i := 0; i < len(offsets) && err == nil && rows < SampleRows && size < SampleBytes; i++ {
		err = in.Source.WithHead(ctx, i, func(head *split.Head) error {
			for offset := offsets[i]; rows < SampleRows && size < SampleBytes; {
				text, err := FirstLines(in.Source.Files[i].Name, head, offset, SampleRows-rows)
				if err != nil || len(text) == 0 {
					return err
				}
				for _, line := range scanner.Rows(text) {
					rows++
					if rows <= SampleRows {
						each(i, line)
					}
				}
				offset += len(text)
				size += len(text)
			}
			return nil
		})
	}
	if err == nil && rows == 0 {
		return fmt.Errorf("%s: %w", in.Name(), ErrNoRows)
	}
	return err
}

// AfterSkippedLines is the start of the rows in a format without a header.
func (in *Input) AfterSkippedLines(file int, head *split.Head) (int, error) {
	return SkipLines(in.Source.Files[file].Name, head, in.Options.SkipLines)
}

// The first rows decide a table's layout and types, unless they are very wide.
const (
	SampleRows  = 10_000
	SampleBytes = 16 << 20
)

// FirstLines returns whole lines of a head from an offset: n of them if there are so many
// within SampleBytes, and at least one if there is one.
func FirstLines(name string, head *split.Head, offset, n int) ([]byte, error) {
	// The offset may have been found in an earlier, longer head of the same file.
	if err := head.Extend(offset); err != nil {
		return nil, err
	}
	for {
		text := head.Lines()[offset:]
		lines := bytes.Count(text, []byte{'\n'})
		read := len(head.Text) - offset
		switch {
		case head.Whole, lines >= n, lines > 1 && read >= SampleBytes, lines == 1 && read > scan.MaxRecord:
			return text, nil
		case read > scan.MaxRecord:
			return nil, split.TooLong(name, 1+int64(bytes.Count(head.Text[:offset], []byte{'\n'})))
		}
		want := min(4*read, scan.MaxRecord+1)
		if lines > 1 {
			want = min(len(text)/lines*(n+n/16), SampleBytes)
		}
		if err := head.Extend(offset + max(want, read+read/4, 1<<10)); err != nil {
			return nil, err
		}
	}
}

// SkipLines returns the length of a head's first n lines, or of all of it if it has fewer.
func SkipLines(name string, head *split.Head, n int) (length int, err error) {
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

// StartAt moves a file's first record to an offset in its head.
func StartAt(f *split.File, head *split.Head, offset int) {
	f.Start = head.Offset + int64(offset)
	f.Line = int64(LineAt(head, offset))
}

// LineAt returns the line, from 1, of an offset in a head.
func LineAt(head *split.Head, offset int) int {
	return 1 + bytes.Count(head.Lines()[:offset], []byte{'\n'})
}
