package cluster_test

import (
	"math"
	"slices"
	"testing"

	"github.com/quarry/quarry/cluster"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/table"
)

func TestARowWithANaNKeepsItsPlaceInThePredictions(t *testing.T) {
	data, err := table.FromRows(testkit.Session(t), [][]float64{{1, 1}, {math.NaN(), 1}, {2, 1}, {9, 8}, {10, 9}})
	testkit.Check(t, err)
	fitted, err := cluster.KMeans(t.Context(), data, cluster.KMeansOptions{K: 2})
	testkit.Check(t, err)
	result, err := fitted.Predict(data)
	testkit.Check(t, err)
	rows, err := result.First(t.Context(), 10)
	testkit.Check(t, err)
	labels := rows.Columns[0]
	if rows.Len != 5 || slices.Index(labels.Missing, true) != 1 || labels.Ints[0] != labels.Ints[2] || labels.Ints[2] == labels.Ints[3] || labels.Ints[3] != labels.Ints[4] {
		t.Errorf("got %d labels: %v", rows.Len, labels)
	}
}
