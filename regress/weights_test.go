package regress_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/regress"
	"github.com/quarry/quarry/table"
)

func TestALocalFitCountsAWeightAsRepeatedRows(t *testing.T) {
	random, session := rand.New(rand.NewPCG(1, 1)), testkit.Session(t)
	var weighed, repeated [][]float64
	for range 300 {
		x, times := 10*random.Float64(), random.IntN(4)
		y := math.Sin(x) + random.NormFloat64()
		weighed = append(weighed, []float64{x, y, float64(times)})
		for range times {
			repeated = append(repeated, []float64{x, y})
		}
	}
	// The last query is far enough out to need a QR factor.
	queries, err := table.FromRows(session, [][]float64{{1}, {4.5}, {9}, {12}})
	testkit.Check(t, err)
	answers := func(rows [][]float64, weight string) []float64 {
		data, err := table.FromRows(session, rows)
		testkit.Check(t, err)
		m, err := regress.LocallyWeighted(t.Context(), learn.Examples{Data: data, Label: "c2", Weight: weight}, regress.LocalOptions{Bandwidth: 0.4})
		testkit.Check(t, err)
		defer m.Release()
		predictions, err := m.Predict(t.Context(), queries)
		testkit.Check(t, err)
		block, err := predictions.One(t.Context())
		testkit.Check(t, err)
		return block.Values
	}
	got := answers(weighed, "c3")
	for i, want := range answers(repeated, "") {
		if !(math.Abs(got[i]-want) < 1e-7) {
			t.Errorf("query %d gives %v, want %v", i, got[i], want)
		}
	}
}
