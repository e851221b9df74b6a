package tricluster

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/codec"
)

// none ends a chain of tuples.
const none = 1<<32 - 1

// A tupleList is tuples end to end, in order of arrival.
type tupleList struct {
	arity int
	ids   []uint32
}

func (l *tupleList) len() int { return len(l.ids) / max(l.arity, 1) }

func (l *tupleList) at(number uint32) []uint32 { return l.ids[int(number)*l.arity:][:l.arity] }

// A keyTable finds the latest tuple of a list that has a key: all its ids but that of the free axis.
// It holds no keys, since the list does.
type keyTable struct {
	free int
	// A slot holds a key's hash in its high half and 1 more than a tuple's number in its low half, or is 0.
	slots  []slot
	keys   int
	hashes []uint32
	seen   []slot
	warmed uint32
}

func (t *keyTable) hash(tuple []uint32) uint32 {
	var hash uint64
	for axis, id := range tuple {
		if axis != t.free {
			hash = mix(hash, id)
		}
	}
	return uint32(mix(hash, 0) >> 32)
}

func (t *keyTable) home(hash uint32) int { return int(uint64(hash) * uint64(len(t.slots)) >> 32) }

func (t *keyTable) sameKey(a, b []uint32) bool {
	for axis, id := range a {
		if id != b[axis] && axis != t.free {
			return false
		}
	}
	return true
}

// prepare makes room for some tuples and returns their hashes. It loads ahead their slots, and
// the tuples that those lead to, so that the waits overlap.
func (t *keyTable) prepare(list *tupleList, tuples tupleList) []uint32 {
	if need := 3 * (t.keys + tuples.len()) / 2; need >= len(t.slots) {
		t.grow(1 << bits.Len(uint(need)))
	}
	t.hashes = codec.Resized(t.hashes, tuples.len())
	for i := range t.hashes {
		t.hashes[i] = t.hash(tuples.at(uint32(i)))
	}
	t.seen = codec.Resized(t.seen, len(t.hashes))
	for i, hash := range t.hashes {
		t.seen[i] = t.slots[t.home(hash)]
	}
	var warmed uint32
	for i, s := range t.seen {
		matches := uint32(nonZero(s.high()^t.hashes[i]) - 1)
		warmed += warm(list.ids, (s.low()-1)&matches*uint32(list.arity))
	}
	t.warmed = warmed
	return t.hashes
}

func (t *keyTable) grow(size int) {
	old := t.slots
	t.slots = make([]slot, size)
	clear(t.slots) // Reading a new page before writing it would fault twice.
	for _, s := range old {
		if s != 0 {
			at := t.home(s.high())
			for t.slots[at] != 0 {
				at = (at + 1) & (size - 1)
			}
			t.slots[at] = s
		}
	}
}

// find returns the slot of a tuple's key, which is empty if the key is new.
func (t *keyTable) find(list *tupleList, tuple []uint32, hash uint32) *slot {
	for at := t.home(hash); ; at = (at + 1) & (len(t.slots) - 1) {
		if s := &t.slots[at]; *s == 0 || s.high() == hash && t.sameKey(tuple, list.at(s.low()-1)) {
			return s
		}
	}
}

// latest returns the last tuple with the key of the given one, or none.
func (t *keyTable) latest(list *tupleList, tuple []uint32) uint32 {
	if t.keys == 0 {
		return none
	}
	return t.find(list, tuple, t.hash(tuple)).low() - 1
}

// put makes a tuple the latest in a slot, and returns the one that was, or none.
func (t *keyTable) put(s *slot, hash uint32, number int) (earlier uint32) {
	if earlier = s.low() - 1; earlier == none {
		t.keys++
	}
	*s = slot(hash)<<32 | slot(number+1)
	return earlier
}

// chains holds the prime sets of one axis, each as a chain of the tuples that share a key.
type chains struct {
	keyTable
	earlier []uint32 // for each tuple, the one before it in its set
}

// extend adds each tuple of the list that is new to the front of its chain.
func (c *chains) extend(list *tupleList) {
	c.earlier = codec.Doubled(c.earlier, list.len()-len(c.earlier))
	for ids := range slices.Chunk(list.ids[len(c.earlier)*list.arity:], addBatch*list.arity) {
		fresh := tupleList{list.arity, ids}
		for i, hash := range c.prepare(list, fresh) {
			c.earlier = append(c.earlier, c.put(c.find(list, fresh.at(uint32(i)), hash), hash, len(c.earlier)))
		}
	}
}

// from yields a tuple and those before it in its chain.
func (c *chains) from(tuple uint32) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for tuple != none && yield(tuple) {
			tuple = c.earlier[tuple]
		}
	}
}

// layOut returns, in words, a row for each chain of several tuples: its length, the tuples, and as much room
// again. It sets each tuple's place there, or 0, and its chain's length. Two sweeps over the tuples do
// it, where following each chain would wait for the memory at every link.
func (c *chains) layOut(words, lengths, places []uint32) []uint32 {
	for tuple, earlier := range c.earlier {
		if lengths[tuple], places[tuple] = 1, 0; earlier != none {
			lengths[tuple] += lengths[earlier]
		}
	}
	words = slices.Grow(words[:0], 2*len(c.earlier)+len(c.earlier)/2)
	for tuple, earlier := range slices.Backward(c.earlier) {
		length, place := lengths[tuple], places[tuple]
		if place == 0 { // The tuple is the front of its chain.
			if length == 1 {
				continue
			}
			place = uint32(len(words)) + length
			words = append(words, length)[:place+1+length]
		}
		if words[place], places[tuple] = uint32(tuple), place; earlier != none {
			lengths[earlier], places[earlier] = length, place-1
		}
	}
	return words
}
