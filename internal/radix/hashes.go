package radix

import (
	"math/bits"
	"slices"
)

// SortHashes orders words whose high bits are a good hash. Scratch must be as long as words.
// It returns the one of them that is sorted, and the other.
//
// It sorts by only enough of the high bits to tell most words apart, and then mends the few buckets that need it.
func SortHashes(words, scratch []uint64) (sorted, spare []uint64) {
	const spareBits = 3 // Eight buckets for each word.
	low := 64 - uint(bits.Len(uint(len(words)))+spareBits)
	words, spare = SortBits(words, scratch, low, 64)
	for i := 1; i < len(words); i++ {
		if words[i] >= words[i-1] {
			continue
		}
		start, end, bucket := i-1, i+1, words[i]>>low
		for start > 0 && words[start-1]>>low == bucket {
			start--
		}
		for end < len(words) && words[end]>>low == bucket {
			end++
		}
		slices.Sort(words[start:end])
		i = end - 1
	}
	return words, spare
}
