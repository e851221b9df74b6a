package jsonl

import (
	"bytes"
	"context"
	"errors"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/split"
)

// A sampledLine is a well-formed line, with the index of its file.
type sampledLine struct {
	File int
	Text []byte
}

// keySearch is what tasks need in order to find the lines with keys that the first rows lack.
type keySearch struct {
	Root field
	// Colons is how many each of the first lines has, or 0 if they differ.
	Colons int
}

// maxLateLines bounds what a search brings back, as it must when keys are data and never stop being new.
const maxLateLines = 10 * format.NumericSample

var errEnoughLines = errors.New("enough lines have been found")

// linesWithLateKeys looks through the whole input, unless the first lines are all of it.
func linesWithLateKeys(ctx context.Context, in *format.Input, root field, first []sampledLine) (late []sampledLine, err error) {
	search := keySearch{root, countColons(first[0].Text)}
	size := 0
	for _, line := range first {
		size += len(line.Text) + 1
		if countColons(line.Text) != search.Colons {
			search.Colons = 0
		}
	}
	if len(first) < format.SampleRows/2 && size < format.SampleBytes/2 {
		return nil, nil
	}
	in.Source.Columns = len(in.Columns)
	chunks, err := in.Source.Chunks(ctx, scan.Syntax{}, false)
	if err != nil {
		return nil, err
	}
	size = 0
	taken := map[string]int{}
	err = keySearchJob.Apply(chunks, search).Each(ctx, func(found []mr.Pair[string, sampledLine]) error {
		for _, f := range found {
			if taken[f.Key] == format.NumericSample {
				continue
			}
			taken[f.Key]++
			late = append(late, sampledLine{f.Value.File, bytes.Clone(f.Value.Text)})
			size += len(f.Value.Text)
			if len(late) == maxLateLines || size > format.SampleBytes {
				return errEnoughLines
			}
		}
		return nil
	})
	if errors.Is(err, errEnoughLines) {
		err = nil
	}
	return late, err
}

func countColons(text []byte) int { return bytes.Count(text, []byte{':'}) }

// keySearchJob gives a partition's first lines for each set of new keys.
var keySearchJob = mr.Define("find-keys", func(search keySearch, chunks mr.Flow[split.Chunk]) mr.Flow[mr.Pair[string, sampledLine]] {
	return mr.MapPartitions(chunks, func(t *mr.Task, chunks mr.In[split.Chunk], out *mr.Out[mr.Pair[string, sampledLine]]) error {
		scanner := mr.Scratch[scan.Scanner](t)
		scanner.Reset(scan.Syntax{})
		walker := lineWalker{cells: unusedCells{}}
		taken, total := map[string]int{}, 0
		for chunk := range chunks.Records() {
			walker.anyCase = chunk.File > 0
			// Counting is many times faster than walking. A key in place of another would show in the last line.
			if countColons(chunk.Bytes) == search.Colons*chunk.Rows {
				text := bytes.TrimSpace(chunk.Bytes)
				walker.walk(text[bytes.LastIndexByte(text, '\n')+1:], &search.Root)
				if len(walker.newKeys) == 0 {
					continue
				}
			}
			for _, line := range scanner.Rows(chunk.Bytes) {
				walker.walk(line, &search.Root)
				if len(walker.newKeys) == 0 || taken[string(walker.newKeys)] == format.NumericSample || checkObject(&walker.Scanner, line) != nil {
					continue
				}
				taken[string(walker.newKeys)]++
				mr.Emit(out, string(walker.newKeys), sampledLine{chunk.File, line})
				total++
				if total == maxLateLines {
					return nil
				}
			}
		}
		return nil
	})
})

type unusedCells struct{}

func (unusedCells) take(int, []byte) {}

func (unusedCells) reject(int, error) {}
