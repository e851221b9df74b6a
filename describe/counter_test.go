package describe

import (
	"strconv"
	"testing"

	"github.com/quarry/quarry/internal/threshold"
)

func TestExactCountersShareTheirMemory(t *testing.T) {
	threshold.Shrink(t)
	// The small columns take half of the memory, which leaves too little for the last.
	all := make(counters, 21)
	for i := range all {
		bytes := counterBytes.Get() / 40
		if i == len(all)-1 {
			bytes = counterBytes.Get() * 3 / 4
		}
		for key := 0; all[i].size() < bytes; key++ {
			all[i].intern(&counterScratch{keys: []string{strconv.Itoa(key)}})
		}
	}
	all.limitMemory()
	for i := range all {
		if want := i == len(all)-1; all[i].sketched() != want {
			t.Errorf("column %d: sketched is %v, want %v", i, !want, want)
		}
	}
}
