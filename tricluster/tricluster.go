package tricluster

import (
	"context"
	"fmt"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster/internal/relation"
)

// ErrEmpty is returned for input without a tuple.
var ErrEmpty = relation.ErrEmpty

// Find returns the triclusters of data's text columns. Repeated rows change nothing.
// One numeric column makes the data many-valued; see [Options.Delta].
func Find(ctx context.Context, data table.Data, options Options) (*Result, error) {
	data = data.Complete()
	if data.Width > 1 || data.Sparse {
		return nil, fmt.Errorf("triclustering takes at most one column of values, not %d", data.Width)
	}
	if err := options.check(len(data.Text), data.Width == 1); err != nil {
		return nil, err
	}
	if options.Algorithm == OnePass {
		o := NewOnline(data.Text...)
		if err := o.AddData(ctx, data); err != nil {
			return nil, err
		}
		return o.Triclusters(ctx, data.Session(), options)
	}
	return find(ctx, data.Session(), data.Text, options, func(input *relation.Relation) (primes mr.Dataset[primeSets], err error) {
		if err := input.Read(ctx, data); err != nil {
			return primes, err
		}
		if options.Algorithm == TwoStage {
			return twoStageJob.Apply(input.Tuples, twoStageParams{input.Shape, options.GroupBy, options.Reducers}), nil
		}
		return primesJob.Apply(input.Tuples, primesParams{input.Shape, options.Delta, data.Text}), nil
	})
}

// find runs an algorithm's own part, which fills the relation and gives its prime sets, and then the stages that all share.
func find(ctx context.Context, session *mr.Session, columns []string, options Options,
	findPrimes func(*relation.Relation) (mr.Dataset[primeSets], error),
) (*Result, error) {
	r := &Result{Columns: columns, options: options, input: &relation.Relation{Session: session}}
	primes, err := findPrimes(r.input)
	if err == nil {
		err = r.assemble(ctx, primes)
	}
	if err != nil {
		r.Release()
		return nil, err
	}
	r.Tuples, r.Sizes = r.input.Len, r.input.Sizes
	r.Count, r.MeanDensity = r.boxes.Len, r.boxes.MeanDensity()
	return r, nil
}
