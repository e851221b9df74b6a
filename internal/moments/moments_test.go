package moments_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/table"
)

func TestMomentsSurviveAnOffsetInAnyGrouping(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		n, d := 2+r.IntN(300), 1+r.IntN(20)
		plain, moved := make([]float64, n*d), make([]float64, n*d)
		for i := range plain {
			plain[i] = float64(r.IntN(1000)) / 64
			moved[i] = plain[i] + 1e12
		}
		var parts [3]moments.Moments
		for block := range slices.Chunk(moved, d*(1+r.IntN(n))) {
			parts[r.IntN(3)].Add(block, moments.Options{Width: d, Covariance: true}, new(moments.Scratch))
		}
		m := &parts[0]
		m.Merge(&parts[1])
		m.Merge(&parts[2])
		var want mat.SymDense
		stat.CovarianceMatrix(&want, mat.NewDense(n, d, plain), nil)
		want.ScaleSym(float64(n-1)/float64(n), &want)
		if !mat.EqualApprox(mat.NewDense(d, d, m.Covariance()), &want, 1e-12) || !mat.EqualApprox(mat.NewDiagDense(d, floats.MulTo(make([]float64, d), m.Deviation(), m.Deviation())), want.DiagView(), 1e-12) {
			t.Fatalf("%d×%d: covariance %v, deviation %v, want %v", n, d, m.Covariance(), m.Deviation(), mat.Formatted(&want))
		}
		if mean := stat.Mean(mat.Col(nil, 0, mat.NewDense(n, d, plain)), nil); math.Abs(m.Mean()[0]-1e12-mean) > 2e-4 || m.Count != int64(n) {
			t.Fatalf("mean %v of %d rows, want 1e12 + %v of %d", m.Mean()[0], m.Count, mean, n)
		}
	}
}

func TestJoinedBlocksKeepEveryRow(t *testing.T) {
	threshold.Shrink(t)
	const n, d = 205, 5
	r := rand.New(rand.NewPCG(1, 1))
	x := mat.NewDense(n, d, nil)
	x.Apply(func(int, int, float64) float64 { return r.NormFloat64() }, x)
	var blocks []table.Block
	for numbers := range slices.Chunk(x.RawMatrix().Data, 7*d) {
		blocks = append(blocks, table.Block{Len: len(numbers) / d, Numbers: numbers})
	}
	session := testkit.Session(t)
	partition, err := mr.FromPartitions(t.Context(), session, func(yield func([]table.Block, error) bool) { yield(blocks, nil) })
	testkit.Check(t, err)
	m, err := moments.Of(t.Context(), table.Data{Blocks: partition.Dataset, Width: d}, true)
	testkit.Check(t, err)
	var want mat.SymDense
	stat.CovarianceMatrix(&want, x, nil)
	want.ScaleSym((n-1.0)/n, &want)
	if m.Count != n || !mat.EqualApprox(mat.NewDense(d, d, m.Covariance()), &want, 1e-12) {
		t.Errorf("%d rows have the covariance %v, want %v", m.Count, m.Covariance(), mat.Formatted(&want))
	}
}

func TestScalingLeavesAConstantColumnAtZero(t *testing.T) {
	session := mr.Open(local.New(local.Options{}))
	defer session.Close()
	data, err := table.FromRows(session, slices.Repeat([][]float64{{0.1, 1}, {0.1, 5}}, 30000))
	if err != nil {
		t.Fatal(err)
	}
	m, err := moments.Of(t.Context(), data, false)
	if err != nil {
		t.Fatal(err)
	}
	scaling := moments.Standardising(m.Mean(), m.Deviation())
	blocks, err := scaling.Data(data).Blocks.Collect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	scaled := blocks[0].Numbers[:4]
	if scaled[0] != 0 || !floats.EqualApprox(scaled, []float64{0, -1, 0, 1}, 1e-14) {
		t.Errorf("scaled rows are %v", scaled)
	}
	if back := scaling.Undo(scaled); !floats.EqualApprox(back, []float64{0.1, 1, 0.1, 5}, 1e-14) {
		t.Errorf("unscaled rows are %v", back)
	}
}

func TestDeviationsHoldInAnyUnit(t *testing.T) {
	values := []float64{0, 1, -1, 0, 0, 0, 7, 3, 3}
	_, want := stat.PopMeanStdDev(values, nil)
	for _, unit := range []float64{1e-300, 1e-200, 1e-160, 1e-100, 1, 1e100, 1e160, 1e300} {
		var blocks moments.Moments
		var singly moments.Spread
		for block := range slices.Chunk(floats.ScaleTo(make([]float64, len(values)), unit, values), 3) {
			blocks.Add(block, moments.Options{Width: 1}, new(moments.Scratch))
			for _, x := range block {
				singly.Add(1, x)
			}
		}
		if got := []float64{blocks.Deviation()[0] / unit, singly.Deviation() / unit}; !floats.EqualApprox(got, []float64{want, want}, 1e-14) {
			t.Errorf("in units of %v the deviations are %v, want %v", unit, got, want)
		}
	}
}
