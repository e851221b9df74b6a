package radix

import "math/bits"

// SortBits orders words by their bits from low up to high, and keeps equal ones in their order.
// Scratch must be as long as words. It returns the one of them that is sorted, and the other.
//
// It takes one pass for each digit, from the lowest, and never branches on a word. That makes
// it about twice as fast as [Sort] for short keys in which many leading digits repeat.
func SortBits(words, scratch []uint64, low, high uint) (sorted, spare []uint64) {
	scratch = scratch[:len(words)]
	if len(words) < 2 || low >= high {
		return words, scratch
	}
	widest := uint(min(bits.Len(uint(len(words))), widestDigit))
	passes := (high - low + widest - 1) / widest
	digit := (high - low + passes - 1) / passes
	maskAt := func(shift uint) uint64 { return 1<<(min(shift+digit, high)-min(shift, high)) - 1 }

	var tables [2]counts
	places, next := &tables[0], &tables[1]
	places.count(words, low, maskAt(low))
	for shift := low; shift < high; shift += digit {
		mask := maskAt(shift)
		var start uint32
		for i, n := range places[:mask+1] {
			places[i], start = start, start+n
		}
		if shift+digit < high {
			clear(next[:mask+1])
			places.moveAndCount(scratch, words, shift, mask, next, shift+digit, maskAt(shift+digit))
		} else {
			places.move(scratch, words, shift, mask)
		}
		words, scratch, places, next = scratch, words, next, places
	}
	return words, scratch
}

// counts holds a number for each value of a digit. Its loops stand alone so that they keep to registers.
type counts [1 << widestDigit]uint32

func (c *counts) at(word uint64, shift uint, mask uint64) *uint32 {
	return &c[word>>(shift%64)&mask%uint64(len(c))]
}

//go:noinline
func (c *counts) count(words []uint64, shift uint, mask uint64) {
	for _, word := range words {
		*c.at(word, shift, mask)++
	}
}

//go:noinline
func (c *counts) move(to, from []uint64, shift uint, mask uint64) {
	for _, word := range from {
		place := c.at(word, shift, mask)
		to[*place] = word
		*place++
	}
}

//go:noinline
func (c *counts) moveAndCount(to, from []uint64, shift uint, mask uint64, next *counts, nextShift uint, nextMask uint64) {
	for _, word := range from {
		place := c.at(word, shift, mask)
		to[*place] = word
		*place++
		*next.at(word, nextShift, nextMask)++
	}
}
