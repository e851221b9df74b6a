package adjacency

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
)

var testStep = DefineStep("test.step", func(sums, vector []int64, _ int, tile *Tile) {
	for i, cell := range tile.Cells {
		sums[tile.Split.Target(cell)] += int64(tile.Weights[i]) * vector[tile.Split.Source(cell)]
	}
}, Add)

func buildFrom(t *testing.T, shape Shape, sources, targets []uint32) Matrix {
	var blocks []dictionary.Block
	for start := 0; start < len(sources); start += 5000 {
		end := min(start+5000, len(sources))
		blocks = append(blocks, dictionary.Block{Len: end - start, IDs: [][]uint32{sources[start:end], targets[start:end]}})
	}
	shape.Links = int64(len(sources))
	rows := mr.FromSlice(testkit.Session(t), blocks).Dataset
	layout, err := Plan(t.Context(), rows, shape)
	testkit.Check(t, err)
	m, err := layout.Build(t.Context(), rows)
	testkit.Check(t, err)
	return m
}

func TestAHubIsSharedOutAndSummedWhole(t *testing.T) {
	if m := checkProducts(t, 1_400_000, 0); slices.Max(m.Tiles.Sizes) > pieceLinks {
		t.Errorf("one partition has %d links", slices.Max(m.Tiles.Sizes))
	}
}

func TestWidenedStripesJoinTheirPieces(t *testing.T) {
	l := checkProducts(t, 2_300_000, 2).Layout
	if !l.widened || len(l.pieces) <= len(l.stripeOf) || len(l.stripeOf) <= l.stripes() {
		t.Errorf("%d stripes have %d partitions and %d pieces, want more of each", l.stripes(), len(l.stripeOf), len(l.pieces))
	}
}

// checkProducts compares a matrix with plain loops. All its nodes link to a hub, and some at random too.
func checkProducts(t *testing.T, nodes uint32, sumBytes int) Matrix {
	const hub = 70_001
	random := rand.New(rand.NewPCG(1, 1))
	var sources, targets []uint32
	for source := range nodes {
		sources, targets = append(sources, source), append(targets, hub)
		if source%4 == 0 {
			sources, targets = append(sources, random.Uint32N(nodes)), append(targets, random.Uint32N(nodes))
		}
	}
	vector, want, wantOut := make([]int64, nodes), make([]int64, nodes), make([]float64, nodes)
	for i := range vector {
		vector[i] = random.Int64N(1000)
	}
	for i, source := range sources {
		want[targets[i]] += vector[source]
		wantOut[source]++
	}

	m := buildFrom(t, Shape{Sources: int(nodes), Targets: int(nodes), Weighted: true, SumBytes: sumBytes}, sources, targets)
	var got []int64
	var gotOut []float64
	testkit.Check(t, testStep.Apply(t.Context(), m, vector, func(run Run[int64]) { got = append(got, run.Values...) }))
	testkit.Check(t, Each(t.Context(), m.SourceTotals(), func(run Run[float64]) { gotOut = append(gotOut, run.Values...) }))
	if !slices.Equal(got, want) || !slices.Equal(gotOut, wantOut) {
		t.Error("the product or the totals differ from those of a plain loop")
	}
	var in []float64
	testkit.Check(t, Each(t.Context(), m.TargetTotals(), func(run Run[float64]) { in = append(in, run.Values...) }))
	if len(in) != int(nodes) || in[hub] != float64(nodes) {
		t.Errorf("there are %d totals, or the hub's is not %d", len(in), nodes)
	}
	return m
}

func TestRepeatsBeyondAPartitionMerge(t *testing.T) {
	const each = pieceLinks * 2 / 3
	m := buildFrom(t, Shape{Sources: 3, Targets: 2, Reversed: true, Weighted: true},
		slices.Repeat([]uint32{2, 0}, each), slices.Repeat([]uint32{1, 1}, each))
	var got []int64
	testkit.Check(t, testStep.Apply(t.Context(), m, []int64{5, 7}, func(run Run[int64]) { got = append(got, run.Values...) }))
	if want := []int64{7 * each, 0, 7 * each}; m.Links() != 2 || !slices.Equal(got, want) {
		t.Errorf("%d links give %v, want 2 and %v", m.Links(), got, want)
	}
}
