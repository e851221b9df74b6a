package tricluster

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/table"
)

// The other tests are in internal/oracle, where exact diversity is checked against brute force.
func TestSampledDiversityIsWithinItsError(t *testing.T) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(5, 0))
	var given table.Slices
	for range 300 {
		given.Text = append(given.Text, []string{fmt.Sprint(random.IntN(6)), fmt.Sprint(random.IntN(9)), fmt.Sprint(random.IntN(30))})
	}
	data, err := table.FromSlices(testkit.Session(t), given)
	testkit.Check(t, err)
	found, err := Find(ctx, data, Options{})
	testkit.Check(t, err)
	exact, err := found.Diversity(ctx, 1)
	testkit.Check(t, err)
	got, err := found.diversityWithin(ctx, 1, 0)
	testkit.Check(t, err)
	if exact.SampledPairs > 0 || exact.Value == 0 || exact.Value == 1 || got.SampledPairs == 0 || got.Error > 0.001 || math.Abs(got.Value-exact.Value) > got.Error {
		t.Fatalf("got %+v, want %+v", got, exact)
	}
}
