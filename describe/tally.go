package describe

import (
	"math"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/quarry/quarry/internal/intern"
)

const (
	// A sketched tally keeps between this many candidates for the commonest value and half as many.
	candidates = 2048
	// With 2¹⁴ registers, the estimate of distinct values has a standard error of 0.8%.
	registerBits = 14
)

// A tally counts the values of a column. It is exact until it is told to sketch. From then
// on it is a Misra–Gries summary of the frequent values, and a HyperLogLog of all of them.
type tally struct {
	keys   intern.Table
	counts []int64
	// registers is empty while the tally is exact. It need not yet know the keys that are held.
	registers []uint8
	// forgotten is the most by which any count falls short.
	forgotten int64
}

// room holds the buffers that the tallies of a task share.
type room struct {
	ids    []uint32
	keys   []string
	counts []int64
	spare  tally
}

func (t *tally) sketched() bool { return len(t.registers) > 0 }

func (t *tally) size() int { return t.keys.Size() + 8*len(t.counts) }

// add counts each key once, or as often as weights says.
func (t *tally) add(keys []string, weights []int64, r *room) {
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
	if len(other.counts) > len(t.counts) {
		*t, *other = *other, *t
	}
	r.keys = r.keys[:0]
	for id := range other.counts {
		r.keys = append(r.keys, other.keys.Key(uint32(id)))
	}
	t.add(r.keys, other.counts, r)
	t.forgotten += other.forgotten
	if !t.sketched() {
		t.registers = other.registers
		return
	}
	for i, rank := range other.registers {
		t.registers[i] = max(t.registers[i], rank)
	}
}

// sketch keeps only the most frequent keys, and lowers their counts by the highest that it drops.
func (t *tally) sketch(r *room) {
	t.register()
	r.counts = r.counts[:0]
	for _, count := range t.counts {
		if count > 1 { // Most are 1, and need no sorting.
			r.counts = append(r.counts, count)
		}
	}
	dropped := int64(1)
	if excess := len(r.counts) - candidates/2; excess > 0 {
		slices.Sort(r.counts)
		dropped = r.counts[excess-1]
	}
	r.keys, r.counts = r.keys[:0], r.counts[:0]
	for id, count := range t.counts {
		if count > dropped {
			r.keys, r.counts = append(r.keys, t.keys.Key(uint32(id))), append(r.counts, count-dropped)
		}
	}
	// The kept keys lie in the old table, which then serves as the spare unless it is large.
	old := *t
	r.spare.keys.Reset()
	*t = tally{r.spare.keys, r.spare.counts[:0], old.registers, old.forgotten + dropped}
	t.add(r.keys, r.counts, r)
	if r.spare = old; len(old.counts) > 8*candidates {
		r.spare = tally{}
	}
}

// register enters the keys that are held in the registers.
func (t *tally) register() {
	if !t.sketched() {
		t.registers = make([]uint8, 1<<registerBits)
	}
	for id := range t.counts {
		hash := xxh3.HashString(t.keys.Key(uint32(id)))
		register := &t.registers[hash>>(64-registerBits)]
		*register = max(*register, uint8(bits.LeadingZeros64(hash<<registerBits|1))+1)
	}
}

// distinct returns the number of different keys, or its estimate.
func (t *tally) distinct() int64 {
	if !t.sketched() {
		return int64(len(t.counts))
	}
	t.register()
	m := float64(len(t.registers))
	var empty, sum float64
	for _, rank := range t.registers {
		if rank == 0 {
			empty++
		} else {
			sum += math.Ldexp(1, -int(rank))
		}
	}
	// Ertl's estimator: empty registers weigh x + x² + 2x⁴ + 4x⁸ + ..., which removes the bias of small counts.
	x := empty / m
	sum += empty
	for weight := m; x > 0 && x < 1; weight *= 2 {
		x *= x
		sum += weight * x
	}
	return int64(math.Round(m * m / (2 * math.Ln2 * sum)))
}

// commonest returns the key with the highest count, and the least such. A sketch has none
// unless one key is sure to be more frequent than all those that were dropped.
func (t *tally) commonest(compare func(a, b string) int) (key string) {
	var count int64
	for id, n := range t.counts {
		if n > t.forgotten && (n > count || n == count && compare(t.keys.Key(uint32(id)), key) < 0) {
			key, count = t.keys.Key(uint32(id)), n
		}
	}
	return key
}
