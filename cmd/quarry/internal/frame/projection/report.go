package projection

import (
	"context"
	"fmt"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/decompose"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// Draw adds the scree, the projected rows and the weights.
func Draw(ctx context.Context, page *report.Page, data table.Data, p *decompose.Projection, shares []float64, weights func(i int) []float64) error {
	names := Numbered("component ", 1, len(shares))
	page.Add("Variance by component", "Each component's share of the total.", report.Bars{Labels: names, Values: shares, Percent: true})
	sample, err := report.Sample(ctx, data)
	if err != nil {
		return err
	}
	dots, err := Project(ctx, p, WithRows(data, sample))
	if err != nil {
		return err
	}
	plot := report.Plot{X: report.Axis{Label: names[0]}, Dots: dots, SameUnits: len(names) > 1}
	plot.Y.Label = "place in the sample"
	if len(names) > 1 {
		plot.Y.Label = names[1]
	}
	page.Add("The rows, projected", fmt.Sprintf("%s, from all over the input.", frame.Count(len(dots), "row")), plot)
	columns := table.NumberNames(data.Numbers, data.Width)
	page.Add("What each component is made of", "Blue weights are positive and orange ones negative.", report.Heatmap{
		Rows: names[:min(len(names), 12)], Columns: columns, Value: func(i, j int) float64 { return weights(i)[j] },
	})
	return nil
}

// WithRows returns a table like data that has only the given rows.
func WithRows(data table.Data, rows table.Block) table.Data {
	data.Blocks = mr.FromSlice(data.Session(), []table.Block{rows}).Dataset
	data.Original = nil
	return data
}

// Project returns each row's first two components or, if there is only one, that and the row's number.
func Project(ctx context.Context, p *decompose.Projection, data table.Data) (dots []report.Point, err error) {
	result, err := p.Predict(data)
	if err != nil {
		return nil, err
	}
	err = result.Batches.Each(ctx, func(batches []table.Batch) error {
		for _, batch := range batches {
			for i, x := range batch.Columns[0].Floats {
				dot := report.Point{X: x, Y: float64(len(dots) + 1)}
				if len(batch.Columns) > 1 {
					dot.Y = batch.Columns[1].Floats[i]
				}
				dots = append(dots, dot)
			}
		}
		return nil
	})
	return dots, err
}

// Numbered returns n names that count up from first.
func Numbered(prefix string, first, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, first+i)
	}
	return names
}
