package command

import (
	"context"
	"slices"

	"github.com/quarry/quarry/boost"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/table/column"
)

// drawBoost adds the validation curve, and how the prediction moves with each of the top columns.
func drawBoost(ctx context.Context, page *report.Page, m *boost.Model, examples learn.Examples) error {
	const columns, mostClasses = 6, 7
	if len(m.ValidationLosses) > 0 {
		page.Add("The validation loss", "On rows that were not learnt from.", report.Curve("trees", boostLoss(m), m.ValidationLosses))
	}
	effects, err := m.Effects(ctx, examples.Data, columns)
	// Of two classes only the second is drawn, since the first mirrors it.
	outputs, first := []string{m.Encoder.Label}, 0
	if classes := m.Encoder.Classes; len(classes) > 0 {
		outputs, first = nil, len(classes)-len(m.Base)
		for _, class := range classes[first:min(len(classes), mostClasses)] {
			outputs = append(outputs, "p_"+class)
		}
	}
	for _, e := range effects {
		title, note := "The effect of "+e.Column, "The mean prediction when every row is given the same "+e.Column+"."
		plot := report.Plot{X: report.Axis{Label: e.Column}, Y: report.Axis{Label: "mean prediction"}}
		if slices.ContainsFunc(m.Encoder.Schema, func(s column.Spec) bool {
			return s.Name == e.Column && s.Role == column.Date && s.Dates != column.TimeOfDay
		}) {
			plot.X.Label += ", in days since 1970"
		}
		for k, output := range outputs {
			line, bars := report.Line{Name: output}, report.Bars{Labels: e.Levels}
			for i, means := range e.Means {
				bars.Values = append(bars.Values, means[first+k])
				if e.Levels == nil {
					line.Points = append(line.Points, report.Point{X: e.Values[i], Y: means[first+k]})
				}
			}
			plot.Lines = append(plot.Lines, line)
			if e.Levels != nil {
				page.Add(title+" on "+output, note, bars)
			}
		}
		if e.Levels == nil {
			page.Add(title, note, plot)
		}
	}
	return err
}
