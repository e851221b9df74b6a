package cli

import (
	"context"

	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/decompose"
	"github.com/quarry/quarry/table"
)

func init() {
	register(command{
		name:    "ica",
		group:   structure,
		meaning: "Separate signals that the columns mix",
		about: `Independent components of the numeric columns, by FastICA. The result has component and its
unmixing row: the weights, in the input's units, that give the component from a centred row.

Components have a variance of 1, come by how much of the columns' variance they explain, and have
their largest weight positive. There are no more of them than the rank.`,
		memory:   "columns² numbers. The rows are cached, and spill.",
		examples: []string{"quarry ica examples/signals.csv --assign sources.csv"},
		define:   defineICA,
	})
}

var icaModel = registerModel("ica", predictComponents)

func defineICA(r *run) func(context.Context) error {
	flags := r.componentFlags("the turn of every direction, as 1 − |cos|,")
	return func(ctx context.Context) error {
		data, err := flags.read(ctx, r)
		if err != nil {
			return err
		}
		found, err := decompose.ICA(ctx, data, flags.options)
		if err != nil {
			return err
		}
		r.warn(found.Warnings...)
		record(r, "rank", found.Rank)
		r.find("Found %s in %s.", count(found.K(), "independent component"), count(data.Width, "column"))
		if r.sayWhyStopped(len(found.Residuals), found.Converged); !found.Converged {
			r.say("Components that are nearly Gaussian cannot be told apart, and never settle; try a smaller -k.")
		}
		err = r.illustrate(func(page *report.Page) error {
			return drawComponents(ctx, page, data, &found.Projection, found.Shares, found.Row)
		})
		if err != nil {
			return err
		}
		if err := icaModel.keep(ctx, r, flags.keep, &found.Projection); err != nil {
			return err
		}
		fields := append([]table.Field{{Name: "component", Kind: table.Int}}, numberFields(data)...)
		return r.emit(ctx, table.NewResult(r.session, fields, found.K(), func(i int, row *table.Row) {
			row.Int(int64(i + 1)).Float(found.Row(i)...)
		}))
	}
}
