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

// firsts returns, for each tuple, the first in its chain, which stands for its prime set.
func (c *chains) firsts() []uint32 {
	firsts := make([]uint32, len(c.earlier))
	for tuple, earlier := range c.earlier {
		if firsts[tuple] = uint32(tuple); earlier != none {
			firsts[tuple] = firsts[earlier]
		}
	}
	return firsts
}
