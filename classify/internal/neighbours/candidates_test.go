package neighbours

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quarry/quarry/internal/radix"
)

func TestMergedListsKeepTheNearest(t *testing.T) {
	const k = 7
	random := rand.New(rand.NewPCG(1, 2))
	merged := candidates{radius: math.Inf(1)}
	var all []Neighbour
	for range 30 {
		part := candidates{radius: math.Inf(1)}
		for range 20 {
			n := Neighbour{Row: int64(len(all)), Distance: float64(random.IntN(200))}
			all = append(all, n)
			part.offer(n, k)
		}
		merged.merge(part, k)
		slices.SortStableFunc(all, func(a, b Neighbour) int { return cmp.Compare(a.Distance, b.Distance) })
		if got := merged.nearest(k, new([]radix.Item[int])); !slices.Equal(got, all[:k]) || len(merged.rows) > 2*maxCandidates(k) {
			t.Fatalf("got %v of %d candidates, want %v", got, len(merged.rows), all[:k])
		}
	}
}
