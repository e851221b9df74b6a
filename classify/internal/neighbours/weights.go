package neighbours

import (
	"context"
	"slices"

	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
)

// FetchWeights fills in the weights of the neighbours, in one more pass over the rows. So a search need not carry them.
func (r *Result) FetchWeights(ctx context.Context, rows mr.Dataset[learn.Rows]) error {
	var wanted []int64
	r.each(func(n *Neighbour) { wanted = append(wanted, n.Row) })
	slices.Sort(wanted)
	wanted = slices.Compact(wanted)
	found, err := weightsJob.Apply(rows, wanted).Collect(ctx)
	weights := map[int64]float64{}
	for _, row := range found {
		weights[row.number] = row.weight
	}
	for i := range r.Neighbourhoods {
		n := &r.Neighbourhoods[i]
		for _, neighbour := range n.Nearest {
			n.Weights = append(n.Weights, weights[neighbour.Row])
		}
	}
	return err
}

type weightedRow struct {
	number int64
	weight float64
}

var weightsJob = mr.Define("knn.weights", func(wanted []int64, blocks mr.Flow[learn.Rows]) mr.Flow[weightedRow] {
	return mr.FlatMap(blocks, func(b learn.Rows, out *mr.Out[weightedRow]) {
		for i, weight := range b.Weights {
			if _, found := slices.BinarySearch(wanted, b.Row(i)); found {
				out.Emit(weightedRow{b.Row(i), weight})
			}
		}
	})
})

// Weight returns the weight of neighbour i.
func (n *Neighbourhood) Weight(i int) float64 {
	if len(n.Weights) == 0 {
		return 1
	}
	return n.Weights[i]
}

// Nearest returns the result that a search for only k neighbours would have given.
func (r *Result) Nearest(k int) Result {
	fewer := Result{Neighbourhoods: slices.Clone(r.Neighbourhoods), Firsts: r.Firsts}
	for i := range fewer.Neighbourhoods {
		n := &fewer.Neighbourhoods[i]
		n.Nearest, n.Weights = n.Nearest[:min(k, len(n.Nearest))], n.Weights[:min(k, len(n.Weights))]
	}
	return fewer
}
