package decompose_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/quarry/quarry/decompose"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/table"
)

func TestComponentsFollowTheUnit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var rows [][]float64
	for range 200 {
		a, b := random.Float64(), random.ExpFloat64()
		rows = append(rows, []float64{a + b, 2*a - b, random.ExpFloat64() - a})
	}
	methods := map[string]func(table.Data) (*decompose.Projection, error){
		"PCA": func(data table.Data) (*decompose.Projection, error) {
			found, err := decompose.PCA(t.Context(), data, decompose.Options{Scale: true})
			return &cmp.Or(found, new(decompose.PCAResult)).Projection, err
		},
		"ICA": func(data table.Data) (*decompose.Projection, error) {
			found, err := decompose.ICA(t.Context(), data, decompose.Options{})
			return &cmp.Or(found, new(decompose.ICAResult)).Projection, err
		},
	}
	inUnits := func(units ...float64) table.Data {
		data, err := table.FromRows(testkit.Session(t), testkit.InUnits(rows, units...))
		testkit.Check(t, err)
		return data
	}
	for name, method := range methods {
		plain, err := method(inUnits())
		testkit.Check(t, err)
		want := scores(t, plain, inUnits())
		for _, unit := range testkit.ExtremeUnits {
			for _, data := range []table.Data{inUnits(unit), inUnits(unit, unit, unit)} {
				found, err := method(data)
				testkit.Check(t, err)
				for i, got := range scores(t, found, data) {
					floats.Scale(math.Copysign(1, got[0]*want[i][0]), got)
					if !floats.EqualApprox(got, want[i], 1e-9) {
						t.Errorf("%s in units of %v: component %d differs", name, unit, i)
					}
				}
			}
		}
	}
	for _, unit := range testkit.ExtremeUnits {
		if _, err := decompose.PCA(t.Context(), inUnits(unit, unit, unit), decompose.Options{}); err == nil || !strings.Contains(err.Error(), "cannot hold") {
			t.Errorf("variances in units of %v squared gave the error %v", unit, err)
		}
	}
}

// Jacobi's rotations find only the components that have some variance.
func TestUnlikeColumnsOfLowRankGetAWholeBasis(t *testing.T) {
	rows := testkit.InUnits([][]float64{{1, 2, 0, 1}, {-1, 2, 0, -1}, {1, -2, 0, 1}, {-1, -2, 0, -1}}, 3e8, 1e-8, 1, 4e8)
	data, err := table.FromRows(testkit.Session(t), rows)
	testkit.Check(t, err)
	got, err := decompose.PCA(t.Context(), data, decompose.Options{})
	testkit.Check(t, err)
	var overlaps mat.Dense
	loadings := mat.NewDense(4, 4, slices.Concat(got.Loadings...))
	overlaps.Mul(loadings, loadings.T())
	floats.Div(got.Variances, []float64{1e16, 1e-16, 1, 1})
	if got.Rank != 2 || !floats.EqualApprox(got.Variances, []float64{100.0 / 3, 16.0 / 3, 0, 0}, 1e-12) || !mat.EqualApprox(&overlaps, mat.NewDiagDense(4, []float64{1, 1, 1, 1}), 1e-14) {
		t.Errorf("rank %d, variances %v, loadings %v", got.Rank, got.Variances, got.Loadings)
	}
}

func TestAVanishingColumnIsRefusedOnlyIfScaled(t *testing.T) {
	data, err := table.FromRows(testkit.Session(t), [][]float64{{1e-315, 3}, {-1e-315, 3}, {1e-315, -3}, {-1e-315, -3}})
	testkit.Check(t, err)
	got, err := decompose.PCA(t.Context(), data, decompose.Options{})
	testkit.Check(t, err)
	if got.Rank != 2 || !floats.EqualApprox(got.Variances, []float64{12, 0}, 1e-12) {
		t.Errorf("rank %d, variances %v", got.Rank, got.Variances)
	}
	_, scaled := decompose.PCA(t.Context(), data, decompose.Options{Scale: true})
	if _, unmixed := decompose.ICA(t.Context(), data, decompose.Options{}); strings.Count(fmt.Sprint(scaled, unmixed), "column c1: the values are too small") != 2 {
		t.Errorf("the errors are %v and %v", scaled, unmixed)
	}
}
