package describe

import (
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
)

// counterBytes is what the counters of all columns may take together. It is fixed, and not
// a share of the memory budget, because the result may not depend on that.
var counterBytes = threshold.Size{Normal: 32 << 20, Tiny: 1 << 20}

// minShare is about what a sketch takes, so a smaller counter stays exact in any table.
const minShare = 32 << 10

// counters are those of all the columns.
type counters []counter

// newCounters opens backlogs, unless the table is so wide that they would pass their shares before an estimate.
func newCounters(width int) counters {
	all := make(counters, width)
	if 2*width*estimateEvery.Get() <= counterBytes.Get() {
		for i := range all {
			all[i].backlog.sketch = newSketch()
		}
	}
	return all
}

func (all counters) merge(other counters) {
	var r counterScratch
	for i := range all {
		all[i].merge(&other[i], &r)
	}
	all.limitMemory()
}

// finish counts what was put off, once all the rows are in.
func (all counters) finish() {
	var r counterScratch
	for i := range all {
		if all[i].backlog.isOpen() {
			all[i].countBacklog(&r)
			all.limitMemory()
		}
	}
}

// fit refuses the counters of a table so wide that their least shares pass the budget.
func (all counters) fit(memory int64) error {
	const copies = 16 // in all the tasks, as they grow, and on their way to being merged
	if len(all) <= counterBytes.Normal/minShare {
		return nil
	}
	size := 0
	for i := range all {
		if all[i].sketched() {
			size += len(all[i].sketch)
		} else {
			size += all[i].size()
		}
	}
	if need := copies * float64(size); need > float64(memory) {
		return &mr.MemoryError{What: "the tallies of the columns so far", Need: need, Budget: float64(memory)}
	}
	return nil
}

// limitMemory sketches the counters that pass an equal share of what the smaller ones leave. More rows
// only lower that share, so which are sketched in the end does not depend on their order.
func (all counters) limitMemory() {
	for share := minShare; ; {
		left, larger := counterBytes.Get(), 0
		for i := range all {
			if size := all[i].size(); size > share {
				larger++
			} else {
				left -= size
			}
		}
		if larger == 0 {
			return
		}
		if left/larger > share {
			share = left / larger
			continue
		}
		for i := range all {
			if all[i].size() > share {
				all[i].switchToSketch()
			}
		}
		return
	}
}
