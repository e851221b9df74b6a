package rowset

import (
	"math/rand/v2"
	"testing"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/rowlist"
)

// There are enough keys for some of them to share their 32-bit hash.
func TestAgainstAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	rows := rowlist.Of(3, nil)
	for i := range uint32(300_000) {
		key := hashing.Mix(random.Uint64N(1 << 20))
		rows.Values = append(rows.Values, uint32(key>>32), uint32(key), i)
	}
	var set Set
	set.Reset(3, 2)
	if set.Contains(rows.At(0)) {
		t.Error("an empty set has a row")
	}
	numbers := set.Add(rows)
	multimap := NewMultimap([]int{0, 1})
	multimap.Extend(&rows)

	type entry struct{ number, firstRow uint32 }
	want := map[[2]uint32]entry{}
	hashes := map[uint32]bool{}
	sums := rows.Sums(nil, set.index.key)
	for i, first := range multimap.Firsts() {
		key := [2]uint32(rows.At(uint32(i)))
		if _, seen := want[key]; !seen {
			want[key] = entry{uint32(len(want)), uint32(i)}
		}
		if got := (entry{numbers[i], first}); got != want[key] {
			t.Fatalf("row %d: got %v, want %v", i, got, want[key])
		}
		hashes[shorten(sums[i])] = true
	}
	if len(hashes) == len(want) {
		t.Error("no two keys share a hash, so collisions were not tested")
	}
}
