package describe

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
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

func TestBacklogsChangeNoCountAndNoEstimate(t *testing.T) {
	threshold.Shrink(t)
	const width, tasks, blocks, rows = 6, 3, 60, 500
	random := rand.New(rand.NewPCG(1, 1))
	exact, sketched := 0, 0
	for range 12 {
		var values, padding [width]int
		for column := range width {
			values[column], padding[column] = 1<<random.IntN(20), random.IntN(2)*random.IntN(keptBytes-6)
		}
		var deferred, direct [tasks]counters
		for task := range tasks {
			deferred[task], direct[task] = newCounters(width), make(counters, width)
		}
		var r counterScratch
		for range blocks {
			task := random.IntN(tasks)
			for column := range width {
				var c cells
				for range rows {
					key := strings.Repeat("x", padding[column]) + strconv.Itoa(random.IntN(values[column]))
					c.text, c.hashes = append(c.text, key), append(c.hashes, hashOf(key))
				}
				deferred[task][column].add(&c, &r)
				direct[task][column].add(&c, &r)
			}
			deferred[task].limitMemory()
			direct[task].limitMemory()
		}
		got, want := deferred[0], direct[0]
		for task := 1; task < tasks; task++ {
			got.merge(deferred[task])
			want.merge(direct[task])
		}
		got.finish()
		for i := range width {
			if got[i].sketched() != want[i].sketched() || got[i].distinct() != want[i].distinct() ||
				!maps.Equal(maps.Collect(got[i].counted), maps.Collect(want[i].counted)) {
				t.Fatalf("a column of %d values has %d distinct, want %d", values[i], got[i].distinct(), want[i].distinct())
			}
			if got[i].sketched() {
				sketched++
			} else {
				exact++
			}
		}
	}
	if exact == 0 || sketched == 0 {
		t.Errorf("%d columns were exact and %d sketched, want both kinds", exact, sketched)
	}
}
