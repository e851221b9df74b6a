package command

import (
	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/supervised"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/regress"
)

func drawTerms(r *frame.Run, m *regress.Linear) error {
	return r.Draw(func(page *report.Page) error {
		var names []string
		var coefficients, ts []float64
		for j, term := range m.Terms {
			if j > 0 || term.Name != "intercept" {
				names, coefficients, ts = append(names, term.Name), append(coefficients, term.Coefficient), append(ts, term.T)
			}
		}
		page.Add("Largest coefficients", supervised.UnitsCaveat, supervised.LargestBars(names, coefficients))
		if bars := supervised.LargestBars(names, ts); len(bars.Values) > 0 {
			page.Add("Clearest effects", "Each coefficient over its standard error (t). Beyond ±2 it is unlikely to be chance.", bars)
		}
		return nil
	})
}
