package cli

import (
	"context"

	"github.com/quarry/quarry/cluster"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/metric"
)

func init() {
	register(command{
		name:    "canopy",
		group:   clustering,
		meaning: "Cluster rows in one pass, by two distances",
		about: `A row joins each canopy whose first row is nearer than T1, and starts its own unless one is
nearer than T2. Thresholds that are left out are estimated from a sample. The result has
cluster, size (the rows nearest to it), and the centre in the input's columns and units.`,
		memory: "the canopies, of which there may be 10,000.",
		examples: []string{
			"quarry canopy examples/finds.csv --model canopy.model",
			"quarry predict examples/finds.csv --model canopy.model --top 5",
			"quarry kmeans examples/finds.csv --init canopy --t1 12 --t2 9",
		},
		define: defineCanopy,
	})
}

var canopyModel = registerModel("canopy", predictNearest)

func defineCanopy(r *run) func(context.Context) error {
	var options cluster.CanopyOptions
	r.thresholdFlags(&options, "")
	flags := r.pointFlags(&options.Scale, &options.Seed, listedWidth)
	return func(ctx context.Context) error {
		if err := checkThresholds(options); err != nil {
			return err
		}
		data, err := flags.read(ctx, r)
		if err != nil {
			return err
		}
		found, err := cluster.Canopy(ctx, data, options)
		if err != nil {
			return err
		}
		r.sayCanopies(found)
		if err := r.illustrate(func(page *report.Page) error { return drawCanopies(ctx, page, data, found) }); err != nil {
			return err
		}
		if err := canopyModel.keep(ctx, r, flags.keep, &found.Model); err != nil {
			return err
		}
		return r.emitClusters(ctx, &found.Clustering, data)
	}
}

func (r *run) thresholdFlags(options *cluster.CanopyOptions, when string) {
	floatFlag(r.flags, &options.T1, "t1", positive, when+"a row joins the canopies nearer than `X`")
	floatFlag(r.flags, &options.T2, "t2", positive, when+"a row starts a canopy unless one is nearer than `X`")
	options.Distance = metric.Euclidean
	choiceFlag(r.flags, &options.Distance, "distance", when+"the `DISTANCE`", metric.Euclidean, metric.Manhattan, metric.Cosine)
}

func checkThresholds(options cluster.CanopyOptions) error {
	if options.T1 > 0 && options.T1 <= options.T2 {
		return usagef("--t1 must be more than --t2")
	}
	return nil
}

func (r *run) sayCanopies(found *cluster.CanopyResult) {
	record(r, "canopies", found.K())
	record(r, "t1", found.T1)
	record(r, "t2", found.T2)
	how := ""
	if !r.given("t1") && !r.given("t2") {
		how = ", estimated from a sample"
	}
	r.find("Found %s with --t1 %v --t2 %v%s.", count(found.K(), "canopy"), found.T1, found.T2, how)
}
