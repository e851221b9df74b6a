package cluster

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/metric"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/table"
)

func plainLloyd(rows, centres [][]float64, passes int) [][]float64 {
	for range passes {
		labels, sizes, _ := plainLabels(metric.Euclidean, rows, centres)
		centres = make([][]float64, len(centres))
		for c := range centres {
			centres[c] = make([]float64, len(rows[0]))
		}
		for i, c := range labels {
			floats.AddScaled(centres[c], 1/float64(sizes[c]), rows[i])
		}
	}
	return centres
}

func kmeans(t *testing.T, data table.Data, o KMeansOptions) *KMeansResult {
	t.Helper()
	result, err := KMeans(t.Context(), data, o)
	testkit.Check(t, err)
	return result
}

func TestPassesEqualPlainLloydAtEveryLevel(t *testing.T) {
	for _, shape := range [][2]int{{1, 2}, {2, 16}, {3, 100}, {7, 5}, {33, 30}, {130, 17}} {
		d, k := shape[0], shape[1]
		rows := blobs(seeded(), 777, d, k, 1)
		want := plainLloyd(rows, rows[:k], 4)
		labels, sizes, sse := plainLabels(metric.Euclidean, rows, want)
		kernel.EachLevel(func() {
			data := dense(t, rows)
			got := kmeans(t, data, KMeansOptions{Centres: rows[:k], Iterations: 4, Tolerance: -1})
			if !near(got.SSE, sse, 1e-12) || !slices.Equal(got.Sizes, sizes) || !sameRows(got.Centres(), want, 1e-12) {
				t.Errorf("%v, d=%d: SSE %v and sizes %v, want %v and %v", kernel.Level(), d, got.SSE, got.Sizes, sse, sizes)
			}
			if !slices.Equal(predicted(t, got.Predict, data), labels) {
				t.Errorf("%v, d=%d: the predictions differ", kernel.Level(), d)
			}
			if len(got.PassCentres) != got.Iterations || !sameRows(got.PassCentres[1], plainLloyd(rows, rows[:k], 1), 1e-12) {
				t.Errorf("%v, d=%d: the centres of the passes differ", kernel.Level(), d)
			}
		})
	}
}

// sparseRows returns rows of which most cells are zero. The first column has an offset.
func sparseRows(n, d, k int, offset float64) [][]float64 {
	r := seeded()
	rows := make([][]float64, n)
	for i := range rows {
		rows[i] = make([]float64, d)
		for range 12 {
			rows[i][(i%k*40+r.IntN(60))*(1+d/300)%d] += 1 + r.Float64()
		}
		rows[i][0] = offset + float64(r.IntN(8))/8
	}
	return rows
}

func TestSparseRowsGiveWhatDenseOnesDo(t *testing.T) {
	for _, c := range []struct {
		d      int
		offset float64
		scale  bool
	}{{40, 0, true}, {300, 0, false}, {300, 1e9, false}, {300, 1e9, true}, {6000, 0, false}} {
		rows := sparseRows(150, c.d, 4, c.offset)
		far := slices.Repeat([]float64{1e3}, c.d) // Its cluster is empty.
		for _, o := range []KMeansOptions{{Centres: append(rows[:4:4], far), Scale: c.scale}, {K: 4, Restarts: 2, Scale: c.scale}} {
			data := partitioned(t, testkit.Session(t), rows, 40, true)
			got, want := kmeans(t, data, o), kmeans(t, dense(t, rows), o)
			if !near(got.SSE, want.SSE, 1e-7) || !slices.Equal(got.Sizes, want.Sizes) || (got.SparseCentres() != nil) != (c.d > DenseWidth) {
				t.Fatalf("%+v: SSE %v and sizes %v, want %v and %v", c, got.SSE, got.Sizes, want.SSE, want.Sizes)
			}
			if centres := got.SparseCentres(); centres != nil && !floats.EqualApprox(centres.Dense().RawMatrix().Data, slices.Concat(want.Centres()...), 1e-7) {
				t.Errorf("%+v: the centres differ", c)
			}
			if !slices.Equal(predicted(t, got.Predict, data), predicted(t, want.Predict, dense(t, rows))) {
				t.Errorf("%+v: the predictions differ", c)
			}
		}
	}
}

