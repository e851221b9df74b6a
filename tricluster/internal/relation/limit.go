package relation

import (
	"fmt"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/engine"
)

// The bytes that a step takes for each row that it has to hold, with the copies on their way out.
const (
	MemberBytes       = 100
	ValuedMemberBytes = 200
	IndexEntryBytes   = 200
	GeneratorBytes    = 300
)

// MinTaskBytes is what a task may use, however small the budget.
const MinTaskBytes = 64 << 20

// A Limit counts the rows of a partition that is held whole. Partitions are sized to fit,
// so only a key with very many rows, which cannot be split, takes one past the budget.
type Limit struct {
	what          string
	rowBytes      int64
	budget        int64
	rows, maxRows int64
}

// NewLimit returns a limit on rows of some size. What describes them, with a %d for their number.
func (s *Shape) NewLimit(what string, rowBytes int64) Limit {
	maxRows := 2*int64(s.PartitionTuples) + max(s.budget, MinTaskBytes)/rowBytes
	return Limit{what: what, rowBytes: rowBytes, budget: s.budget, maxRows: maxRows}
}

// Admit counts more rows, and reports whether they may be held. Counting goes on past the limit,
// so that the error can say how much memory would do.
func (l *Limit) Admit(rows int) bool {
	l.rows += int64(rows)
	return l.rows <= l.maxRows
}

// Err refuses a partition whose rows were not all admitted.
func (l *Limit) Err() error {
	if l.rows <= l.maxRows {
		return nil
	}
	return &mr.MemoryError{What: fmt.Sprintf(l.what, l.rows), Need: float64(l.rows) * float64(l.rowBytes), Budget: float64(l.budget)}
}

// ReserveLargestSet keeps the engine from filling the memory that the largest possible set would
// take, with or without the density index.
func (r *Relation) ReserveLargestSet(indexed bool) (release func()) {
	rowBytes := int64(MemberBytes)
	if indexed || r.Valued {
		rowBytes = max(IndexEntryBytes, ValuedMemberBytes)
	}
	beyondTask := int64(slices.Max(r.Sizes))*rowBytes - MinTaskBytes
	return engine.Reserve(r.Session.Engine(), min(max(beyondTask, 0), r.budget)/2) // Reserve adds as much again for garbage.
}
