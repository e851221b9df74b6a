package decompose_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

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

func TestICAStartsFromASampleOfALongTable(t *testing.T) {
	const n, d = 100_000, 6
	random, session := rand.New(rand.NewPCG(9, 10)), testkit.Session(t)
	sources, mixing, x := mat.NewDense(n, d, nil), mat.NewDense(d, d, nil), new(mat.Dense)
	sources.Apply(func(_, _ int, _ float64) float64 { return random.ExpFloat64() }, sources)
	mixing.Apply(func(_, _ int, _ float64) float64 { return random.NormFloat64() }, mixing)
	unmix := func() *decompose.ICAResult {
		x.Mul(sources, mixing)
		data := dataOf(t, session, x, false)
		found, err := decompose.ICA(t.Context(), data, decompose.Options{})
		testkit.Check(t, err)
		components := scores(t, &found.Projection, data)
		for j := range d {
			if !slices.ContainsFunc(components, func(component []float64) bool {
				return math.Abs(stat.Correlation(component, mat.Col(nil, j, sources), nil)) > 0.999
			}) {
				t.Errorf("source %d was not recovered", j)
			}
		}
		return found
	}
	if found := unmix(); !found.Converged || found.Iterations > 2 {
		t.Errorf("the passes over all the rows changed the directions by %v", found.Residuals)
	}
	// A source that is one spike is in some of these samples, and not in others.
	for spike := range 4 {
		sources.SetCol(0, make([]float64, n))
		sources.Set(spike, 0, 1)
		unmix()
	}
}
