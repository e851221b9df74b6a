package radix

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func randomWords(random *rand.Rand, n int) []uint64 {
	words := make([]uint64, n)
	for i := range words {
		words[i] = random.Uint64() >> random.IntN(64)
	}
	return words
}

func TestSortsAgreeWithAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		words, low := randomWords(random, random.IntN(1<<random.IntN(13))), random.UintN(64)
		high := low + random.UintN(65-low)
		key := func(word uint64) uint64 { return word >> low & (1<<(high-low) - 1) }
		want := slices.SortedStableFunc(slices.Values(words), func(a, b uint64) int { return cmp.Compare(key(a), key(b)) })

		items := make([]Item[uint64], len(words))
		for i, word := range words {
			items[i] = Item[uint64]{word, key(word)}
		}
		Sort(items, make([]Item[uint64], len(items)))
		if !slices.EqualFunc(items, want, func(item Item[uint64], word uint64) bool { return item.Value == word }) {
			t.Fatalf("Sort is wrong for %d keys of %d bits", len(words), high-low)
		}
		if got, _ := SortBits(words, make([]uint64, len(words)), low, high); !slices.Equal(got, want) {
			t.Fatalf("SortBits is wrong for %d words, from bit %d to %d", len(words), low, high)
		}
	}
}

func TestSortHashesSortsAnyWords(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 1))
	for range 200 {
		words := randomWords(random, random.IntN(1<<random.IntN(13))) // Many share their high bits.
		want := slices.Sorted(slices.Values(words))
		if got, _ := SortHashes(words, make([]uint64, len(words))); !slices.Equal(got, want) {
			t.Fatalf("SortHashes is wrong for %d words", len(words))
		}
	}
}

func TestCountBelowAgreesWithABinarySearch(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 1))
	for n := range 70 {
		sorted := slices.Sorted(slices.Values(randomWords(random, n)))
		wanted := append(randomWords(random, 50), sorted...)
		counts := make([]uint32, len(wanted))
		CountBelow(counts, sorted, wanted)
		for i, key := range wanted {
			if want, _ := slices.BinarySearch(sorted, key); int(counts[i]) != want {
				t.Fatalf("%d of %d keys are below %d, want %d", counts[i], n, key, want)
			}
		}
	}
}
