package cluster

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/cluster/internal/geometry"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/metric"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/table"
)

func TestMain(m *testing.M) { mrtest.Main(m) }

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// blobs returns unit Gaussians around k centres of the given deviation. Row i is of blob i%k.
func blobs(r *rand.Rand, n, d, k int, spread float64) [][]float64 {
	rows := make([][]float64, k+n)
	for i := range rows {
		for j := range d {
			if i < k {
				rows[i] = append(rows[i], spread*r.NormFloat64())
			} else {
				rows[i] = append(rows[i], rows[i%k][j]+r.NormFloat64())
			}
		}
	}
	return rows[k:]
}

// partitioned returns rows as a dense or a sparse table, in partitions of the given size.
func partitioned(t *testing.T, session *mr.Session, rows [][]float64, size int, sparse bool) table.Data {
	t.Helper()
	blocks, err := mr.FromPartitions(t.Context(), session, func(yield func([]table.Block, error) bool) {
		for some := range slices.Chunk(rows, size) {
			points := geometry.Points{Shape: geometry.Shape{Width: len(rows[0]), IsSparse: sparse}}
			for _, row := range some {
				points.AppendDense(row)
			}
			b := table.Block{Len: points.Len, Numbers: points.Dense, Sparse: points.Sparse}
			if !yield([]table.Block{b}, nil) {
				return
			}
		}
	})
	testkit.Check(t, err)
	return table.Data{Blocks: blocks.Dataset, Width: len(rows[0]), Sparse: sparse}
}

func dense(t *testing.T, rows [][]float64) table.Data {
	t.Helper()
	return partitioned(t, testkit.Session(t), rows, 1+len(rows)/3, false)
}

func predicted(t *testing.T, predict func(table.Data) (table.Result, error), data table.Data) (labels []int) {
	t.Helper()
	result, err := predict(data)
	testkit.Check(t, err)
	batches, err := result.Batches.Collect(t.Context())
	testkit.Check(t, err)
	for _, batch := range batches {
		for _, label := range batch.Columns[0].Ints {
			labels = append(labels, int(label))
		}
	}
	return labels
}

func plainLabels(distance metric.Distance, rows, centres [][]float64) (labels []int, sizes []int64, sse float64) {
	sizes = make([]int64, len(centres))
	for _, row := range rows {
		var distances []float64
		for _, centre := range centres {
			distances = append(distances, distance.Between(row, centre))
		}
		label := floats.MinIdx(distances)
		labels = append(labels, label)
		sse += distances[label] * distances[label]
		sizes[label]++
	}
	return labels, sizes, sse
}

func near(a, b, tolerance float64) bool { return math.Abs(a-b) <= tolerance*math.Abs(b) }

func sameRows(a, b [][]float64, tolerance float64) bool {
	return slices.EqualFunc(a, b, func(a, b []float64) bool { return floats.EqualApprox(a, b, tolerance) })
}

func shifted(rows [][]float64, offset float64) (moved [][]float64) {
	for _, row := range rows {
		moved = append(moved, slices.Clone(row))
		floats.AddConst(offset, moved[len(moved)-1])
	}
	return moved
}
