package cli

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/classify"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/regress"
	"github.com/quarry/quarry/table"
)

// A figure shows at most so many classes, and so many terms.
const drawnClasses, drawnTerms = 8, 20

// drawScores adds pictures of scores to the report, and reports whether it did.
func (r *run) drawScores(where string, s *learn.Scores) bool {
	switch {
	case !r.reportFile.wanted():
		return false
	case len(s.Classes) > 0:
		drawConfusion(&r.page, where, s)
		drawROC(&r.page, where, s)
	case len(s.Residuals) > 0:
		drawResiduals(&r.page, where, s.Residuals)
	default:
		return false
	}
	return true
}

// drawTraining scores the training rows for a report that has no such pictures yet. Of a large table it reads only a little.
func (s *supervised) drawTraining(ctx context.Context, m learn.Model, examples learn.Examples) error {
	if s.drawn || !s.r.reportFile.wanted() {
		return nil
	}
	where := "Training rows"
	if s.in.Report().Rows > smallTraining {
		where, examples.Blocks = "A sample of the training rows", firstBlocks.Apply(examples.Blocks, mr.None{})
	}
	scores, err := learn.Evaluate(ctx, m, examples.Data)
	if err == nil {
		s.drawn = s.r.drawScores(where, scores)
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
	if len(classes) > 2*drawnClasses || len(classes) > drawnClasses && len(strings.Join(classes, "")) > 60 {
		classes, caption = nil, caption+" These are the classes with the commonest mistakes."
		for _, c := range append(s.Worst(len(s.Confusion)), s.Confusion...) {
			for _, class := range []string{c.Actual, c.Predicted} {
				if len(classes) < drawnClasses && !slices.Contains(classes, class) {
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

// largest returns the positions of the n values that are furthest from zero, from the furthest.
func largest(values []float64, n int) (found []int) {
	for j, x := range values {
		if defined(x) != nil && (len(found) < n || math.Abs(x) > math.Abs(values[found[n-1]])) {
			found = append(found, j)
			slices.SortStableFunc(found, func(a, b int) int { return cmp.Compare(math.Abs(values[b]), math.Abs(values[a])) })
			found = found[:min(n, len(found))]
		}
	}
	return found
}

func largestBars(names []string, values []float64) (bars report.Bars) {
	for _, j := range largest(values, drawnTerms) {
		bars.Labels, bars.Values = append(bars.Labels, names[j]), append(bars.Values, values[j])
	}
	return bars
}

const unitsCaveat = "Each is per unit of its own column, so they compare only where the units do, as with --scale."

func (r *run) drawTerms(m *regress.Linear) error {
	return r.illustrate(func(page *report.Page) error {
		var names []string
		var coefficients, ts []float64
		for j, term := range m.Terms {
			if j > 0 || term.Name != "intercept" {
				names, coefficients, ts = append(names, term.Name), append(coefficients, term.Coefficient), append(ts, term.T)
			}
		}
		page.Add("Largest coefficients", unitsCaveat, largestBars(names, coefficients))
		if bars := largestBars(names, ts); len(bars.Values) > 0 {
			page.Add("Clearest effects", "Each coefficient over its standard error (t). Beyond ±2 it is unlikely to be chance.", bars)
		}
		return nil
	})
}

func (r *run) drawLinearClassifier(m *classify.Linear) error {
	return r.illustrate(func(page *report.Page) error {
		terms, classes, caveat := m.Encoder.Terms(), m.Scored(), unitsCaveat
		if m.Encoder.NumberWidth() == 0 || len(m.Encoder.Scaling.Factor) > 0 {
			caveat = ""
		}
		if _, weights := m.Coefficients(0); len(classes) == 1 {
			page.Add("Largest coefficients", "A positive one speaks for "+classes[0]+". "+caveat, largestBars(terms, weights))
		} else {
			if len(classes) > drawnClasses {
				classes, caveat = classes[:drawnClasses], "These are the first classes. "+caveat
			}
			page.Add("Largest coefficients", "A positive one speaks for its class. "+caveat, largestByClass(m, terms, classes))
		}
		page.Add("Objective", "The loss plus the penalty, after each pass.", report.Curve("pass", "objective", m.Objectives))
		return nil
	})
}

func largestByClass(m *classify.Linear, terms, classes []string) report.Heatmap {
	figure, byClass := report.Heatmap{Columns: classes, Corner: "term ↓ class →"}, make([][]float64, len(classes))
	var shown []int
	for k := range classes {
		_, byClass[k] = m.Coefficients(k)
		for _, j := range largest(byClass[k], drawnTerms/len(classes)) {
			if !slices.Contains(shown, j) {
				shown, figure.Rows = append(shown, j), append(figure.Rows, terms[j])
			}
		}
	}
	figure.Value = func(i, k int) float64 { return math.Round(1000*byClass[k][shown[i]]) / 1000 }
	return figure
}

// drawCurve shows a local regression on one column among its rows.
func (r *run) drawCurve(ctx context.Context, m *regress.Local, examples learn.Examples) error {
	if m.Encoder.Width() != 1 || len(examples.Numbers) != 2 {
		return nil
	}
	return r.illustrate(func(page *report.Page) error {
		const steps = 100
		sample, err := report.Sample(ctx, examples.Data)
		if err != nil || sample.Len == 0 {
			return err
		}
		plot := report.Plot{X: report.Axis{Label: examples.Numbers[0]}, Y: report.Axis{Label: examples.Label}, Lines: make([]report.Line, 1)}
		var xs []float64
		for row := range slices.Chunk(sample.Numbers, 2) {
			plot.Dots, xs = append(plot.Dots, report.Point{X: row[0], Y: row[1]}), append(xs, row[0])
		}
		grid := floats.Span(make([]float64, steps+1), floats.Min(xs), floats.Max(xs))
		queries, err := table.FromSlices(r.session, table.Slices{Numbers: slices.Collect(slices.Chunk(grid, 1)), NumberNames: m.Encoder.Numbers})
		if err != nil {
			return err
		}
		predictions, err := m.Predict(ctx, queries)
		if err != nil {
			return err
		}
		fitted, err := predictions.One(ctx)
		for i, y := range fitted.Values {
			plot.Lines[0].Points = append(plot.Lines[0].Points, report.Point{X: grid[i], Y: y})
		}
		page.Add("The fit", "The line is the prediction at each point, with a bandwidth of "+report.Number(m.Bandwidth)+".", plot)
		return err
	})
}
