package command

import (
	"context"

	"github.com/quarry/quarry/cluster"
	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/clustering"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/models"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/points"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
)

func init() {
	frame.Register(frame.Command{
		Name:  "canopy",
		Group: frame.GroupClustering,
		Short: "Cluster rows in one pass, by two distances",
		Long: `A row joins each canopy whose first row is nearer than T1, and starts its own unless one is
nearer than T2. Thresholds that are left out are estimated from a sample. The result has
cluster, size (the rows nearest to it), and the centre in the input's columns and units.`,
		Memory: "the canopies, of which there may be 10,000.",
		Examples: []string{
			"quarry canopy examples/finds.csv --model canopy.model",
			"quarry predict examples/finds.csv --model canopy.model --top 5",
			"quarry kmeans examples/finds.csv --init canopy --t1 12 --t2 9",
		},
		Define: defineCanopy,
	})
}

var canopyModel = models.Register("canopy", points.Predict[*cluster.Model])

func defineCanopy(r *frame.Run) func(context.Context) error {
	var options cluster.CanopyOptions
	clustering.ThresholdFlags(r, &options, "")
	flags := points.NewFlags(r, &options.Scale, &options.Seed, cluster.MaxListedWidth)
	return func(ctx context.Context) error {
		if err := clustering.CheckThresholds(options); err != nil {
			return err
		}
		data, err := flags.Read(ctx, r)
		if err != nil {
			return err
		}
		found, err := cluster.Canopy(ctx, data, options)
		if err != nil {
			return points.NameScaleFlag(err)
		}
		clustering.SayCanopies(r, found)
		if err := r.Draw(func(page *report.Page) error { return clustering.DrawCanopies(ctx, page, data, found) }); err != nil {
			return err
		}
		if err := canopyModel.SaveAndAssign(ctx, r, flags.Model, &found.Model); err != nil {
			return err
		}
		return clustering.WriteClusters(ctx, r, &found.Clustering)
	}
}
