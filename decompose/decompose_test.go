package decompose_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/quarry/quarry/decompose"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/table"
)

func TestMain(m *testing.M) { mrtest.Main(m) }

func ExamplePCA() {
	session := mr.Open(local.New(local.Options{}))
	defer session.Close()

	data, _ := table.FromRows(session, [][]float64{{1, -2}, {0, 0}, {-1, 2}})
	found, err := decompose.PCA(context.Background(), data, decompose.Options{K: 1})
	fmt.Printf("%.1f %.6f %v\n", found.Variances, found.Loadings, err)
	// Output: [5.0] [[-0.447214 0.894427]] <nil>
}

func dataOf(t *testing.T, session *mr.Session, x *mat.Dense, sparse bool) table.Data {
	t.Helper()
	n, d := x.Dims()
	rows := slices.Collect(slices.Chunk(x.RawMatrix().Data, d))
	if !sparse {
		data, err := table.FromRows(session, rows)
		testkit.Check(t, err)
		return data
	}
	block := table.Block{Len: n, First: 1}
	for _, row := range rows {
		for j, value := range row {
			if value != 0 {
				block.Sparse.Columns = append(block.Sparse.Columns, uint32(j))
				block.Sparse.Values = append(block.Sparse.Values, value)
			}
		}
		block.Sparse.Ends = append(block.Sparse.Ends, uint32(len(block.Sparse.Values)))
	}
	return table.Data{Blocks: mr.FromSlice(session, []table.Block{block}).Dataset, Sparse: true, Width: d}
}

func scores(t *testing.T, p *decompose.Projection, data table.Data) [][]float64 {
	t.Helper()
	result, err := p.Predict(data)
	testkit.Check(t, err)
	batches, err := result.Batches.Collect(t.Context())
	testkit.Check(t, err)
	columns := make([][]float64, p.K())
	for _, batch := range batches {
		for j := range columns {
			columns[j] = append(columns[j], batch.Columns[j].Floats...)
		}
	}
	return columns
}

func TestPCAMatchesASingularValueDecomposition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		rows, columns, k int
		sparse, scale    bool
	}{{50, 7, 7, false, true}, {50, 7, 3, true, false}, {150, 200, 2, false, false}, {60, 1100, 4, false, true}, {90, 400, 5, true, true}} {
		x := mat.NewDense(c.rows, c.columns, nil)
		x.Apply(func(i, j int, _ float64) float64 {
			return float64(random.IntN(3)/2) * (random.NormFloat64() + float64(i%4*(j%3)))
		}, x)
		data := dataOf(t, testkit.Session(t), x, c.sparse)
		got, err := decompose.PCA(t.Context(), data, decompose.Options{K: c.k, Scale: c.scale, Tolerance: 1e-10})
		testkit.Check(t, err)

		for j := range c.columns {
			column := mat.Col(nil, j, x)
			mean, deviation := stat.PopMeanStdDev(column, nil)
			floats.AddConst(-mean, column)
			if c.scale && deviation > 0 {
				floats.Scale(1/deviation, column)
			}
			x.SetCol(j, column)
		}
		var want stat.PC
		var vectors mat.Dense
		want.PrincipalComponents(x, nil)
		want.VectorsTo(&vectors)
		variances := want.VarsTo(nil)
		for i, projected := range scores(t, &got.Projection, data) {
			var wanted mat.VecDense
			wanted.MulVec(x, mat.NewVecDense(c.columns, got.Loadings[i]))
			cosine := floats.Dot(got.Loadings[i], mat.Col(nil, i, &vectors))
			if !floats.EqualApprox([]float64{got.Variances[i], got.Ratios[i], math.Abs(cosine)}, []float64{variances[i], variances[i] / floats.Sum(variances), 1}, 1e-9) ||
				!floats.EqualApprox(projected, wanted.RawVector().Data, 1e-9) || floats.Max(got.Loadings[i]) < -floats.Min(got.Loadings[i]) {
				t.Errorf("%+v: component %d has variance %v, want %v, and cosine %v", c, i, got.Variances[i], variances[i], cosine)
			}
		}
	}
}

func TestOraclesWithTinyThresholds(t *testing.T) {
	threshold.Shrink(t)
	t.Run("PCA", TestPCAMatchesASingularValueDecomposition)
	t.Run("ICA with halved steps", TestICARecoversMixedSources)
	t.Run("units", TestComponentsFollowTheUnit)
}

func TestPCASurvivesALargeOffset(t *testing.T) {
	x := mat.NewDense(30, 2, nil)
	x.Apply(func(i, j int, _ float64) float64 { return 1e9 + float64((i%3-1)*(j+1)) }, x)
	got, err := decompose.PCA(t.Context(), dataOf(t, testkit.Session(t), x, false), decompose.Options{})
	testkit.Check(t, err)
	if math.Abs(got.Variances[0]-100.0/29) > 1e-12 || got.Variances[1] != 0 || got.Rank != 1 {
		t.Errorf("got variances %v and rank %d", got.Variances, got.Rank)
	}
}

