package tricluster

import (
	"iter"
	"slices"

	"github.com/quarry/quarry/internal/codec"
)

// chains holds the prime sets of one axis, each as a chain of the tuples that share a key.
type chains struct {
	keyTable
	earlier []uint32 // for each tuple, the one before it in its set
}

// extend adds each tuple of the list that is new to the front of its chain.
func (c *chains) extend(list *rowList) {
	c.earlier = codec.Doubled(c.earlier, list.len()-len(c.earlier))
	for words := range slices.Chunk(list.words[len(c.earlier)*list.width:], rowBatch*list.width) {
		fresh := rowList{list.width, words}
		for i, long := range c.prepare(list, fresh) {
			hash := uint32(long)
			s := &c.slots[c.find(list, fresh.at(uint32(i)), hash, c.candidate(c.home(hash), hash))]
			c.keys += 1 - nonZero(s.low())
			c.earlier = append(c.earlier, s.low()-1)
			*s = newSlot(hash, len(c.earlier)-1)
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
