package describe

import (
	"math"
	"slices"
	"unsafe"

	"github.com/quarry/quarry/internal/intern"
)

// A tally of at most fewValues is no larger than a sketch, and stays exact.
const fewValues = 2048

// A tally counts the values of a column: exactly, until it is told to sketch them.
type tally struct {
	keys   intern.Table
	counts []int64
	sketch sketch
}

// room holds the buffers that the tallies of a task share.
type room struct {
	ids    []uint32
	keys   []string
	hashes []uint64
}

func (t *tally) sketched() bool { return len(t.sketch.cells) > 0 }

func (t *tally) size() int { return t.keys.Size() + 8*len(t.counts) }

func (t *tally) addText(keys []string, r *room) {
	if !t.sketched() {
		t.count(keys, nil, r)
		return
	}
	r.hashes = r.hashes[:0]
	for _, key := range keys {
		r.hashes = append(r.hashes, hashOf(key))
	}
	t.sketch.add(r.hashes, func(i int) string { return keys[i] })
}

// addNumbers takes the bytes of each number as its key.
func (t *tally) addNumbers(numbers []float64, r *room) {
	key := func(i int) string { return unsafe.String((*byte)(unsafe.Pointer(&numbers[i])), 8) }
	if !t.sketched() {
		r.keys = r.keys[:0]
		for i := range numbers {
			r.keys = append(r.keys, key(i))
		}
		t.count(r.keys, nil, r)
		return
	}
	hashes := slices.Grow(r.hashes[:0], len(numbers))[:len(numbers)]
	for i, x := range numbers {
		hashes[i] = mix(math.Float64bits(x))
	}
	r.hashes = hashes
	t.sketch.add(hashes, key)
}

// count counts each key once, or as often as weights says.
func (t *tally) count(keys []string, weights []int64, r *room) {
	r.ids = slices.Grow(r.ids[:0], len(keys))[:len(keys)]
	t.keys.Add(r.ids, keys)
	t.counts = append(t.counts, make([]int64, t.keys.Len()-len(t.counts))...)
	for i, id := range r.ids {
		if weights == nil {
			t.counts[id]++
		} else {
			t.counts[id] += weights[i]
		}
	}
}

func (t *tally) merge(other *tally, r *room) {
	if t.sketched() || other.sketched() {
		t.startSketch()
		other.startSketch()
		t.sketch.merge(&other.sketch)
		return
	}
	if len(other.counts) > len(t.counts) {
		*t, *other = *other, *t
	}
	r.keys = r.keys[:0]
	for id := range other.counts {
		r.keys = append(r.keys, other.keys.Key(uint32(id)))
	}
	t.count(r.keys, other.counts, r)
}

// startSketch gives up the exact counts, if they are still held.
func (t *tally) startSketch() {
	if t.sketched() {
		return
	}
	s := newSketch()
	for id, count := range t.counts {
		s.addCounted(t.keys.Key(uint32(id)), count)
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

// commonest returns the least of the keys with the highest count.
func (t *tally) commonest(compare func(a, b string) int) (best string) {
	var most int64
	consider := func(key string, count int64) {
		if count > most || count == most && compare(key, best) < 0 {
			best, most = key, count
		}
	}
	for id, count := range t.counts {
		consider(t.keys.Key(uint32(id)), count)
	}
	t.sketch.leaders(consider)
	return best
}
