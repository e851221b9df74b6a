package describe

import (
	"math"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/threshold"
)

// counterBytes is what the counters of all columns may take together. It is fixed, and not
// a share of the memory budget, because the result may not depend on that.
var counterBytes = threshold.Size{Normal: 32 << 20, Tiny: 1 << 20}

// minShare is about what a sketch takes, so a smaller counter stays exact in any table.
const minShare = 32 << 10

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
