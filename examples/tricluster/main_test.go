package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

func TestCountAgreesWithTheDefinition(t *testing.T) {
	const side = 6
	random, columns := rand.New(rand.NewPCG(1, 1)), make([][]string, 3)
	var triples [][3]int
	for range 400 { // Many are repeated.
		drawn := [3]int{random.IntN(side), random.IntN(side), random.IntN(side)}
		triples = append(triples, drawn)
		for axis, member := range drawn {
			columns[axis] = append(columns[axis], fmt.Sprint(member))
		}
	}
	want := map[[3][side]bool]bool{}
	for _, generator := range triples {
		var sets [3][side]bool
		for axis := range sets {
			for member := range side {
				neighbour := generator
				neighbour[axis] = member
				sets[axis][member] = slices.Contains(triples, neighbour)
			}
		}
		want[sets] = true
	}
	blocks := mr.FromSlice(testkit.Session(t), []table.Block{{Len: len(triples), Text: columns}})
	got, err := countTriclusters.Apply(blocks.Dataset, mr.None{}).One(t.Context())
	testkit.Check(t, err)
	if got != len(want) {
		t.Errorf("got %d triclusters, want %d", got, len(want))
	}
}
