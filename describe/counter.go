package describe

import (
	"math"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
)

// minKeyBytes is what a counter takes for a short key.
const minKeyBytes = 32

// A block has under fewRows if its table is very wide.
const fewRows = 128

// A counter counts the values of a column, until they are too many and it keeps only a HyperLogLog sketch.
// It has no counts yet while its backlog is open.
type counter struct {
	backlog backlog
	keys    intern.Table
	counts  []int64
	sketch  sketch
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
	return t.backlog.leastSize + t.keys.Size() + 8*len(t.counts)
}

func (t *counter) add(c *cells, r *counterScratch) {
	switch {
	case t.sketched():
		t.sketch.add(c.hashes...)
	case t.backlog.isOpen() && len(c.repeats) == 0:
		if t.backlog.add(c); t.backlog.isWasteful() {
			t.countBacklog(r)
		}
	default:
		t.countBacklog(r)
		r.keys = r.keys[:0]
		for i := range c.hashes {
			r.keys = append(r.keys, c.key(i))
		}
		t.count(r, c.repeats)
	}
}

// countBacklog counts the keys that were put off, and closes the backlog.
func (t *counter) countBacklog(r *counterScratch) {
	for _, chunk := range t.backlog.chunks {
		r.keys = appendKeys(r.keys[:0], chunk)
		t.count(r, nil)
	}
	t.backlog = backlog{}
}

// count counts the scratch's keys, once each if there are no repeats.
func (t *counter) count(r *counterScratch, repeats []int64) {
	ids := t.intern(r)
	for i, n := range repeats {
		t.counts[ids[i]] += n
	}
	for _, id := range ids[len(repeats):] {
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
	if t.backlog.isOpen() && other.backlog.isOpen() {
		if t.backlog.merge(&other.backlog); t.backlog.isWasteful() {
			t.countBacklog(r)
		}
		return
	}
	t.backlog.chunks = append(t.backlog.chunks, other.backlog.chunks...)
	t.countBacklog(r)
	r.keys = r.keys[:0]
	for key := range other.counted {
		r.keys = append(r.keys, key)
	}
	t.count(r, other.counts)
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
	s := t.backlog.sketch
	if !t.backlog.isOpen() {
		s = newSketch()
	}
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
