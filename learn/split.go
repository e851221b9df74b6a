package learn

import (
	"context"
	"errors"
	"fmt"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A Fold is examples to learn from, and others to test on.
type Fold struct{ Train, Test Examples }

// ErrCannotSplit is the error for examples that have too few rows, groups or times for a split.
var ErrCannotSplit = errors.New("the rows cannot be split")

// Holdout sets a share of each class's rows aside at random, but never all of them. It takes a pass to count them.
// The choice follows from the seed and the order of the rows alone.
//
// If the examples have a Group, it sets whole groups aside, and if they have a Time, the latest rows.
// The share is then as near as those allow.
func Holdout(ctx context.Context, examples Examples, share float64, seed uint64) (train, test Examples, err error) {
	if !(share > 0 && share < 1) {
		return train, test, fmt.Errorf("the share to hold out is %v, and must be between 0 and 1", share)
	}
	examples.Data = examples.Complete()
	var d division
	if examples.splitsByKey() {
		if d.Ranges, err = cutKeys(ctx, examples, seed, []float64{1 - share, share}); err != nil {
			return train, test, err
		}
		if len(d.Ranges.Starts) < 2 {
			return train, test, fmt.Errorf("%w: they all have the same %s%s", ErrCannotSplit, examples.Group, examples.Time)
		}
	} else {
		var rows int64
		if d.Strata, rows, err = stratify(ctx, examples, seed); err != nil {
			return train, test, err
		}
		if d.Strata.hold(share) == 0 {
			return train, test, fmt.Errorf("%w: holding out %v of %d rows, and keeping one of each class, leaves none to test on", ErrCannotSplit, share, rows)
		}
	}
	fold := d.fold(examples, 1)
	return fold.Train, fold.Test, nil
}

// Folds deals each class's rows at random into n parts, and returns a fold that tests on each and learns from the others.
//
// If the examples have a Group, it deals whole groups. If they have a Time, it cuts them into n + 1
// periods, and a fold tests on each but the first and learns from the earlier ones.
func Folds(ctx context.Context, examples Examples, n int, seed uint64) ([]Fold, error) {
	if n < 2 {
		return nil, fmt.Errorf("there must be at least 2 folds, not %d", n)
	}
	folds, err := foldsUpTo(ctx, examples, n, seed)
	switch {
	case err != nil || len(folds) == n:
		return folds, err
	case examples.Time != "":
		return nil, fmt.Errorf("%w: %d folds take %d different values of %s, and there are %d", ErrCannotSplit, n, n+1, examples.Time, len(folds)+1)
	case examples.Group != "":
		return nil, fmt.Errorf("%w: %d groups of %s cannot be dealt into %d folds", ErrCannotSplit, len(folds), examples.Group, n)
	}
	return nil, fmt.Errorf("%w: %d rows cannot be dealt into %d folds", ErrCannotSplit, len(folds), n)
}

// MaxFolds is the most folds of a split.
const MaxFolds = 1 << 20

// foldsUpTo returns n folds, or as many as the rows, groups or times allow.
func foldsUpTo(ctx context.Context, examples Examples, n int, seed uint64) (folds []Fold, err error) {
	examples.Data = examples.Complete()
	var d division
	first, parts := 0, min(n, MaxFolds)
	if examples.splitsByKey() && examples.Time != "" {
		first = 1
	}
	if examples.splitsByKey() {
		d.Ranges, err = cutKeys(ctx, examples, seed, equalShares(first+parts))
		parts = len(d.Ranges.Starts)
	} else {
		var rows int64
		d.Strata, rows, err = stratify(ctx, examples, seed)
		d.Strata.Folds = min(int64(parts), rows)
		parts = int(d.Strata.Folds)
	}
	for part := first; part < parts && err == nil; part++ {
		folds = append(folds, d.fold(examples, part))
	}
	return folds, err
}

// Validation returns folds by which an iterative method can tell when to stop, given the number of rows. A large table gives
// one, which holds out a tenth. A small one gives several, whose losses are to be added up, since a tenth of it would
// be too few to go by; the method can then afford to learn from all rows again. A tiny one gives none.
func Validation(ctx context.Context, examples Examples, rows int64, seed uint64) ([]Fold, error) {
	const fewestRows, share, mostHeld = 20, 0.1, 100_000
	if rows < fewestRows {
		return nil, nil
	}
	if rows > int64(largeValidation.Get()) {
		train, test, err := Holdout(ctx, examples, min(share, mostHeld/float64(rows)), seed)
		if !errors.Is(err, ErrCannotSplit) {
			return []Fold{{train, test}}, err
		}
	} else if folds, err := foldsUpTo(ctx, examples, innerFolds, seed); err != nil || len(folds) > 1 {
		return folds, err
	}
	if !examples.splitsByKey() {
		return nil, nil
	}
	// The groups or times are too few, and a random split is better than none.
	examples.splitAtRandom = true
	return Validation(ctx, examples, rows, seed)
}

// largeValidation is the number of rows past which one validation set is enough.
var largeValidation = threshold.Size{Normal: 10_000, Tiny: 200}

// innerFolds is the number of folds by which a method chooses its own settings.
const innerFolds = 5

// A division gives each row a part, by ranges of a key if it has those and otherwise by strata.
type division struct {
	Strata strata
	Ranges keyRanges
	// Tested is the part to test on, and Test says whether that is wanted, or the parts to learn from.
	Tested int
	Test   bool
}

// noPart is the part of a row that has no time.
const noPart = -1

func (d division) fold(examples Examples, tested int) Fold {
	examples.Original = nil
	fold := Fold{examples, examples}
	d.Tested = tested
	fold.Train.Blocks = divideJob.Apply(examples.Blocks, d)
	d.Test = true
	fold.Test.Blocks = divideJob.Apply(examples.Blocks, d)
	return fold
}

func (d *division) keeps(part int) bool {
	switch {
	case d.Test:
		return part == d.Tested
	case d.Ranges.ByTime:
		return part != noPart && part < d.Tested
	}
	return part != d.Tested
}

var divideJob = mr.Define("learn.divide", func(d division, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.MapPartitions(blocks, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[table.Block]) error {
		findParts := d.Ranges.findParts
		if len(d.Ranges.Starts) == 0 {
			findParts = d.Strata.partsIn(t.Partition())
		}
		kept, parts := mr.Scratch[table.Block](t), mr.Scratch[[]int](t)
		for block := range in.Borrowed() {
			*kept = table.Block{Gaps: kept.Gaps[:0], Numbers: kept.Numbers[:0], Sparse: emptied(kept.Sparse), Text: kept.Text}
			for j := range kept.Text {
				kept.Text[j] = kept.Text[j][:0]
			}
			if err := findParts(kernel.Resize(parts, block.Len), &block); err != nil {
				return err
			}
			for i, part := range *parts {
				if d.keeps(part) {
					appendRow(kept, &block, i)
				}
			}
			if kept.Len > 0 {
				out.Emit(*kept)
			}
		}
		return nil
	})
})
