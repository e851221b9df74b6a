package learn

import (
	"context"
	"errors"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// strata put the rows of each class in a random order. Parts take every so many of them, or else the first are held out.
type strata struct {
	// Label is the position of the text column of classes. If it is absent, all rows are one stratum.
	Label  int
	Strata []stratum
	// Before holds, for each partition, how many rows of each of its strata came earlier.
	Before [][]classCount
	Folds  int64
}

type stratum struct {
	Class string
	Key   uint64
	// First counts the rows of the earlier strata.
	First, Rows, Held int64
}

type classCount = mr.Pair[string, int64]

// stratify counts the rows of each class in each partition.
func stratify(ctx context.Context, examples Examples, seed uint64) (d strata, rows int64, err error) {
	if err := examples.Expect(examples.classifies()); err != nil {
		return d, 0, err
	}
	d.Label = absent
	for j, name := range examples.Text {
		if name == examples.Label && examples.classifies() {
			d.Label = j
		}
	}
	if d.Before, err = strataJob.Apply(examples.Blocks, d.Label).Collect(ctx); err != nil {
		return d, 0, err
	}
	totals := map[string]int64{}
	for _, counts := range d.Before {
		for i, count := range counts {
			counts[i].Value = totals[count.Key]
			totals[count.Key] += count.Value
		}
	}
	if len(totals) > MaxClasses {
		return d, 0, ErrTooManyClasses
	}
	for _, class := range slices.SortedFunc(maps.Keys(totals), table.CompareIDs) {
		d.Strata = append(d.Strata, stratum{Class: class, Key: mix(mix(seed) + uint64(len(d.Strata))), First: rows, Rows: totals[class]})
		rows += totals[class]
	}
	if rows == 0 {
		err = ErrNoRows
	}
	return d, rows, err
}

// strataOf returns the class of each row, or empty strings if there are no classes.
func strataOf(block *table.Block, label int, blank *[]string) []string {
	if label != absent {
		return block.Text[label]
	}
	*blank = codec.Extended(*blank, block.Len)
	return (*blank)[:block.Len]
}

var strataJob = mr.Define("learn.strata", func(label int, blocks mr.Flow[table.Block]) mr.Flow[[]classCount] {
	return mr.MapPartitions(blocks, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[[]classCount]) error {
		var classes intern.Table
		var rows []int64
		for block := range in.Borrowed() {
			ids := kernel.Resize(mr.Scratch[[]uint32](t), block.Len)
			rows = countClasses(&classes, rows, ids, strataOf(&block, label, mr.Scratch[[]string](t)))
			if len(rows) > MaxClasses {
				return ErrTooManyClasses
			}
		}
		counts := make([]classCount, len(rows))
		for id, class := range keysOf(&classes) {
			counts[id] = classCount{Key: class, Value: rows[id]}
		}
		out.Emit(counts)
		return nil
	})
})

// hold sets a share of each stratum aside, but never all of it, and returns how many rows that is.
func (d *strata) hold(share float64) (held int64) {
	// Rounding the running total lets many small classes give their share between them.
	var seen int64
	for i := range d.Strata {
		s := &d.Strata[i]
		seen += s.Rows
		due := share * float64(s.Rows)
		s.Held = min(max(int64(math.Round(share*float64(seen)))-held, int64(due)), int64(math.Ceil(due)), s.Rows-1)
		held += s.Held
	}
	return held
}

// part returns the part of the row that has so many of its stratum before it. Held-out rows are part 1.
func (d *strata) part(s *stratum, rank int64) int {
	place := int64(permute(uint64(rank), uint64(s.Rows), s.Key))
	switch {
	case d.Folds > 0:
		return int((s.First + place) % d.Folds)
	case place < s.Held:
		return 1
	}
	return 0
}

// partsIn returns what finds the parts of a partition's rows. It must be given the blocks in order.
func (d *strata) partsIn(partition int) func(parts []int, block *table.Block) error {
	var names, blank []string
	for _, s := range d.Strata {
		names = append(names, s.Class)
	}
	classes, ranks, ids := indexOf(names), make([]int64, len(d.Strata)), make([]uint32, 1)
	for _, before := range d.Before[partition] {
		classes.Find(ids, []string{before.Key})
		ranks[ids[0]] = before.Value
	}
	return func(parts []int, block *table.Block) error {
		classes.Find(kernel.Resize(&ids, block.Len), strataOf(block, d.Label, &blank))
		for i, id := range ids {
			if id == intern.Absent || ranks[id] >= d.Strata[id].Rows {
				return errors.New("the input has changed since its rows were counted")
			}
			parts[i] = d.part(&d.Strata[id], ranks[id])
			ranks[id]++
		}
		return nil
	}
}

// permute returns the place of i in a random order of the numbers under n, without
// storing the order: a Feistel network shuffles a power of four, and is run until it lands under n.
func permute(i, n, key uint64) uint64 {
	const rounds = 6
	half := max(2, (bits.Len64(n-1)+1)/2)
	mask := uint64(1)<<half - 1
	for {
		left, right := i>>half, i&mask
		for round := range uint64(rounds) {
			left, right = right, left^mix(key+round<<56+right)&mask
		}
		i = left<<half | right
		if i < n {
			return i
		}
	}
}

// mix is a step of SplitMix64, which unlike its finaliser alone does not leave 0 as it is.
func mix(x uint64) uint64 { return hashing.Mix(x + 0x9e3779b97f4a7c15) }
