// Package relation holds triclustering's input as distinct tuples of ids, and has what all
// the jobs on them share: their shape, their partitioning and their limits on memory.
package relation

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/internal/rowlist"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// MaxTuples keeps tuple numbers within 32 bits even when partitions are uneven.
const MaxTuples = 1_000_000_000

// The errors for too few tuples and too many.
var (
	ErrEmpty         = errors.New("there are no rows to tricluster")
	ErrTooManyTuples = fmt.Errorf("triclustering takes at most %d distinct rows", MaxTuples)
)

// A Tuple is an id for each axis and then, in many-valued data, a value.
type Tuple []uint32

// Value returns the value of a tuple that has one.
func (t Tuple) Value() float64 {
	return math.Float64frombits(uint64(t[len(t)-2]) | uint64(t[len(t)-1])<<32)
}

func (t Tuple) setValue(value float64) {
	b := math.Float64bits(value)
	t[len(t)-2], t[len(t)-1] = uint32(b), uint32(b>>32)
}

// Tuples is a batch of tuples.
type Tuples = mr.Rows[Tuple, uint32]

// A Relation is the paper's context: a set of tuples. It also owns all that is cached or
// broadcast for them, which lasts until it is released.
type Relation struct {
	Shape
	Session *mr.Session
	// Names gives each axis's values their ids, in sorted order.
	Names *dictionary.Dictionary
	// Tuples holds each of the Len tuples once.
	Tuples mr.Dataset[Tuples]
	Len    int64

	releases []func()
}

// OnRelease adds a function for Release to call.
func (r *Relation) OnRelease(release func()) { r.releases = append(r.releases, release) }

// Release frees what the session holds for the relation.
func (r *Relation) Release() {
	for _, release := range r.releases {
		release()
	}
	r.releases = nil
}

// Cache caches a dataset for as long as the relation lasts.
func Cache[T any](ctx context.Context, r *Relation, records mr.Dataset[T]) (mr.Cached[T], error) {
	cached, err := records.Cache(ctx)
	r.OnRelease(cached.Release)
	return cached, err
}

// Broadcast broadcasts a dataset for as long as the relation lasts.
func Broadcast[T any](ctx context.Context, r *Relation, records mr.Dataset[T]) (mr.Shared[T], error) {
	shared, err := mr.Broadcast(ctx, records)
	r.OnRelease(func() { shared.Release(r.Session) })
	return shared, err
}

// EncodeNames sets r.Names, from data's text columns.
func (r *Relation) EncodeNames(ctx context.Context, data table.Data) error {
	names, err := dictionary.Encode(ctx, data, rowlist.FirstColumns(len(data.Text)))
	if err != nil {
		return err
	}
	r.Names = names
	r.OnRelease(names.Release)
	if names.Rows == 0 {
		return ErrEmpty
	}
	return nil
}
