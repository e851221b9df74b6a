package decompose_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/quarry/quarry/decompose"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// Each format cuts a table into other blocks. The last pass does not wipe out the rounding of earlier ones.
func TestICAAgreesHoweverRowsAreCutIntoBlocks(t *testing.T) {
	const n, d = 6000, 33
	random, session := rand.New(rand.NewPCG(7, 8)), testkit.Session(t)
	sources, mixing, x := mat.NewDense(n, d, nil), mat.NewDense(d, d, nil), new(mat.Dense)
	sources.Apply(func(_, _ int, _ float64) float64 { return random.Float64() }, sources)
	mixing.Apply(func(_, _ int, _ float64) float64 { return random.NormFloat64() }, mixing)
	x.Mul(sources, mixing)
	weights := func(blockRows int) []float64 {
		var blocks []table.Block
		for numbers := range slices.Chunk(x.RawMatrix().Data, blockRows*d) {
			blocks = append(blocks, table.Block{Len: len(numbers) / d, First: int64(1 + len(blocks)*blockRows), Numbers: numbers})
		}
		found, err := decompose.ICA(t.Context(), table.Data{Blocks: mr.FromSlice(session, blocks).Dataset, Width: d}, decompose.Options{})
		testkit.Check(t, err)
		return found.Weights
	}
	if gap := floats.Distance(weights(333), weights(1024), math.Inf(1)); !(gap < 1e-9) {
		t.Errorf("the weights differ by %g", gap)
	}
}
