package split

import (
	"context"
	"errors"

	"github.com/quarry/quarry/mr"
)

// A scanResult is what a quick scan learns of one range, from where it took the range to begin.
type scanResult struct {
	Begin int64
	// End is where the next record starts. Its line and row count from 0 at Begin.
	End     Position
	TooLong bool // the record at End is over the limit
}

var scanJob = mr.DefineSource("scan", func(r readParams) mr.Flow[scanResult] {
	return mr.Generate(len(r.Partitions), func(t *mr.Task, out *mr.Out[scanResult]) error {
		c := r.chunker(t)
		for _, p := range r.Partitions[t.Partition()] {
			p.Start.Line, p.Start.Row = 0, 0
			begin, err := c.readRange(t.Files(), &r.Files[p.File], p, func(Chunk) { t.Fail(context.Cause(t.Context())) })
			tooLong := errors.Is(err, errTooLong)
			if err != nil && !tooLong {
				return err
			}
			out.Emit(scanResult{begin, c.at, tooLong})
		}
		return nil
	}).Reading(r.fileRanges)
})

// alignRanges gives every range its exact start, and returns the number of rows in each file.
//
// All ranges are scanned at once, each on the guess that its first newline is outside
// quotes. The guess was right if the range before ended there. The few ranges for which
// it was wrong are scanned again from where their neighbour ended.
func (r *readParams) alignRanges(ctx context.Context, session *mr.Session) ([]int64, error) {
	results, err := scanJob.Apply(session, *r).Collect(ctx)
	if err != nil {
		return nil, err
	}
	byteRanges := r.byteRanges()
	for {
		rows, wrong, err := r.joinRanges(byteRanges, results)
		if err != nil || len(wrong) == 0 {
			return rows, err
		}
		again := readParams{r.Files, r.Expected, r.Syntax, layout{SplitBytes: r.SplitBytes}}
		for _, i := range wrong {
			p := *byteRanges[i]
			p.LinesAreRows = false
			again.Partitions = append(again.Partitions, []byteRange{p})
		}
		found, err := scanJob.Apply(session, again).Collect(ctx)
		if err != nil {
			return nil, err
		}
		for j, i := range wrong {
			results[i] = found[j]
		}
	}
}

// joinRanges starts each range where the one before it ended, and lists those that were scanned from elsewhere.
func (r *readParams) joinRanges(byteRanges []*byteRange, results []scanResult) (rows []int64, wrong []int, err error) {
	rows = make([]int64, len(r.Files))
	at := Position{Row: 1}
	for i, p := range byteRanges {
		f, found := &r.Files[p.File], results[i]
		if i == 0 || p.File != byteRanges[i-1].File {
			at.Offset, at.Line = f.Start, f.Line
		}
		p.Start = at
		p.Aligned = true
		p.LinesAreRows = found.End.Line == found.End.Row
		if at.Offset >= p.End {
			continue // One record covers the whole range.
		}
		if found.Begin != at.Offset {
			wrong = append(wrong, i)
		}
		at = Position{found.End.Offset, at.Line + found.End.Line, at.Row + found.End.Row}
		rows[p.File] += found.End.Row
		if found.TooLong {
			if len(wrong) == 0 {
				err = TooLong(f.Name, at.Line)
			}
			break
		}
	}
	return rows, wrong, err
}
