package describe

import (
	"math"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
)

// counterBytes is what the counters of all columns may take together. It is fixed, and not
// a share of the memory budget, because the result may not depend on that.
var counterBytes = threshold.Size{Normal: 32 << 20, Tiny: 1 << 20}

// minShare is about what a sketch takes, so a smaller counter stays exact in any table.
const minShare = 32 << 10

// A block has under fewRows if its table is very wide.
const fewRows = 128

// A counter counts the values of a column, until they are too many and it keeps only a HyperLogLog sketch.
type counter struct {
	keys   intern.Table
	counts []int64
	sketch sketch
}

// counterScratch holds the buffers that the counters of a task share.
type counterScratch struct {
	ids  []uint32
	keys []string
}

func (t *counter) sketched() bool { return len(t.sketch) > 0 }

func (t *counter) size() int {
	if t.sketched() {
		return math.MaxInt
	}
	return t.keys.Size() + 8*len(t.counts)
}

func (t *counter) add(c *cells, r *counterScratch) {
	if t.sketched() {
		t.sketch.add(c.hashes...)
		return
	}
	r.keys = r.keys[:0]
	for i := range c.hashes {
		r.keys = append(r.keys, c.key(i))
	}
	for _, id := range t.intern(r) {
		t.counts[id]++
	}
}

// intern returns the ids of the scratch's keys, and gives the new ones a count.
func (t *counter) intern(r *counterScratch) []uint32 {
	r.ids = codec.Resized(r.ids, len(r.keys))
	if len(r.keys) < fewRows {
		t.keys.StartSmall()
	}
	t.keys.Add(r.ids, r.keys)
	t.counts = codec.Extended(t.counts, t.keys.Len())
	return r.ids
}

func (t *counter) merge(other *counter, r *counterScratch) {
	if t.sketched() || other.sketched() {
		t.switchToSketch()
		other.switchToSketch()
		t.sketch.merge(other.sketch)
		return
	}
	r.keys = r.keys[:0]
	for key := range other.counted {
		r.keys = append(r.keys, key)
	}
	for i, id := range t.intern(r) {
		t.counts[id] += other.counts[i]
	}
}

func (t *counter) counted(yield func(key string, count int64) bool) {
	for id, count := range t.counts {
		if !yield(t.keys.Key(uint32(id)), count) {
			return
		}
	}
}

// countedNumbers is counted for keys that are the bytes of numbers.
func (t *counter) countedNumbers(yield func(x float64, count int64) bool) {
	t.counted(func(key string, count int64) bool { return yield(floatOfKey(key), count) })
}

// switchToSketch gives up the counts, if they are still held.
func (t *counter) switchToSketch() {
	if t.sketched() {
		return
	}
	s := make(sketch, 1<<registerBits)
	for key := range t.counted {
		s.add(hashOf(key))
	}
	*t = counter{sketch: s}
}

// distinct returns the number of different keys, or its estimate.
func (t *counter) distinct() int64 {
	if t.sketched() {
		return t.sketch.distinct()
	}
	return int64(len(t.counts))
}

// counters are those of all the columns.
type counters []counter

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