func TestAnOffsetChangesNothing(t *testing.T) {
	rows := shifted(shifted(blobs(seeded(), 2000, 20, 20, 1), 1e9), -1e9)
	plain, moved := kmeans(t, dense(t, rows), KMeansOptions{K: 20, Restarts: 2}), kmeans(t, dense(t, shifted(rows, 1e9)), KMeansOptions{K: 20, Restarts: 2})
	if !near(moved.SSE, plain.SSE, 1e-12) || !slices.Equal(moved.Sizes, plain.Sizes) {
		t.Errorf("SSE %v and sizes %v, want %v and %v", moved.SSE, moved.Sizes, plain.SSE, plain.Sizes)
	}
}

func TestSumsAreNotNarrow(t *testing.T) {
	const n = 1<<24 + 2
	blocks := alternating.Apply(testkit.Session(t), n)
	if got := kmeans(t, table.Data{Blocks: blocks, Width: 1}, KMeansOptions{Centres: [][]float64{{1}}}); got.SSE != n || got.Sizes[0] != n {
		t.Errorf("SSE %v of %d rows, want %d", got.SSE, got.Sizes[0], n)
	}
}

var alternating = mr.DefineSource("test.alternating", func(n int) mr.Flow[table.Block] {
	return mr.Generate(1, func(_ *mr.Task, out *mr.Out[table.Block]) error {
		values := slices.Repeat([]float64{-1, 1}, 1<<12)
		for left := n; left > 0; left -= len(values) {
			out.Emit(table.Block{Len: min(left, len(values)), Numbers: values[:min(left, len(values))]})
		}
		return nil
	})
})

func TestASmallFarClusterIsFoundInALargeTable(t *testing.T) {
	rows := blobs(seeded(), 200000, 2, 3, 10)
	rows[150000], rows[150001] = []float64{5000, 0}, []float64{5001, 0}
	data := dense(t, rows)
	for seed := range uint64(4) {
		if got := kmeans(t, data, KMeansOptions{K: 4, Seed: 1 + seed, Restarts: 2}); slices.Min(got.Sizes) != 2 || got.Sampled >= len(rows) {
			t.Errorf("seed %d: sizes %v from a sample of %d", 1+seed, got.Sizes, got.Sampled)
		}
	}
}

func TestTooFewDistinctRowsAreCounted(t *testing.T) {
	for _, d := range []int{1, 300} {
		rows := slices.Repeat([][]float64{slices.Repeat([]float64{0.1}, d)}, 20000/d)
		rows[7] = slices.Repeat([]float64{0.7}, d)
		for _, init := range []Init{InitPlusPlus, InitRandom} {
			data := partitioned(t, testkit.Session(t), rows, 1+len(rows)/3, true)
			if _, err := KMeans(t.Context(), data, KMeansOptions{K: 4, Init: init}); err == nil || !strings.Contains(err.Error(), "only 2 rows") {
				t.Errorf("d=%d, %s: the error is %v", d, init, err)
			}
			if got := kmeans(t, data, KMeansOptions{K: 2, Init: init}); got.SSE != 0 || !got.Converged {
				t.Errorf("d=%d, %s: SSE %v after %d passes", d, init, got.SSE, got.Iterations)
			}
		}
	}
}

func TestResultsFollowNeitherTheEngineNorThePartitions(t *testing.T) {
	rows, sparse := blobs(seeded(), 20000, 3, 5, 4), sparseRows(300, 400, 3, 0)
	o := KMeansOptions{K: 5, Restarts: 3, Scale: true}
	type results struct {
		Dense, Sparse *KMeansResult
		Canopy        *CanopyResult
		GMM           *GMMResult
	}
	same := mrtest.Same(t, func(s *mr.Session) (r results, err error) {
		var errs [4]error
		data := partitioned(t, s, rows, 3000, false)
		r.Dense, errs[0] = KMeans(t.Context(), data, o)
		r.Sparse, errs[1] = KMeans(t.Context(), partitioned(t, s, sparse, 70, true), KMeansOptions{K: 2, MaxK: 3, Restarts: 2})
		r.Canopy, errs[2] = Canopy(t.Context(), data, CanopyOptions{T1: 5, T2: 4})
		r.GMM, errs[3] = GMM(t.Context(), data, GMMOptions{K: 5, Restarts: 2, Iterations: 3})
		return r, errors.Join(errs[:]...)
	})
	if other := kmeans(t, dense(t, rows), o); !sameRows(other.Centres(), same.Dense.Centres(), 1e-9) {
		t.Errorf("centres %v, and in other partitions %v", same.Dense.Centres(), other.Centres())
	}
}

