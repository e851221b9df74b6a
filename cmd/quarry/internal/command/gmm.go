package command

import (
	"context"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize/english"

	"github.com/quarry/quarry/cluster"
	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/clustering"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/models"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/points"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/table"
)

func init() {
	frame.Register(frame.Command{
		Name:  "gmm",
		Group: frame.GroupClustering,
		Short: "Fit a mixture of Gaussians",
		Long: `Fits k Gaussians by expectation-maximisation, from the best of several k-means starts. Unlike
those of kmeans, the clusters may differ in size and shape. The result has cluster, weight,
and the mean in the input's columns and units. Of two fits, that with the lower BIC is better.`,
		Memory: "12 × k × columns² numbers, or 12 × k × columns with diagonal covariances.",
		Examples: []string{
			"quarry gmm examples/finds.csv -k 4 --model gmm.model",
			"quarry predict examples/finds.csv --model gmm.model --top 5",
		},
		Define: defineGMM,
	})
}

var gmmModel = models.Register("gmm", points.Predict[*cluster.Mixture])

func defineGMM(r *frame.Run) func(context.Context) error {
	options := cluster.GMMOptions{Covariance: cluster.Full, Iterations: cluster.DefaultGMMIterations}
	var ks []int
	frame.IntCandidatesFlag(r.Flags, &ks, "k", 1, "fit `N` components; of a list such as 2..6, keep the fit with the lowest BIC")
	frame.ChoiceFlag(r.Flags, &options.Covariance, "covariance", "the covariances' `FORM`", cluster.Full, cluster.Diagonal)
	start := r.InputFlag("init", "start from the means in `FILE`, with equal weights and identity covariances")
	frame.IntFlag(r.Flags, &options.Restarts, "restarts", 1, "try `N` starts (default: from 10 on a small table down to 2)")
	r.LoopFlags(&options.Iterations, &options.Tolerance, "the gain in mean log-likelihood")
	r.Flags.Lookup("tolerance").Usage += " (default: from 1e-7 on a small table up to 1e-3)"
	flags := points.NewFlags(r, &options.Scale, &options.Seed, cluster.MaxListedWidth)
	return func(ctx context.Context) error {
		if err := r.Require("k"); err != nil && *start == "" {
			return err
		}
		if len(ks) > 1 && *start != "" {
			return frame.Usagef("--init settles the number of components, so -k cannot be a list")
		}
		data, err := flags.Read(ctx, r)
		if err == nil && *start != "" {
			options.Means, err = clustering.ReadStart(ctx, r, *start, data)
		}
		if err != nil {
			return err
		}
		found, err := fitGMM(ctx, r, data, options, ks)
		if err != nil {
			return points.NameScaleFlag(err)
		}
		sayGMM(r, found, r.RowsRead())
		if err := r.Draw(func(page *report.Page) error { return clustering.DrawMixture(ctx, page, data, found) }); err != nil {
			return err
		}
		if err := gmmModel.SaveAndAssign(ctx, r, flags.Model, &found.Mixture); err != nil {
			return err
		}
		return r.WriteResult(ctx, found.Table(r.Session))
	}
}

func fitGMM(ctx context.Context, r *frame.Run, data table.Data, options cluster.GMMOptions, ks []int) (*cluster.GMMResult, error) {
	if len(ks) == 1 {
		options.K = ks[0]
	}
	if len(ks) <= 1 {
		return cluster.GMM(ctx, data, options)
	}
	found, candidates, err := cluster.ChooseGMM(ctx, data, options, ks)
	if err == nil {
		frame.Record(r, "candidates", candidates)
		r.SayFinding("Chose -k %d out of %s, for the lowest BIC.", len(found.Weights), frame.Count(len(ks), "value"))
	}
	return found, err
}

func sayGMM(r *frame.Run, found *cluster.GMMResult, rows int64) {
	clustering.SayStarts(r, found.Starts, found.Sampled, rows)
	r.SayWhyStopped(found.Iterations, found.Converged)
	frame.Record(r, "k", len(found.Weights))
	frame.Record(r, "mean_log_likelihood", found.MeanLogLikelihood)
	frame.Record(r, "bic", found.BIC)
	r.SayFinding("Fitted %s with a mean log-likelihood of %.7g and a BIC of %.7g.", frame.Count(len(found.Weights), "Gaussian"), found.MeanLogLikelihood, found.BIC)
	var collapsed []string
	for _, c := range found.Collapsed {
		collapsed = append(collapsed, strconv.Itoa(c))
	}
	if n := len(collapsed); n > 0 {
		r.Warn(fmt.Sprintf("%s %s collapsed to the variance floor in some direction, which inflates the likelihood; "+
			"try a smaller -k, or --ignore columns that are constant or follow from others", english.PluralWord(n, "cluster", ""), frame.List(collapsed)))
	}
}
