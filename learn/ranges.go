package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// This file splits rows by group or by time. Either gives a row a key: a seeded hash of its group, or its
// time. The keys are sorted and cut into ranges, so rows with the same key are never parted.

// keyRanges give each row the part in whose range its key lies.
type keyRanges struct {
	// Column is a position among the numbers if ByTime is set, and otherwise among the text.
	Column int
	ByTime bool
	Seed   uint64
	// Starts holds the least key of each part.
	Starts []uint64
}

func (e Examples) splitsByKey() bool { return (e.Group != "" || e.Time != "") && !e.splitAtRandom }

// key returns the key of a block's row i, if it has one.
func (r *keyRanges) key(block *table.Block, i int) (key uint64, ok bool) {
	if r.ByTime {
		time := block.Numbers[i*(len(block.Numbers)/block.Len)+r.Column]
		return mr.FloatKey(time + 0), !math.IsNaN(time) // Adding 0 turns −0 into 0.
	}
	key = mix(r.Seed)
	for _, b := range []byte(block.Text[r.Column][i]) {
		key = mix(key ^ uint64(b))
	}
	return key, true
}

func (r *keyRanges) findParts(parts []int, block *table.Block) error {
	for i := range parts {
		key, ok := r.key(block, i)
		part, isStart := slices.BinarySearch(r.Starts, key)
		switch {
		case !ok:
			part = noPart
		case !isStart:
			part--
		}
		parts[i] = part
	}
	return nil
}

func equalShares(parts int) []float64 { return slices.Repeat([]float64{1 / float64(parts)}, parts) }

// cutKeys cuts the keys into a range for each share of the rows, or for each key if those are fewer. No range is empty.
func cutKeys(ctx context.Context, examples Examples, seed uint64, shares []float64) (keyRanges, error) {
	r := keyRanges{Column: slices.Index(examples.Text, examples.Group), Seed: seed}
	if examples.Time != "" {
		r.Column, r.ByTime = slices.Index(examples.Numbers, examples.Time), true
	}
	switch {
	case examples.Group != "" && examples.Time != "":
		return r, errors.New("a split is by group or by time, and not by both")
	case r.Column == absent && r.ByTime:
		return r, fmt.Errorf("the table has no numeric column %q to be the time", examples.Time)
	case r.Column == absent:
		return r, fmt.Errorf("the table has no text column %q to be the group", examples.Group)
	}
	ties, err := keysJob.Apply(examples.Blocks, r).Cache(ctx)
	if err != nil {
		return r, err
	}
	defer ties.Release()
	var keysLeft int
	var rowsLeft float64
	err = eachTie(ctx, ties.Dataset, func(t tie) {
		keysLeft++
		rowsLeft += float64(t.rows[0])
	})
	if err != nil || keysLeft == 0 {
		return r, cmp.Or(err, ErrNoRows)
	}
	// wanted is how many more rows the present part is due, of those that the earlier parts have left.
	wanted, shareLeft := 0.0, 1.0
	err = eachTie(ctx, ties.Dataset, func(t tie) {
		rows, next := float64(t.rows[0]), len(r.Starts)
		if next == 0 || next < len(shares) && (wanted < rows/2 || keysLeft <= len(shares)-next) {
			r.Starts = append(r.Starts, t.key)
			wanted = rowsLeft * shares[next] / shareLeft
			shareLeft -= shares[next]
		}
		wanted -= rows
		rowsLeft -= rows
		keysLeft--
	})
	return r, err
}

var keysJob = mr.Define("learn.keys", func(r keyRanges, blocks mr.Flow[table.Block]) mr.Flow[tie] {
	return sortedTies(mr.FlatMap(blocks, func(block table.Block, out *mr.Out[rankedRow]) {
		for i := range block.Len {
			if key, ok := r.key(&block, i); ok {
				out.Emit(rankedRow{key: key})
			}
		}
	}))
})