func TestTheBestSilhouetteChoosesK(t *testing.T) {
	rows := blobs(seeded(), 300, 6, 5, 10)
	got := kmeans(t, dense(t, rows), KMeansOptions{K: 1, MaxK: 8, Restarts: 4})
	labels, sizes, _ := plainLabels(metric.Euclidean, rows, got.Centres())
	want := 0.0
	for i, row := range rows {
		means := make([]float64, len(sizes))
		for j, other := range rows {
			means[labels[j]] += metric.Euclidean.Between(row, other) / float64(sizes[labels[j]])
		}
		inside := means[labels[i]] * float64(sizes[labels[i]]) / float64(sizes[labels[i]]-1)
		means[labels[i]] = math.Inf(1)
		want += (slices.Min(means) - inside) / max(slices.Min(means), inside) / float64(len(rows))
	}
	if got.K() != 5 || len(got.Candidates) != 8 || !near(got.Candidates[4].Silhouette, want, 1e-12) {
		t.Errorf("chose %d from %v, want 5 with silhouette %v", got.K(), got.Candidates, want)
	}
}

func TestEverySeedFindsTheBestClusteringOfS1(t *testing.T) {
	in, err := table.Open(t.Context(), testkit.Session(t), []string{testkit.Shared(t, "tables/s1.txt")}, table.Options{})
	testkit.Check(t, err)
	data, err := in.Read(t.Context(), table.Request{Numbers: []int{0, 1}})
	testkit.Check(t, err)
	for seed := range uint64(20) {
		if got := kmeans(t, data, KMeansOptions{K: 15, Seed: 1 + seed}); !near(got.SSE, 8.917615616867e12, 1e-4) {
			t.Errorf("seed %d: SSE %v", 1+seed, got.SSE)
		}
	}
}

func TestCancellingStopsThePasses(t *testing.T) {
	rows := blobs(seeded(), 3000, 2, 30, 1)
	data := dense(t, rows)
	ctx, cancel := context.WithCancel(t.Context())
	data.Session().Watch(mr.Watcher{Pass: func(mr.Pass) { cancel() }})
	if _, err := KMeans(ctx, data, KMeansOptions{Centres: rows[:30]}); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}

func TestImpossibleOptionsAreRefused(t *testing.T) {
	data := dense(t, [][]float64{{1}, {1}, {2}, {3}})
	for want, o := range map[string]KMeansOptions{
		"cannot be negative":   {K: -1},
		"at most 10000":        {Restarts: MaxRestarts + 1},
		"no way to start":      {Init: "other"},
		"k is 2, but":          {K: 2, Centres: [][]float64{{1}}},
		"centres fix k":        {K: 1, MaxK: 2, Init: InitCanopy},
		"no k from 3 to 2":     {K: 3, MaxK: 2},
		"5 clusters of 4 rows": {K: 5},
		"has 2 values, not 1":  {Centres: [][]float64{{1, 2}}},
		"missing or infinite":  {Centres: [][]float64{{math.NaN()}}},
		"T1 > T2":              {Init: InitCanopy, Canopy: CanopyOptions{T1: 1, T2: 1}},
	} {
		if _, err := KMeans(t.Context(), data, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
	if got := kmeans(t, data, KMeansOptions{K: 2, MaxK: 9}); len(got.Candidates) != 2 {
		t.Errorf("a range over 3 distinct rows tried %v", got.Candidates)
	}
}

func TestModelsWhosePartsDisagreeAreRefused(t *testing.T) {
	space := Space{Width: 2}
	for i, m := range []interface{ Validate() error }{
		&Model{}, &Model{Space: space, Values: []float64{1, 2, 3}}, &Model{Space: space, Values: []float64{1, 2}, Distance: "other"},
		&Model{Space: space, Values: []float64{1}, Indices: []uint32{0}, Ends: []uint32{2}},
		&Mixture{}, &Mixture{space, Full, []float64{1}, []float64{0, 0}, []float64{1, 1}},
		&Mixture{space, Full, []float64{1}, []float64{0, 0}, []float64{1, 2, 2, 1}},
		&Mixture{space, Diagonal, []float64{1}, []float64{0, 0}, []float64{1, 0}},
	} {
		if m.Validate() == nil {
			t.Errorf("model %d passed", i)
		}
	}
}
