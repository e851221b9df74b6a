package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize/english"

	"github.com/quarry/quarry/cluster"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/table"
)

func init() {
	register(command{
		name:    "gmm",
		group:   clustering,
		meaning: "Fit a mixture of Gaussians",
		about: `Fits k Gaussians by expectation-maximisation, from the best of several k-means starts. Unlike
those of kmeans, the clusters may differ in size and shape. The result has cluster, weight,
and the mean in the input's columns and units. Of two fits, that with the lower BIC is better.`,
		memory: "12 × k × columns² numbers, or 12 × k × columns with diagonal covariances.",
		examples: []string{
			"quarry gmm examples/finds.csv -k 4 --model gmm.model",
			"quarry predict examples/finds.csv --model gmm.model --top 5",
		},
		define: defineGMM,
	})
}

var gmmModel = registerModel("gmm", func(ctx context.Context, r *run, m *cluster.Mixture) (table.Result, error) {
	return r.predictPoints(ctx, m.Columns, m.Predict)
})

func defineGMM(r *run) func(context.Context) error {
	options := cluster.GMMOptions{Covariance: cluster.Full, Iterations: cluster.DefaultGMMIterations}
	intFlag(r.flags, &options.K, "k", 1, "fit `N` components")
	choiceFlag(r.flags, &options.Covariance, "covariance", "the covariances' `FORM`", cluster.Full, cluster.Diagonal)
	start := r.inputFlag("init", "start from the means in `FILE`, with equal weights and identity covariances")
	intFlag(r.flags, &options.Restarts, "restarts", 1, "try `N` starts (default: from 10 on a small table down to 2)")
	r.loopFlags(&options.Iterations, &options.Tolerance, "the gain in mean log-likelihood")
	r.flags.Lookup("tolerance").Usage += " (default: from 1e-7 on a small table up to 1e-3)"
	flags := r.pointFlags(&options.Scale, &options.Seed, listedWidth)
	return func(ctx context.Context) error {
		if err := r.require("k"); err != nil && *start == "" {
			return err
		}
		data, err := flags.read(ctx, r)
		if err == nil && *start != "" {
			options.Means, err = r.readStart(ctx, *start, data)
		}
		if err != nil {
			return err
		}
		found, err := cluster.GMM(ctx, data, options)
		if err != nil {
			return err
		}
		r.sayGMM(found, r.rowsRead())
		if err := r.illustrate(func(page *report.Page) error { return drawMixture(ctx, page, data, found) }); err != nil {
			return err
		}
		if err := gmmModel.keep(ctx, r, flags.keep, &found.Mixture); err != nil {
			return err
		}
		fields, means := []table.Field{{Name: "cluster", Kind: table.Int}, {Name: "weight", Kind: table.Float}}, found.Centres()
		return r.emit(ctx, table.NewResult(r.session, append(fields, numberFields(data)...), len(means), func(c int, row *table.Row) {
			row.Int(int64(c)).Float(found.Weights[c]).Float(means[c]...)
		}))
	}
}

func (r *run) sayGMM(found *cluster.GMMResult, rows int64) {
	r.sayStarts(found.Starts, found.Sampled, rows)
	r.sayWhyStopped(found.Iterations, found.Converged)
	record(r, "k", len(found.Weights))
	record(r, "mean_log_likelihood", found.MeanLogLikelihood)
	record(r, "bic", found.BIC)
	r.find("Fitted %s with a mean log-likelihood of %.7g and a BIC of %.7g.", count(len(found.Weights), "Gaussian"), found.MeanLogLikelihood, found.BIC)
	var collapsed []string
	for _, c := range found.Collapsed {
		collapsed = append(collapsed, strconv.Itoa(c))
	}
	if n := len(collapsed); n > 0 {
		r.warn(fmt.Sprintf("%s %s collapsed to the variance floor in some direction, which inflates the likelihood; "+
			"try a smaller -k, or --ignore columns that are constant or follow from others", english.PluralWord(n, "cluster", ""), listed(collapsed)))
	}
}
