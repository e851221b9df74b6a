package sampling

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/quarry/quarry/cluster/internal/geometry"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

const tableRows = 3000

// counting returns a table of one column in which row i holds i, in partitions of two blocks each.
func counting(t *testing.T, blockRows int) Table {
	t.Helper()
	counted := Table{Shape: geometry.Shape{Width: 1}}
	cached, err := mr.FromPartitions(t.Context(), testkit.Session(t), func(yield func([]table.Block, error) bool) {
		for first := 0; first < tableRows; first += 2 * blockRows {
			values := make([]float64, 2*blockRows)
			for i := range values {
				values[i] = float64(first + i)
			}
			counted.RowsBefore = append(counted.RowsBefore, int64(first))
			blocks := []table.Block{{Len: blockRows, Numbers: values[:blockRows]}, {Len: blockRows, First: int64(blockRows), Numbers: values[blockRows:]}}
			if !yield(blocks, nil) {
				return
			}
		}
	})
	testkit.Check(t, err)
	counted.Blocks = cached.Dataset
	return counted
}

// plainSample returns the weight of each row of the counting table that is drawn, by sorting all the priorities.
func plainSample(plan Plan) map[float64]float64 {
	importance := func(row int) float64 { return plan.Base + float64(row*row*plan.Centres.Len) }
	priority := func(row int) float64 { return importance(row) / uniform(plan.Seed, int64(row)) }
	var rows []int
	for row := range tableRows {
		if priority(row) >= plan.Cutoff {
			rows = append(rows, row)
		}
	}
	cutoff := plan.Cutoff
	if len(rows) > 2*plan.Size+64 {
		slices.SortFunc(rows, func(a, b int) int { return cmp.Compare(priority(b), priority(a)) })
		cutoff = priority(rows[plan.Size])
		rows = rows[:plan.Size]
	}
	weights := map[float64]float64{}
	for _, row := range rows {
		weights[float64(row)] = max(1, cutoff/importance(row))
	}
	return weights
}

func TestASampleIsTheRowsOfHighestPriorityInAnyPartitions(t *testing.T) {
	origin := geometry.FromDense([]float64{0}, 1)
	for name, plan := range map[string]Plan{
		"uniform":             {Size: 100, Base: 1, Cutoff: 30, Seed: 1},
		"by distance":         {Size: 1500, Base: 1e5, Centres: origin, Cutoff: 6e6, Seed: 2},
		"with a low cutoff":   {Size: 40, Base: 1, Cutoff: 2, Seed: 3},
		"by distance, raised": {Size: 40, Base: 1e5, Centres: origin, Cutoff: 1, Seed: 4},
	} {
		want := plainSample(plan)
		for _, blockRows := range []int{50, 1500} {
			got, err := counting(t, blockRows).Draw(t.Context(), plan)
			testkit.Check(t, err)
			if got.Len != len(want) {
				t.Errorf("%s, blocks of %d: %d rows, want %d", name, blockRows, got.Len, len(want))
			}
			for i, row := range got.Dense {
				if math.Abs(got.Weights[i]-want[row]) > 1e-9 {
					t.Fatalf("%s, blocks of %d: row %v weighs %v, want %v", name, blockRows, row, got.Weights[i], want[row])
				}
			}
		}
	}
}

func TestTheFarthestRowsAreFound(t *testing.T) {
	centres := geometry.FromDense([]float64{0, 2000.5}, 1)
	got, err := counting(t, 250).Draw(t.Context(), Plan{Greedy: true, Size: 3, Centres: centres})
	testkit.Check(t, err)
	if !slices.Equal(got.Dense, []float64{1000, 1001, 999}) {
		t.Errorf("the table's farthest rows are %v", got.Dense)
	}
	sample := Sample{geometry.FromDense([]float64{1, 900, 2000, 2500}, 1), []float64{2, 3, 4, 5}}
	got = sample.Farthest(centres, 2, new(geometry.Scratch))
	if !slices.Equal(got.Dense, []float64{900, 2500}) || !slices.Equal(got.Weights, []float64{3, 5}) {
		t.Errorf("the sample's farthest rows are %v, with weights %v", got.Dense, got.Weights)
	}
}
