package cluster

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/cluster/internal/geometry"
	"github.com/quarry/quarry/cluster/internal/sampling"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/metric"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// plainCanopies is the sequential algorithm, on rows that have weights.
func plainCanopies(o CanopyOptions, rows [][]float64, weights []float64) (centres [][]float64, counts []float64) {
	var seeds [][]float64
	for i, row := range rows {
		if !slices.ContainsFunc(seeds, func(seed []float64) bool { return o.Distance.Between(row, seed) < o.T2 }) {
			seeds = append(seeds, row)
			centres = append(centres, make([]float64, len(row)))
			counts = append(counts, 0)
		}
		for c, seed := range seeds {
			if o.Distance.Between(row, seed) < o.T1 {
				floats.AddScaled(centres[c], weights[i], row)
				counts[c] += weights[i]
			}
		}
	}
	for c := range centres {
		floats.Scale(1/counts[c], centres[c])
	}
	return centres, counts
}

var canopyCases = []CanopyOptions{{T1: 4, T2: 3, Distance: metric.Euclidean}, {T1: 8, T2: 6, Distance: metric.Manhattan}, {T1: 0.2, T2: 0.1, Distance: metric.Cosine}}

func TestAMapperIsTheSequentialAlgorithm(t *testing.T) {
	rows := blobs(seeded(), 1001, 5, 6, 3)
	for _, o := range canopyCases {
		want, counts := plainCanopies(o, rows, slices.Repeat([]float64{1}, len(rows)))
		rule := canopyRule{Shape: geometry.Shape{Width: 5}, t1: o.T1, t2: o.T2, distance: o.Distance, unit: 1}
		got := rule.apply(sampling.Sample{Points: geometry.FromDense(slices.Concat(rows...), 5)})
		if !slices.Equal(got.Weights, counts) || !floats.EqualApprox(got.Dense, slices.Concat(want...), 1e-12) {
			t.Errorf("%s: counts %v, want %v", o.Distance, got.Weights, counts)
		}
	}
}

func TestTheReducerKeepsTheCounts(t *testing.T) {
	rows := blobs(seeded(), 900, 5, 6, 3)
	for _, o := range canopyCases {
		var local [][]float64
		var weights []float64
		for some := range slices.Chunk(rows, 200) {
			centres, counts := plainCanopies(o, some, slices.Repeat([]float64{1}, len(some)))
			local, weights = append(local, centres...), append(weights, counts...)
		}
		want, _ := plainCanopies(o, local, weights)
		labels, sizes, _ := plainLabels(o.Distance, rows, want)
		data := partitioned(t, testkit.Session(t), rows, 200, false)
		got, err := Canopy(t.Context(), data, o)
		testkit.Check(t, err)
		if !sameRows(got.Centres(), want, 1e-12) || !slices.Equal(got.Sizes, sizes) || !slices.Equal(predicted(t, got.Predict, data), labels) {
			t.Errorf("%s: sizes %v, want %v", o.Distance, got.Sizes, sizes)
		}
	}
}

func TestEstimatedThresholdsFindSeparateBlobs(t *testing.T) {
	for _, shape := range [][2]int{{3, 3}, {8, 12}, {40, 5}} {
		d, k := shape[0], shape[1]
		data := dense(t, shifted(blobs(seeded(), 3000, d, k, 12), 1e9))
		got := kmeans(t, data, KMeansOptions{Init: InitCanopy})
		if !slices.Equal(got.Sizes, slices.Repeat([]int64{int64(3000 / k)}, k)) {
			t.Errorf("d=%d, k=%d: sizes %v with T2 = %v", d, k, got.Sizes, got.Canopies.T2)
		}
	}
}