func TestICARecoversMixedSources(t *testing.T) {
	const n = 60_000
	random := rand.New(rand.NewPCG(3, 4))
	sources := mat.NewDense(n, 3, nil)
	for i := range n {
		sources.SetRow(i, []float64{math.Sin(float64(i)), random.ExpFloat64(), float64(random.IntN(2))})
	}
	// The columns have an offset and very different units, and the last two add nothing.
	var x mat.Dense
	x.Mul(sources, mat.NewDense(3, 5, []float64{1, 2e6, 1e-3, 2, 0, 2, -1e6, 3e-3, 4, 0, 1, 1e6, -2e-3, 2, 0}))
	x.Apply(func(_, _ int, v float64) float64 { return v + 1000 }, &x)
	got := mrtest.Same(t, func(session *mr.Session) (*decompose.ICAResult, error) {
		return decompose.ICA(t.Context(), dataOf(t, session, &x, false), decompose.Options{K: 5})
	})
	if !got.Converged || got.K() != 3 || !strings.Contains(fmt.Sprint(got.Warnings), "reduced to 3") || math.Abs(floats.Sum(got.Shares)-1) > 1e-6 {
		t.Fatalf("got %+v", got)
	}
	found := scores(t, &got.Projection, dataOf(t, testkit.Session(t), &x, false))
	for j := range 3 {
		if !slices.ContainsFunc(found, func(component []float64) bool {
			return math.Abs(stat.Correlation(component, mat.Col(nil, j, sources), nil)) > 0.999 && math.Abs(stat.PopVariance(component, nil)-1) < 1e-6
		}) {
			t.Errorf("source %d was not recovered", j)
		}
	}
}

func TestICAUnmixesManyColumnsHoweverAlike(t *testing.T) {
	const n, d = 6000, 32
	random := rand.New(rand.NewPCG(5, 6))
	sources, mixing := mat.NewDense(n, d, nil), mat.NewDense(d, d, nil)
	sources.Apply(func(_, _ int, _ float64) float64 { return random.ExpFloat64() * float64(1-2*random.IntN(2)) }, sources)
	var first [][]float64
	for _, own := range []float64{1, 7e-4, 2e-4} {
		mixing.Apply(func(i, j int, _ float64) float64 { return 1 + own*float64(1-min(1, (i-j)*(i-j))) }, mixing)
		var x mat.Dense
		x.Mul(sources, mixing)
		data := dataOf(t, testkit.Session(t), &x, false)
		got, err := decompose.ICA(t.Context(), data, decompose.Options{Tolerance: 1e-13})
		testkit.Check(t, err)
		found := scores(t, &got.Projection, data)
		if first == nil {
			first = found
		}
		agrees := func(component []float64, least float64) bool {
			return slices.ContainsFunc(found, func(other []float64) bool { return math.Abs(stat.Correlation(component, other, nil)) > least })
		}
		for j := range d {
			if !got.Converged || !agrees(mat.Col(nil, j, sources), 0.98) || !agrees(first[j], 1-1e-8) {
				t.Fatalf("own share %v: source %d is missed after residuals of %v", own, j, got.Residuals)
			}
		}
	}
}

func TestPCAKeepsSmallVariancesBesideHugeOnes(t *testing.T) {
	// Orthogonal patterns h₁, h₂, h₃ give the columns h₁+h₂+h₃, h₁+h₂ and h₁, in very different units.
	// Each component is then what is left of a column once the larger ones have explained what they can.
	rows := [][3]float64{{3, 2, 1}, {-1, 0, 1}, {-1, 0, -1}, {-1, -2, -1}}
	units, want := [3]float64{1e-8, 1, 1e8}, []float64{4e16 / 3, 4.0 / 3, 4e-16 / 3}
	for _, order := range [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		x := mat.NewDense(4, 3, nil)
		x.Apply(func(i, j int, _ float64) float64 { return rows[i][order[j]] * units[order[j]] }, x)
		got, err := decompose.PCA(t.Context(), dataOf(t, testkit.Session(t), x, false), decompose.Options{})
		testkit.Check(t, err)
		for i, variance := range got.Variances {
			if math.Abs(variance/want[i]-1) > 1e-12 || math.Abs(got.Loadings[i][slices.Index(order[:], 2-i)]-1) > 1e-12 {
				t.Errorf("order %v: component %d has variance %v, want %v, and loadings %v", order, i, variance, want[i], got.Loadings[i])
			}
		}
	}
}

func TestSearchedComponentsDoNotDependOnTheUnit(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, columns := range []int{400, 1100} {
		x := mat.NewDense(20, columns, nil)
		x.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, x)
		var want stat.PC
		want.PrincipalComponents(x, nil)
		for _, unit := range []float64{1e-100, 1e100} {
			var scaled mat.Dense
			scaled.Scale(unit, x)
			got, err := decompose.PCA(t.Context(), dataOf(t, testkit.Session(t), &scaled, false), decompose.Options{K: 2})
			testkit.Check(t, err)
			floats.Scale(1/(unit*unit), got.Variances)
			if !floats.EqualApprox(got.Variances, want.VarsTo(nil)[:2], 1e-9) {
				t.Errorf("%d columns in units of %v: got %v, want %v", columns, unit, got.Variances, want.VarsTo(nil)[:2])
			}
		}
	}
}
