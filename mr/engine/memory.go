package engine

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// A MemoryError says that something which cannot spill is larger than the budget.
type MemoryError struct {
	What         string
	Need, Budget float64
}

func (e *MemoryError) Error() string {
	size := func(bytes float64) string { return humanize.IBytes(uint64(min(bytes, 1<<63))) }
	need, budget := size(e.Need), size(e.Budget)
	if need == budget {
		need = "over " + need
	}
	return fmt.Sprintf("%s would take %s, and the memory budget is %s", e.What, need, budget)
}
