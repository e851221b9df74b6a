package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/graph"
)

func (r *run) drawRanking(ranking *graph.PageRankResult) {
	r.barsOf("The highest ranks", "node", "rank")
	r.fromListing = append(r.fromListing, func(listing report.Table) {
		top := listing.Rows.Columns
		r.page.Finding = fmt.Sprintf("Node %.80s ranks highest of %s, with %.3g%% of the walk.", top[0].Text[0], count(ranking.Nodes, "node"), 100*top[1].Floats[0])
		curve := report.Curve("pass", "L1 change of the ranks", ranking.Residuals)
		curve.Y.Log = true
		r.page.Add("Convergence", "How much each pass changed the ranks.", curve)
	})
}

func (r *run) drawComponentSizes(found *graph.ComponentsResult) {
	var bars report.Bars
	for _, size := range slices.Backward(slices.Sorted(maps.Keys(found.Sizes))) {
		bars.Labels = append(bars.Labels, fmt.Sprintf("%s × %s", report.Number(float64(found.Sizes[size])), count(size, "node")))
		bars.Values = append(bars.Values, float64(size*found.Sizes[size]))
	}
	r.page.Add("Components by size", "The number of nodes in the components of each size, from the largest.", bars)
}

func (r *run) drawDegrees(found *graph.DegreesResult, undirected bool) {
	lines := []report.Line{{Name: "in"}, {Name: "out"}}
	var atLeast [2]int64
	for _, c := range slices.Backward(found.Counts) {
		for i, nodes := range []int64{c.In, c.Out} {
			if atLeast[i] += nodes; nodes > 0 {
				lines[i].Points = append(lines[i].Points, report.Point{X: float64(c.Degree), Y: float64(atLeast[i])})
			}
		}
	}
	if undirected {
		lines = []report.Line{{Points: lines[0].Points}}
	}
	r.page.Add("Degrees", "On these axes a power law is a straight line. Degree 0 is not shown.", report.Plot{
		X: report.Axis{Label: "degree", Log: true}, Y: report.Axis{Label: "nodes with at least that degree", Log: true}, Lines: lines,
	})
}

func (r *run) drawHops(plot *graph.DiameterResult) {
	line := report.Line{Name: "pairs"}
	for hops, pairs := range plot.Pairs {
		line.Points = append(line.Points, report.Point{X: float64(hops), Y: float64(pairs)})
	}
	last := line.Points[len(line.Points)-1]
	most := report.Line{Name: "90% of them", Guide: true, Points: []report.Point{{X: 0, Y: 0.9 * last.Y}, {X: last.X, Y: 0.9 * last.Y}}}
	r.page.Add("Hop plot", "The curve crosses the dashed line at the effective diameter.", report.Plot{
		X: report.Axis{Label: "hops", Whole: true}, Y: report.Axis{Label: "pairs within reach", FromZero: true}, Lines: []report.Line{line, most},
	})
}
