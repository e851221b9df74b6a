package decompose_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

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
					if floats.Scale(math.Copysign(1, got[0]*want[i][0]), got); !floats.EqualApprox(got, want[i], 1e-9) {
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
