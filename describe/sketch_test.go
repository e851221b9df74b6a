package describe

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func textCells(keys ...string) *cells {
	c := &cells{text: keys}
	for _, key := range keys {
		c.hashes = append(c.hashes, hashOf(key))
	}
	return c
}

func TestMergedEstimatesAgreeWithPlainCounting(t *testing.T) {
	for seed := range uint64(6) {
		random, counts := rand.New(rand.NewPCG(seed, 1)), map[string]int{}
		common := strings.Repeat("x", 6+int(seed)) // Keys of eight bytes are hashed their own way.
		var allValues counter
		var allFrequent frequent
		var r counterScratch
		for part := range 9 {
			var values counter
			var heavy frequent
			for block := range 4 {
				keys := make([]string, 5000)
				for i := range keys {
					keys[i] = strconv.Itoa(random.IntN(1 << (14 + 2*seed)))
					if random.IntN(250) == 0 {
						keys[i] = common
					}
					counts[keys[i]]++
				}
				heavy.add(textCells(keys...), 1)
				values.add(textCells(keys...), &r)
				if block == part {
					values.switchToSketch()
				}
			}
			allValues.merge(&values, &r)
			allFrequent.merge(&heavy)
		}
		if got := allValues.distinct(); math.Abs(float64(got)/float64(len(counts))-1) > 0.025 {
			t.Errorf("seed %d: estimated %d distinct values of %d", seed, got, len(counts))
		}
		if got := commonest(allFrequent.winners, strings.Compare); got != common {
			t.Errorf("seed %d: the commonest is %q, which came %d times, and not %q", seed, got, counts[got], common)
		}
	}
}
