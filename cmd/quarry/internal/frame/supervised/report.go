package supervised

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A figure shows at most so many classes, and so many terms.
const (
	DrawnClasses = 8
	DrawnTerms   = 20
)

// drawScores adds pictures of scores to the report, and reports whether it did.
func drawScores(r *frame.Run, where string, s *learn.Scores) bool {
	switch {
	case !r.ReportFile.Wanted():
		return false
	case len(s.Classes) > 0:
		drawConfusion(&r.Page, where, s)
		drawROC(&r.Page, where, s)
	case len(s.Residuals) > 0:
		drawResiduals(&r.Page, where, s.Residuals)
	default:
		return false
	}
	return true
}

// DrawTraining scores the training rows for a report that has no such pictures yet. Of a large table it reads only a little.
func (s *Training) DrawTraining(ctx context.Context, m learn.Model, examples learn.Examples) error {
	if s.drawn || !s.Run.ReportFile.Wanted() {
		return nil
	}
	where := "Training rows"
	if s.Input.Report().Rows > learn.SmallTraining {
		where, examples.Blocks = "A sample of the training rows", firstBlocks.Apply(examples.Blocks, mr.None{})
	}
	scores, err := learn.Evaluate(ctx, m, examples.Data)
	if err == nil {
		s.drawn = drawScores(s.Run, where, scores)
	}
	return err
}

var firstBlocks = mr.Define("report.rows", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
	const mostPartitions = 32
	every := 1 + blocks.Partitions()/mostPartitions
	return mr.MapPartitions(blocks, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[table.Block]) error {
		if t.Partition()%every == 0 {
			for block := range in.Records() {
				out.Emit(block)
				break
			}
		}
		return nil
	})
})

func drawConfusion(page *report.Page, where string, s *learn.Scores) {
	classes, caption := s.Classes, where+". Each cell is shaded by its share of the actual class; mistakes lie off the diagonal."
	if len(classes) > 2*DrawnClasses || len(classes) > DrawnClasses && len(strings.Join(classes, "")) > 60 {
		classes, caption = nil, caption+" These are the classes with the commonest mistakes."
		for _, c := range append(s.Worst(len(s.Confusion)), s.Confusion...) {
			for _, class := range []string{c.Actual, c.Predicted} {
				if len(classes) < DrawnClasses && !slices.Contains(classes, class) {
					classes = append(classes, class)
				}
			}
		}
	}
	cells, totals := map[[2]string]float64{}, map[string]float64{}
	for _, c := range s.Confusion {
		cells[[2]string{c.Actual, c.Predicted}] = float64(c.Rows)
		totals[c.Actual] += float64(c.Rows)
	}
	rows := func(i, j int) float64 { return cells[[2]string{classes[i], classes[j]}] }
	page.Add("Confusion", caption, report.Heatmap{
		Rows: classes, Columns: classes, Corner: "actual ↓ predicted →", Value: rows,
		Shade: func(i, j int) float64 { return rows(i, j) / max(1, totals[classes[i]]) },
	})
}

func drawROC(page *report.Page, where string, s *learn.Scores) {
	if len(s.ROC) == 0 {
		return
	}
	curve := []report.Point{{}}
	for i, rate := range s.ROC {
		curve = append(curve, report.Point{X: float64(i) / float64(len(s.ROC)-1), Y: rate})
	}
	page.Add("ROC curve", where+". The area under it is "+report.Number(s.AUC)+"; guessing would give the diagonal.", report.Plot{
		X: report.Axis{Label: "false positive rate"}, Y: report.Axis{Label: "true positive rate"},
		Lines: []report.Line{{Points: curve}, {Points: []report.Point{{}, {X: 1, Y: 1}}, Guide: true}},
	})
}

func drawResiduals(page *report.Page, where string, residuals []learn.Residual) {
	var actual, missed []report.Point
	low, high := math.Inf(1), math.Inf(-1)
	for _, row := range residuals {
		actual, missed = append(actual, report.Point{X: row.Predicted, Y: row.Actual}), append(missed, report.Point{X: row.Predicted, Y: row.Actual - row.Predicted})
		low, high = min(low, row.Predicted), max(high, row.Predicted)
	}
	predicted := report.Axis{Label: "predicted"}
	page.Add("Actual against predicted", where+". A perfect fit would lie on the line.", report.Plot{
		X: predicted, Y: report.Axis{Label: "actual"}, Dots: actual,
		Lines: []report.Line{{Points: []report.Point{{X: low, Y: low}, {X: high, Y: high}}, Guide: true}},
	})
	page.Add("Residuals", "A curve or a funnel here is a pattern that the model has missed.", report.Plot{
		X: predicted, Y: report.Axis{Label: "actual − predicted"}, Dots: missed,
		Lines: []report.Line{{Points: []report.Point{{X: low}, {X: high}}, Guide: true}},
	})
}

// Largest returns the positions of the n values that are furthest from zero, from the furthest.
func Largest(values []float64, n int) (found []int) {
	for j, x := range values {
		if Defined(x) != nil && (len(found) < n || math.Abs(x) > math.Abs(values[found[n-1]])) {
			found = append(found, j)
			slices.SortStableFunc(found, func(a, b int) int { return cmp.Compare(math.Abs(values[b]), math.Abs(values[a])) })
			found = found[:min(n, len(found))]
		}
	}
	return found
}

// LargestBars returns a bar for each of the largest values.
func LargestBars(names []string, values []float64) (bars report.Bars) {
	for _, j := range Largest(values, DrawnTerms) {
		bars.Labels, bars.Values = append(bars.Labels, names[j]), append(bars.Values, values[j])
	}
	return bars
}

// UnitsCaveat is the caption of a figure of coefficients.
const UnitsCaveat = "Each is per unit of its own column, so they compare only where the units do, as with --scale."
