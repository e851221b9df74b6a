// Package radix sorts by unsigned 64-bit keys.
package radix

import (
	"iter"
	"math/bits"
)

const (
	widestDigit = 11
	fewItems    = 32
)

// An Item is a key with whatever travels with it. V should be small and free of pointers.
type Item[V any] struct {
	Value V
	Key   uint64
}

// Sort orders items by key and keeps equal keys in their order. Scratch must be as long as items.
//
// It splits on the highest bits in which the keys of a bucket differ, so hashes
// take two rounds and packed fields cost nothing for the bits they leave unused.
func Sort[V any](items, scratch []Item[V]) {
	if len(items) <= fewItems {
		insertionSort(items)
		return
	}
	least, most := items[0].Key, items[0].Key
	for i := range items {
		least, most = min(least, items[i].Key), max(most, items[i].Key)
	}
	if least == most {
		return
	}
	digit := min(bits.Len(uint(len(items))), widestDigit)
	shift := uint(max(bits.Len64(most-least)-digit, 0)) & 63

	var counts [1 << widestDigit]uint32
	ends := counts[:(most-least)>>shift+1]
	for i := range items {
		ends[(items[i].Key-least)>>shift]++
	}
	var start, largest uint32
	for i, n := range ends {
		ends[i], start, largest = start, start+n, max(largest, n)
	}
	scratch = scratch[:len(items)]
	for _, item := range items {
		end := &ends[(item.Key-least)>>shift]
		scratch[*end] = item
		*end++
	}
	copy(items, scratch)
	if shift == 0 {
		return
	}
	// One insertion sort finishes each run of small buckets.
	var unsorted uint32
	start = 0
	if largest > fewItems {
		for _, end := range ends {
			if end-start > fewItems {
				insertionSort(items[unsorted:start])
				Sort(items[start:end], scratch)
				unsorted = end
			}
			start = end
		}
	}
	insertionSort(items[unsorted:])
}

func insertionSort[V any](items []Item[V]) {
	for i := 1; i < len(items); i++ {
		item, j := items[i], i
		for ; j > 0 && items[j-1].Key > item.Key; j-- {
			items[j] = items[j-1]
		}
		items[j] = item
	}
}

// Ties yields each run of two or more sorted items that have one key. The caller may change it.
func Ties[V any](items []Item[V]) iter.Seq[[]Item[V]] {
	return func(yield func([]Item[V]) bool) {
		for start, end := 0, 0; start < len(items); start = end {
			for end = start + 1; end < len(items) && items[end].Key == items[start].Key; {
				end++
			}
			if end-start > 1 && !yield(items[start:end]) {
				return
			}
		}
	}
}

// CountBelow sets, for each wanted key, how many of the sorted ones are less. It takes each step of
// all the binary searches together, without a branch, which is several times as fast for random keys.
func CountBelow(counts []uint32, sorted, wanted []uint64) {
	counts = counts[:len(wanted)]
	clear(counts)
	for n := len(sorted); n > 0; n /= 2 {
		step := uint32(n - n/2)
		middles := sorted[step-1:]
		for i, key := range wanted {
			_, below := bits.Sub64(middles[counts[i]], key, 0)
			counts[i] += step & -uint32(below)
		}
	}
}
