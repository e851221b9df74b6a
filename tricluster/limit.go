package tricluster

import (
	"fmt"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/engine"
)

// What a step takes for each row that it has to hold, with the copies on their way out.
const (
	memberBytes    = 100
	childBytes     = 200 // also a member with a value
	generatorBytes = 300
)

// leastBudget is what a task has, however small the budget.
const leastBudget = 64 << 20

// A limit counts the rows of a partition that is held whole. Partitions are sized to fit,
// so only a key with very many rows, which cannot be split, takes one past the budget.
type limit struct {
	what     string // with a place for the number of rows
	rowBytes int
	budget   int64
	room     int64
	rows     int64
}

func (s *shape) limit(what string, rowBytes int) limit {
	return limit{what: what, rowBytes: rowBytes, budget: s.budget, room: 2*int64(s.partRows) + max(s.budget, leastBudget)/int64(rowBytes)}
}

// admits counts more rows, and reports whether they may be held.
func (l *limit) admits(rows int) bool {
	l.rows += int64(rows)
	return l.rows <= l.room
}

// check refuses a partition whose rows were not all admitted.
func (l *limit) check() error {
	if l.rows <= l.room {
		return nil
	}
	return &mr.MemoryError{What: fmt.Sprintf(l.what, l.rows), Need: float64(l.rows) * float64(l.rowBytes), Budget: float64(l.budget)}
}

// setAside keeps the engine from filling the room that the largest possible set would take.
func (r *Result) setAside() (giveBack func()) {
	rowBytes := int64(childBytes)
	if r.options.SkipDensity && !r.shape.valued {
		rowBytes = memberBytes
	}
	beyondTask := int64(slices.Max(r.Sizes))*rowBytes - leastBudget
	return engine.Reserve(r.session.Engine(), min(max(beyondTask, 0), r.shape.budget)/2) // Reserve adds as much again for garbage.
}