func TestThresholdsThatGroupTooFewRowsAreRefused(t *testing.T) {
	rows := blobs(seeded(), 30000, 2, 1, 0)
	for i := range len(rows) / 2 {
		rows[2*i] = rows[0]
	}
	for want, rows := range map[string][][]float64{"nearly every row": blobs(seeded(), 500, 2, 1, 0), "over 10000 canopies": rows} {
		if _, err := Canopy(t.Context(), dense(t, rows), CanopyOptions{T2: 1e-6}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}

func TestSparseCanopiesAreTheDenseOnes(t *testing.T) {
	rows := sparseRows(200, 300, 4, 0)
	for _, distance := range []metric.Distance{metric.Euclidean, metric.Manhattan, metric.Cosine} {
		session, o := testkit.Session(t), CanopyOptions{Distance: distance}
		want, err := Canopy(t.Context(), partitioned(t, session, rows, 70, false), o)
		testkit.Check(t, err)
		data := partitioned(t, session, rows, 70, true)
		got, err := Canopy(t.Context(), data, o)
		testkit.Check(t, err)
		labels, _, _ := plainLabels(distance, rows, want.Centres())
		if got.T2 != want.T2 || !slices.Equal(got.Sizes, want.Sizes) || !slices.Equal(predicted(t, got.Predict, data), labels) ||
			!floats.EqualApprox(got.SparseCentres().Dense().RawMatrix().Data, slices.Concat(want.Centres()...), 1e-12) {
			t.Errorf("%s: sizes %v with T2 = %v, want %v with %v", distance, got.Sizes, got.T2, want.Sizes, want.T2)
		}
	}
}

// Distances between such rows differ so little that every canopy overlaps most others.
func TestSparseGroupsAreFoundDespiteTheirOverlap(t *testing.T) {
	const groups, own, each, shared = 6, 60, 20, 2000
	random := rand.New(rand.NewPCG(1, 2))
	rows := make([][]float64, 1200)
	for i := range rows {
		rows[i] = make([]float64, shared)
		for _, j := range random.Perm(own)[:each] {
			rows[i][i%groups*own+j] = 0.5 + random.Float64()
		}
		for range 5 {
			rows[i][groups*own+random.IntN(shared-groups*own)] = 0.5 + random.Float64()
		}
	}
	got, err := Canopy(t.Context(), partitioned(t, testkit.Session(t), rows, len(rows), true), CanopyOptions{Distance: metric.Manhattan})
	testkit.Check(t, err)
	if !slices.Equal(got.Sizes, slices.Repeat([]int64{200}, groups)) {
		t.Errorf("sizes %v with T2 = %v", got.Sizes, got.T2)
	}
}

// Each row is a corner of its own, so the sample's one distance groups no two.
func TestAnEstimatedThresholdIsNeverRefused(t *testing.T) {
	const n = MaxCanopies + 100
	b := table.Block{Len: n}
	for i := range uint32(n) {
		b.Sparse.Ends = append(b.Sparse.Ends, i+1)
		b.Sparse.Columns = append(b.Sparse.Columns, 10*i)
		b.Sparse.Values = append(b.Sparse.Values, 1)
	}
	data := table.Data{Blocks: mr.FromSlice(testkit.Session(t), []table.Block{b}).Dataset, Width: 10 * n, Sparse: true}
	got, err := Canopy(t.Context(), data, CanopyOptions{})
	testkit.Check(t, err)
	if !slices.Equal(got.Sizes, []int64{n}) {
		t.Errorf("sizes %v with T2 = %v", got.Sizes, got.T2)
	}
}

func TestARowOfZerosIsAtOneByTheCosine(t *testing.T) {
	rows := [][]float64{{1, 0}, {0, 0}, {0, 0}, {-1, 0}}
	if got := geometry.Pairwise(metric.Cosine, geometry.FromDense(slices.Concat(rows...), 2))(1); !slices.Equal(got, []float64{1, 1, 1, 1}) {
		t.Errorf("the distances are %v", got)
	}
	for t1, want := range map[float64][][]float64{0.9: {{1, 0}, {-1, 0}}, 1.1: {{1.0 / 3, 0}, {-1, 0}}} {
		got, err := Canopy(t.Context(), partitioned(t, testkit.Session(t), rows, 4, false), CanopyOptions{T1: t1, T2: 0.7, Distance: metric.Cosine})
		testkit.Check(t, err)
		if !sameRows(got.Centres(), want, 1e-15) || !slices.Equal(got.Sizes, []int64{3, 1}) {
			t.Errorf("T1 = %v: centres %v of sizes %v", t1, got.Centres(), got.Sizes)
		}
	}
}
