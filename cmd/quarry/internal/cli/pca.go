package cli

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/decompose"
	"github.com/quarry/quarry/table"
)

func init() {
	register(command{
		name:    "pca",
		group:   structure,
		meaning: "Find the directions in which rows vary most",
		about: `Principal components of the numeric columns, in one pass. The result has component, variance
(over n − 1), ratio (its share of the total), and the loadings, of which the largest is positive.

A table of over 1,024 columns, or a sparse one of over 256, is searched from a random start in
a few passes instead, and gets 10 components unless -k says otherwise.`,
		memory: "columns² numbers; for a wide table, 15 × (k + 6) × columns.",
		examples: []string{
			"quarry pca examples/stones.csv -k 2 --scale --model pca.model",
			"quarry predict examples/stones.csv --model pca.model --top 5",
		},
		define: definePCA,
	})
}

var pcaModel = registerModel("pca", predictComponents)

func definePCA(r *run) func(context.Context) error {
	flags := r.componentFlags("the residual of a wide table's components")
	return func(ctx context.Context) error {
		data, err := flags.read(ctx, r)
		if err != nil {
			return err
		}
		found, err := decompose.PCA(ctx, data, flags.options)
		if err != nil {
			return err
		}
		r.warn(found.Warnings...)
		record(r, "rank", found.Rank)
		record(r, "explained", floats.Sum(found.Ratios))
		r.find("The first component holds %.1f%% of the variance%s.", 100*found.Ratios[0], restOfVariance(found.Ratios))
		if found.Iterations > 0 {
			r.sayWhyStopped(found.Iterations, found.Converged)
		} else if found.Rank < data.Width {
			r.say("The rank is %d: some columns are constant or follow from others.", found.Rank)
		}
		err = r.illustrate(func(page *report.Page) error {
			return drawComponents(ctx, page, data, &found.Projection, found.Ratios, func(i int) []float64 { return found.Loadings[i] })
		})
		if err != nil {
			return err
		}
		if err := pcaModel.keep(ctx, r, flags.keep, &found.Projection); err != nil {
			return err
		}
		fields := []table.Field{{Name: "component", Kind: table.Int}, {Name: "variance", Kind: table.Float}, {Name: "ratio", Kind: table.Float}}
		return r.emit(ctx, table.NewResult(r.session, append(fields, numberFields(data)...), len(found.Loadings), func(i int, row *table.Row) {
			row.Int(int64(i+1)).Float(found.Variances[i], found.Ratios[i]).Float(found.Loadings[i]...)
		}))
	}
}

// restOfVariance says how many components hold 90% of the variance, or how much all of them hold.
func restOfVariance(ratios []float64) string {
	n, held := 1, ratios[0]
	for ; n < len(ratios) && held < 0.9; n++ {
		held += ratios[n]
	}
	if n == 1 {
		return ""
	}
	return fmt.Sprintf(", and the first %d hold %.1f%%", n, 100*held)
}
