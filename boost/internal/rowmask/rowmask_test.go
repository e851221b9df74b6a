package rowmask

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quarry/quarry/internal/kernel"
)

func TestDivideAndListAgreeWithALoopOverRows(t *testing.T) {
	kernel.EachLevel(func() {
		random := rand.New(rand.NewPCG(1, 2))
		for words := range 40 {
			var set Set
			var member [256]bool
			for range random.IntN(400) {
				b := uint8(random.Uint32())
				set.Add(b)
				member[b] = true
			}
			parent, column, density := make([]uint64, words), make([]uint8, 64*words), 1.2*random.Float64()
			want := map[bool][]uint16{}
			for i := range column {
				column[i] = uint8(random.Uint32())
				if random.Float64() < density {
					parent[i/64] |= 1 << (i % 64)
					want[member[column[i]]] = append(want[member[column[i]]], uint16(i))
				}
			}
			got := map[bool][]uint64{true: make([]uint64, words), false: make([]uint64, words)}
			Divide(got[true], got[false], parent, column, &set)
			for side, mask := range got {
				if rows := List(make([]uint16, 64*words+Slack), mask); !slices.Equal(rows, want[side]) {
					t.Fatalf("%v, in the set %v: got %v, want %v", kernel.Level(), side, rows, want[side])
				}
			}
		}
	})
}
