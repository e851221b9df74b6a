package split

import (
	"context"
	"errors"

	"github.com/quarry/quarry/mr"
)

// A finding is what a quick scan learns of one piece, from where it took the piece to begin.
type finding struct {
	Begin int64
	// End is where the next record starts. Its line and row count from 0 at Begin.
	End     Place
	TooLong bool // the record at End is
}

var scanJob = mr.DefineSource("scan", func(r ranges) mr.Flow[finding] {
	return mr.Generate(len(r.Partitions), func(t *mr.Task, out *mr.Out[finding]) error {
		c := r.cutter(t)
		for _, p := range r.Partitions[t.Partition()] {
			p.Start.Line, p.Start.Row = 0, 0
			begin, err := c.readPiece(t.Files(), &r.Files[p.File], p, func(Chunk) { t.Fail(context.Cause(t.Context())) })
			tooLong := errors.Is(err, errTooLong)
			if err != nil && !tooLong {
				return err
			}
			out.Emit(finding{begin, c.at, tooLong})
		}
		return nil
	})
})

// survey gives every piece its exact start, and returns the number of rows in each file.
//
// All pieces are scanned at once, each on the guess that its first newline is outside
// quotes. The guess was right if the piece before ended there. The few pieces for which
// it was wrong are scanned again from where their neighbour ended.
func (r *ranges) survey(ctx context.Context, session *mr.Session) ([]int64, error) {
	findings, err := scanJob.Apply(session, *r).Collect(ctx)
	if err != nil {
		return nil, err
	}
	pieces := r.pieces()
	for {
		rows, wrong, err := r.chain(pieces, findings)
		if err != nil || len(wrong) == 0 {
			return rows, err
		}
		again := ranges{r.Files, r.Expected, r.Syntax, layout{SplitBytes: r.SplitBytes}}
		for _, i := range wrong {
			p := *pieces[i]
			p.LinesAreRows = false
			again.Partitions = append(again.Partitions, []piece{p})
		}
		found, err := scanJob.Apply(session, again).Collect(ctx)
		if err != nil {
			return nil, err
		}
		for j, i := range wrong {
			findings[i] = found[j]
		}
	}
}

// chain starts each piece where the one before it ended, and lists those that were scanned from elsewhere.
func (r *ranges) chain(pieces []*piece, findings []finding) (rows []int64, wrong []int, err error) {
	rows = make([]int64, len(r.Files))
	at := Place{Row: 1}
	for i, p := range pieces {
		f, found := &r.Files[p.File], findings[i]
		if i == 0 || p.File != pieces[i-1].File {
			at.Offset, at.Line = f.Start, f.Line
		}
		p.Start, p.Aligned, p.LinesAreRows = at, true, found.End.Line == found.End.Row
		if at.Offset >= p.End {
			continue // One record covers the whole piece.
		}
		if found.Begin != at.Offset {
			wrong = append(wrong, i)
		}
		at = Place{found.End.Offset, at.Line + found.End.Line, at.Row + found.End.Row}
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
