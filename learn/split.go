package learn

import (
	"context"
	"errors"
	"fmt"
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

// Holdout sets a share of each class's rows aside at random, but never all of them. It takes a pass to count them.
// The choice follows from the seed and the order of the rows alone.
func Holdout(ctx context.Context, examples Examples, share float64, seed uint64) (train, test Examples, err error) {
	examples.Data = examples.Complete()
	if !(share > 0 && share < 1) {
		return train, test, fmt.Errorf("the share to hold out is %v, and must be between 0 and 1", share)
	}
	d, rows, err := stratify(ctx, examples, seed)
	if err != nil {
		return train, test, err
	}
	// Rounding the running total lets many small classes give their share between them.
	var seen, held int64
	for i := range d.Strata {
		s := &d.Strata[i]
		seen += s.Rows
		due := share * float64(s.Rows)
		s.Held = min(max(int64(math.Round(share*float64(seen)))-held, int64(due)), int64(math.Ceil(due)), s.Rows-1)
		held += s.Held
	}
	if held == 0 {
		return train, test, fmt.Errorf("holding out %v of %d rows, and keeping one of each class, leaves none to test on", share, rows)
	}
	train, test = d.divide(examples)
	return train, test, nil
}

// A Releaser is a model that holds rows in its session until it is released.
type Releaser interface{ Release() }

// CrossValidate divides each class's rows at random into folds, tests on each fold a
// model that was fitted to the others, and returns the scores of all the rows together.
// It releases each model that is a [Releaser].
func CrossValidate[M Model](ctx context.Context, examples Examples, folds int, seed uint64, fit func(Examples) (M, error)) (*Scores, error) {
	examples.Data = examples.Complete()
	d, rows, err := stratify(ctx, examples, seed)
	if err != nil {
		return nil, err
	}
	if folds < 2 || int64(folds) > rows {
		return nil, fmt.Errorf("%d rows cannot be dealt into %d folds", rows, folds)
	}
	var all scoreSums
	for d.Folds = int64(folds); d.Fold < d.Folds; d.Fold++ {
		train, test := d.divide(examples)
		m, err := fit(train)
		if err != nil {
			return nil, fmt.Errorf("fold %d: %w", d.Fold+1, err)
		}
		fold, err := measure(ctx, m, test.Data)
		if holder, ok := Model(m).(Releaser); ok {
			holder.Release()
		}
		if err != nil {
			return nil, err
		}
		all.merge(&fold)
	}
	return all.scores(), nil
}

// A division puts the rows of each stratum in a random order, and tests on the first or on every so many.
type division struct {
	// Label is the position of the text column of classes. If it is absent, all rows are one stratum.
	Label  int
	Strata []stratum
	// Before holds, for each partition, how many rows of each of its strata came earlier.
	Before      [][]classCount
	Folds, Fold int64
	Test        bool
}

type stratum struct {
	Class string
	Key   uint64
	// First counts the rows of the earlier strata.
	First, Rows, Held int64
}

type classCount = mr.Pair[string, int64]

// stratify counts the rows of each class in each partition.
func stratify(ctx context.Context, examples Examples, seed uint64) (d division, rows int64, err error) {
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
		for block := range in.Records() {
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

func (d division) divide(examples Examples) (train, test Examples) {
	train, test = examples, examples
	train.Original, test.Original = nil, nil
	train.Blocks = divideJob.Apply(examples.Blocks, d)
	d.Test = true
	test.Blocks = divideJob.Apply(examples.Blocks, d)
	return train, test
}

// tests reports whether the row that has so many of its stratum before it is for testing.
func (d *division) tests(s *stratum, rank int64) bool {
	place := int64(permute(uint64(rank), uint64(s.Rows), s.Key))
	if d.Folds > 0 {
		return (s.First+place)%d.Folds == d.Fold
	}
	return place < s.Held
}

var divideJob = mr.Define("learn.divide", func(d division, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
	var names []string
	for _, s := range d.Strata {
		names = append(names, s.Class)
	}
	classes := indexOf(names)
	return mr.MapPartitions(blocks, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[table.Block]) error {
		ranks, kept, ids := make([]int64, len(d.Strata)), mr.Scratch[table.Block](t), mr.Scratch[[]uint32](t)
		for _, before := range d.Before[t.Partition()] {
			classes.Find(kernel.Resize(ids, 1), []string{before.Key})
			ranks[(*ids)[0]] = before.Value
		}
		for block := range in.Records() {
			*kept = table.Block{Gaps: kept.Gaps[:0], Numbers: kept.Numbers[:0], Sparse: emptied(kept.Sparse), Text: kept.Text}
			for j := range kept.Text {
				kept.Text[j] = kept.Text[j][:0]
			}
			classes.Find(kernel.Resize(ids, block.Len), strataOf(&block, d.Label, mr.Scratch[[]string](t)))
			for i, id := range *ids {
				if id == intern.Absent || ranks[id] >= d.Strata[id].Rows {
					return errors.New("the input has changed since its rows were counted")
				}
				if d.tests(&d.Strata[id], ranks[id]) == d.Test {
					appendRow(kept, &block, i)
				}
				ranks[id]++
			}
			if kept.Len > 0 {
				out.Emit(*kept)
			}
		}
		return nil
	})
})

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
