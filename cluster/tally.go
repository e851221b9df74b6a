package cluster

import (
	"slices"

	"github.com/quarry/quarry/internal/kernel"
)

// A tally is what a pass adds up: enough to move each centre to the mean of its points.
type tally struct {
	sse    float64
	dense  kernel.ClusterSums
	sparse sparseMembers
}

func (t *tally) merge(later *tally) {
	t.sse += later.sse
	t.dense.Merge(later.dense)
	t.sparse.merge(&later.sparse)
}

// isEmpty tells a centre without points by its weight, as no point weighs less than 1.
func isEmpty(weight float64) bool { return weight < 0.5 }

// weights returns what each centre has been given.
func (t *tally) weights(centres points) []float64 {
	if centres.isSparse {
		return slices.Clone(t.sparse.weights)
	}
	weights := make([]float64, centres.n)
	for c := range weights {
		_, weights[c] = t.dense.Of(c)
	}
	return weights
}

// means returns the mean of each centre's points, or the centre if it has none,
// and by how much those would lower the points' SSE.
func (t *tally) means(centres points) (means points, gain float64) {
	if centres.isSparse {
		return t.sparse.means(centres)
	}
	means = densePoints(slices.Clone(centres.dense), centres.d)
	for c := range centres.n {
		differences, weight := t.dense.Of(c)
		if isEmpty(weight) {
			continue
		}
		mean, moved := means.row(c), 0.0
		for j, old := range mean {
			mean[j] += differences[j] / weight
			moved += (mean[j] - old) * (mean[j] - old)
		}
		gain += weight * moved
	}
	return means, gain
}
