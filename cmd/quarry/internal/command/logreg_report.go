package command

import (
	"math"
	"slices"

	"github.com/quarry/quarry/classify"
	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/supervised"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
)

func drawLinearClassifier(r *frame.Run, m *classify.Linear) error {
	return r.Draw(func(page *report.Page) error {
		terms, classes, caveat := m.Encoder.Terms(), m.Scored(), supervised.UnitsCaveat
		if m.Encoder.NumberWidth() == 0 || len(m.Encoder.Scaling.Factor) > 0 {
			caveat = ""
		}
		_, weights := m.Coefficients(0)
		if len(classes) == 1 {
			page.Add("Largest coefficients", "A positive one speaks for "+classes[0]+". "+caveat, supervised.LargestBars(terms, weights))
		} else {
			if len(classes) > supervised.DrawnClasses {
				classes, caveat = classes[:supervised.DrawnClasses], "These are the first classes. "+caveat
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
		for _, j := range supervised.Largest(byClass[k], supervised.DrawnTerms/len(classes)) {
			if !slices.Contains(shown, j) {
				shown, figure.Rows = append(shown, j), append(figure.Rows, terms[j])
			}
		}
	}
	figure.Value = func(i, k int) float64 { return math.Round(1000*byClass[k][shown[i]]) / 1000 }
	return figure
}
