// Package online holds the state of the online algorithm. It fills that state from tables and from
// saved files, and hands it to a session.
package online

import (
	"fmt"
	"slices"
	"sync"

	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/rowlist"
	"github.com/quarry/quarry/tricluster/internal/rowset"
)

// A State is the tuples so far, and their prime sets.
type State struct {
	Columns []string
	Axes    []Axis
	// Tuples holds each tuple's ids once, in order of arrival.
	Tuples rowset.Set
}

// An Axis is one column of a state.
type Axis struct {
	// Names gives ids to the values, in order of arrival.
	Names intern.Table
	// Primes groups the tuples by their ids on all the other axes.
	Primes rowset.Multimap
}

// NewState returns a state without tuples.
func NewState(columns []string) *State {
	arity := len(columns)
	s := &State{Columns: slices.Clone(columns), Axes: make([]Axis, arity)}
	s.Tuples.Reset(arity, arity)
	for axis := range s.Axes {
		s.Axes[axis].Primes = rowset.NewMultimap(slices.Delete(rowlist.FirstColumns(arity), axis, axis+1))
	}
	return s
}

// CheckArity refuses tuples of the wrong length.
func (s *State) CheckArity(arity int) error {
	if arity != len(s.Axes) || arity == 0 {
		return fmt.Errorf("a tuple has %d values, but there are %d columns", arity, len(s.Axes))
	}
	return nil
}

// addBatch adds tuples of ids, and returns about how many bytes the state holds.
//
// Each axis's prime sets are extended by a goroutine of the group, which the caller must wait for
// in the end. Those read only the tuples so far, so the next batch can be added to Tuples meanwhile.
func (s *State) addBatch(ids []uint32, extending *sync.WaitGroup) (bytes int) {
	s.Tuples.Add(rowlist.Of(len(s.Axes), ids))
	extending.Wait()
	bytes = s.Tuples.Bytes()
	soFar := s.Tuples.List
	for i := range s.Axes {
		axis := &s.Axes[i]
		bytes += axis.Names.Size() + axis.Primes.Bytes()
		extending.Go(func() { axis.Primes.Extend(&soFar) })
	}
	return bytes
}
