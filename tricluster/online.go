package tricluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/table"
)

// Online is the paper's Algorithm 1. It takes tuples one at a time or in batches, in constant
// time and memory for each, and can be asked for its triclusters at any moment.
//
// A tuple's tricluster refers to its prime sets, so it grows as they do, and equal
// triclusters are merged only when they are asked for. It is for one goroutine at a time.
type Online struct {
	columns []string
	axes    []onlineAxis
	tuples  rowSet
	batch   []uint32
}

type onlineAxis struct {
	names  intern.Table
	primes chains
}

// NewOnline returns an empty Online for tuples with the given columns.
func NewOnline(columns ...string) *Online {
	o := &Online{columns: slices.Clone(columns), axes: make([]onlineAxis, len(columns))}
	o.tuples.reset(len(columns), len(columns))
	for axis := range o.axes {
		o.axes[axis].primes.key = hashOver(slices.Delete(firstNumbers(len(columns)), axis, axis+1))
	}
	return o
}

// Columns names the positions of a tuple.
func (o *Online) Columns() []string { return slices.Clone(o.columns) }

// Len returns the number of distinct tuples.
func (o *Online) Len() int { return o.tuples.len() }

// Add adds a tuple. Adding one again changes nothing.
func (o *Online) Add(tuple ...string) error {
	if slices.Contains(tuple, "") {
		return errors.New("a tuple cannot have an empty value")
	}
	if err := o.checkArity(len(tuple)); err != nil {
		return err
	}
	if o.Len() == maxTuples {
		return errTooManyTuples
	}
	o.batch = codec.Resized(o.batch[:0], len(tuple))
	for axis := range tuple {
		o.axes[axis].names.Add(o.batch[axis:], tuple[axis:axis+1])
	}
	o.tuples.add(rowList{len(tuple), o.batch})
	for axis := range o.axes {
		o.axes[axis].primes.extend(&o.tuples.rowList)
	}
	return nil
}

func (o *Online) size() int {
	bytes := 8*len(o.tuples.table.slots) + 4*cap(o.tuples.words)
	for i := range o.axes {
		a := &o.axes[i]
		bytes += a.names.Size() + 8*len(a.primes.slots) + 4*cap(a.primes.earlier)
	}
	return bytes
}

func (o *Online) checkArity(arity int) error {
	if arity != len(o.axes) || arity == 0 {
		return fmt.Errorf("a tuple has %d values, but there are %d columns", arity, len(o.axes))
	}
	return nil
}

// addMany adds each tuple that is new to one prime set on each axis, which goes on until the group is waited for.
// The axes share only the tuples so far, which nothing changes, so the next ones can be sifted meanwhile.
// It returns about how many bytes are held.
func (o *Online) addMany(ids []uint32, extending *sync.WaitGroup) int {
	o.tuples.add(rowList{len(o.axes), ids})
	extending.Wait()
	bytes, sofar := o.size(), o.tuples.rowList
	for axis := range o.axes {
		extending.Go(func() { o.axes[axis].primes.extend(&sofar) })
	}
	return bytes
}

// Sets returns the current sets of the tricluster that a tuple generates, or nil if the
// tuple has not been added. It takes time only for their members.
func (o *Online) Sets(tuple ...string) [][]string {
	if len(tuple) != len(o.axes) || len(tuple) < 2 {
		return nil
	}
	ids := make([]uint32, len(tuple))
	for axis := range ids {
		o.axes[axis].names.Find(ids[axis:], tuple[axis:axis+1])
	}
	if o.tuples.table.latest(&o.tuples.rowList, ids) == none {
		return nil
	}
	sets := make([][]string, len(tuple))
	for axis := range sets {
		a := &o.axes[axis]
		for number := range a.primes.from(a.primes.latest(&o.tuples.rowList, ids)) {
			sets[axis] = append(sets[axis], strings.Clone(a.names.Key(o.tuples.at(number)[axis])))
		}
		slices.SortFunc(sets[axis], table.CompareIDs)
	}
	return sets
}
