package describe

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestMergedSketchesAgreeWithPlainCounting(t *testing.T) {
	for seed := range uint64(6) {
		random, counts := rand.New(rand.NewPCG(seed, 1)), map[string]int{}
		common := strings.Repeat("x", 6+int(seed)) // Keys of eight bytes are hashed their own way.
		var sum tally
		var r room
		for part := range 9 {
			var leaf tally
			for block := range 4 {
				keys := make([]string, 5000)
				for i := range keys {
					if keys[i] = strconv.Itoa(random.IntN(1 << (14 + 2*seed))); random.IntN(250) == 0 {
						keys[i] = common
					}
					counts[keys[i]]++
				}
				if leaf.addText(keys, &r); block == part {
					leaf.startSketch()
				}
			}
			sum.merge(&leaf, &r)
		}
		if got := sum.distinct(); math.Abs(float64(got)/float64(len(counts))-1) > 0.025 {
			t.Errorf("seed %d: estimated %d distinct values of %d", seed, got, len(counts))
		}
		if got := sum.commonest(strings.Compare); got != common {
			t.Errorf("seed %d: the commonest is %q, which came %d times, and not %q", seed, got, counts[got], common)
		}
	}
}
