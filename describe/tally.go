package describe

import (
	"math"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
)

const (
	// tallyBytes is what the tallies of all columns may take together. It is fixed, and not
	// a share of the memory budget, because the result may not depend on that.
	tallyBytes = 32 << 20
	// leastShare is about what a sketch takes, so a smaller tally stays exact in any table.
	leastShare = 32 << 10
)

// A tally counts the values of a column, until they are too many and it only sketches them.
type tally struct {
	keys   intern.Table
	counts []int64
	sketch sketch
}

// room holds the buffers that the tallies of a task share.
type room struct {
	ids  []uint32
	keys []string
}

func (t *tally) sketched() bool { return len(t.sketch) > 0 }

func (t *tally) size() int {
	if t.sketched() {
		return math.MaxInt
	}
	return t.keys.Size() + 8*len(t.counts)
}

func (t *tally) add(c *cells, r *room) {
	if t.sketched() {
		t.sketch.add(c.hashes...)
		return
	}
	r.keys = r.keys[:0]
	for i := range c.hashes {
		r.keys = append(r.keys, c.key(i))
	}
	for _, id := range t.number(r) {
		t.counts[id]++
	}
}

// number returns the ids of the room's keys, and gives the new ones a count.
func (t *tally) number(r *room) []uint32 {
	r.ids = codec.Resized(r.ids, len(r.keys))
	t.keys.Add(r.ids, r.keys)
	t.counts = codec.Extended(t.counts, t.keys.Len())
	return r.ids
}

func (t *tally) merge(other *tally, r *room) {
	if t.sketched() || other.sketched() {
		t.startSketch()
		other.startSketch()
		t.sketch.merge(other.sketch)
		return
	}
	r.keys = r.keys[:0]
	for key := range other.counted {
		r.keys = append(r.keys, key)
	}
	for i, id := range t.number(r) {
		t.counts[id] += other.counts[i]
	}
}

func (t *tally) counted(yield func(key string, count int64) bool) {
	for id, count := range t.counts {
		if !yield(t.keys.Key(uint32(id)), count) {
			return
		}
	}
}

// startSketch gives up the counts, if they are still held.
func (t *tally) startSketch() {
	if t.sketched() {
		return
	}
	s := make(sketch, 1<<registerBits)
	for key := range t.counted {
		s.add(hashOf(key))
	}
	*t = tally{sketch: s}
}

// distinct returns the number of different keys, or its estimate.
func (t *tally) distinct() int64 {
	if t.sketched() {
		return t.sketch.distinct()
	}
	return int64(len(t.counts))
}

// tallies are those of all the columns.
type tallies []tally

// bound sketches the tallies that pass an equal share of what the smaller ones leave. More rows
// only lower that share, so which are sketched in the end does not depend on their order.
func (all tallies) bound() {
	for share := leastShare; ; {
		left, larger := tallyBytes, 0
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
				all[i].startSketch()
			}
		}
		return
	}
}
