package tricluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// ErrEmpty is returned for input without a tuple.
var ErrEmpty = errors.New("there are no rows to tricluster")

// A Result is the triclusters that passed the filters. They stay in the session,
// as references to their sets, until they are listed.
type Result struct {
	// Columns names the positions of a tuple.
	Columns []string
	// Tuples is the number of distinct tuples.
	Tuples int64
	// Sizes holds the number of distinct values in each column.
	Sizes []int
	// Count is the number of triclusters.
	Count int64
	// MeanDensity is 0 if there are none, or if density was skipped.
	MeanDensity float64

	options Options
	session *mr.Session
	shape   shape
	names   *dictionary.Dictionary
	tuples  mr.Cached[parcel]
	sets    catalogue
	kept    mr.Cached[batch]
	tally   tally
	leaders []uint64 // the first score in each batch of kept, rising
	cleanup []func()
}

// Find returns the triclusters of data's text columns. Repeated rows change nothing.
// One numeric column makes the data many-valued; see [Options.Delta].
func Find(ctx context.Context, data table.Data, options Options) (*Result, error) {
	if data.Width > 1 || data.Sparse {
		return nil, fmt.Errorf("triclustering takes at most one column of values, not %d", data.Width)
	}
	if err := options.check(len(data.Text), data.Width == 1); err != nil {
		return nil, err
	}
	if options.Algorithm == OnePass {
		online := NewOnline(data.Text...)
		if err := online.AddData(ctx, data); err != nil {
			return nil, err
		}
		return online.Triclusters(ctx, data.Session(), options)
	}
	return newResult(ctx, data.Session(), data.Text, options, func(r *Result) (mr.Dataset[parcel], error) {
		if err := r.readTuples(ctx, data); err != nil {
			return mr.Dataset[parcel]{}, err
		}
		if options.Algorithm == TwoStage {
			return twoStageJob.Apply(r.tuples.Dataset, twoStage{r.shape, options.GroupBy, options.Reducers}), nil
		}
		return primesJob.Apply(r.tuples.Dataset, r.shape), nil
	})
}

// newResult runs the steps that all algorithms share. The algorithm's own part, findPrimes,
// sets the result's names, shape and tuples, and returns what a [primeSender] gives.
func newResult(ctx context.Context, session *mr.Session, columns []string, options Options,
	findPrimes func(*Result) (mr.Dataset[parcel], error),
) (*Result, error) {
	r := &Result{Columns: columns, options: options, session: session}
	primes, err := findPrimes(r)
	if err == nil {
		err = r.assemble(ctx, primes)
	}
	if err != nil {
		r.Release()
		return nil, err
	}
	return r, nil
}

// Release frees what the session holds for the result and for its tables.
func (r *Result) Release() {
	for _, release := range r.cleanup {
		release()
	}
	r.cleanup = nil
}

// keep caches a dataset for as long as the result lasts.
func keep[T any](ctx context.Context, r *Result, records mr.Dataset[T]) (mr.Cached[T], error) {
	cached, err := records.Cache(ctx)
	r.cleanup = append(r.cleanup, cached.Release)
	return cached, err
}

// share broadcasts a dataset for as long as the result lasts.
func share[T any](ctx context.Context, r *Result, records mr.Dataset[T]) (mr.Shared[T], error) {
	shared, err := mr.Broadcast(ctx, records)
	r.cleanup = append(r.cleanup, func() { shared.Release(r.session) })
	return shared, err
}

// number gives ids to the values of each text column.
func (r *Result) number(ctx context.Context, data table.Data) (err error) {
	if r.names, err = dictionary.Encode(ctx, data, firstNumbers(len(data.Text))); err != nil {
		return err
	}
	r.Sizes, r.cleanup = r.names.Sizes, append(r.cleanup, r.names.Release)
	if r.names.Rows == 0 {
		return ErrEmpty
	}
	return nil
}
