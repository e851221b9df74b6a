package command

import (
	"context"
	"fmt"
	"slices"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/tricluster"
)

// draw adds density against size, and the first triclusters with a picture of each.
func (t *triclusterRun) draw(ctx context.Context, page *report.Page, found *tricluster.Result) error {
	sample, err := found.Sample(ctx, report.MostDots)
	if err != nil {
		return err
	}
	if len(sample) > 0 {
		_, cluster := tupleNouns(len(found.Columns))
		shown := frame.Count(found.Count, cluster)
		if int64(len(sample)) < found.Count {
			shown = fmt.Sprintf("A sample of %s from %s", report.Number(float64(len(sample))), shown)
		}
		t.drawMeasures(page, sample, shown)
	}
	if t.suggest > 0 {
		return nil // The page lists the suggestions.
	}
	first, err := found.Table(ctx, frame.ListedRows)
	if err != nil {
		return err
	}
	if err := t.ListFirstRows(ctx, first.Result); err != nil {
		return err
	}
	// The first two columns are drawn as a grid, and the next two as a few such grids.
	sides := slices.Repeat([]int{1}, len(found.Columns))
	copy(sides, []int{12, 10, 6})
	if len(sides) > 3 {
		sides[2], sides[3] = 3, 2
	}
	corners, err := found.Corners(ctx, report.TableRows, sides)
	for _, corner := range corners {
		filled := make([]byte, len(corner.Filled))
		for i, isFilled := range corner.Filled {
			filled[i] = '0'
			if isFilled {
				filled[i] = '1'
			}
		}
		t.Listing.Boxes = append(t.Listing.Boxes, report.Box{Axes: found.Columns, Members: corner.Members, Sizes: corner.Sizes, Filled: string(filled)})
	}
	return err
}

func (t *triclusterRun) drawMeasures(page *report.Page, sample []tricluster.Measure, shown string) {
	plot := report.Plot{X: report.Axis{Label: "volume", Log: true}, Y: report.Axis{Label: "density", FromZero: true}}
	if t.search.SkipDensity {
		plot.Y = report.Axis{Label: "generators", Log: true}
		for _, m := range sample {
			plot.Dots = append(plot.Dots, report.Point{X: m.Volume, Y: m.Generators})
		}
		page.Add("Generators against size", shown+".", plot)
		return
	}
	kept := report.Bars{Values: make([]float64, 10), Percent: true}
	for _, m := range sample {
		plot.Dots = append(plot.Dots, report.Point{X: m.Volume, Y: m.Density})
	}
	for i := range kept.Values {
		least, dense := float64(i+1)/10, 0
		for _, m := range sample {
			if m.Density >= least {
				dense++
			}
		}
		kept.Labels = append(kept.Labels, fmt.Sprintf("%.1f", least))
		kept.Values[i] = float64(dense) / float64(len(sample))
	}
	page.Add("Density against size", shown+". The strongest patterns are towards the top right.", plot)
	page.Add("Choosing a threshold", "The share of them that each --min-density would keep.", kept)
}
