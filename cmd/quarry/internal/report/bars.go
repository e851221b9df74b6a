package report

import (
	"io"
	"math"

	"github.com/quarry/quarry/internal/number"
)

const mostBars = 25

// Bars compares named values. They may be negative.
type Bars struct {
	Labels []string
	Values []float64
	// Coloured gives bar i the colour and mark of group i in a [Plot].
	Coloured bool
	// Percent shows the values, which are shares, as percentages.
	Percent bool
}

func (Bars) wide() bool { return false }

func (b Bars) draw(w io.Writer) error {
	type bar struct {
		Label, Value string
		Left, Width  float64
		Group        int
	}
	values := b.Values[:min(len(b.Values), mostBars)]
	var least, most float64
	for _, x := range values {
		if number.IsFinite(x) {
			least, most = min(least, x), max(most, x)
		}
	}
	percent := func(x float64) float64 {
		if !number.IsFinite(x) || most == least {
			return 0
		}
		return math.Round(1000*x/(most-least)) / 10
	}
	bars := make([]bar, len(values))
	for i, x := range values {
		bars[i] = bar{b.Labels[i], Number(x), percent(min(x, 0) - least), percent(math.Abs(x)), 0}
		if b.Percent {
			bars[i].Value = Number(math.Round(1000*x)/10) + "%"
		}
		if b.Coloured {
			bars[i].Group = i % colours
		} else if x < 0 {
			bars[i].Group = 1
		}
	}
	return templates().ExecuteTemplate(w, "bars", struct {
		Bars []bar
		Note string
	}{bars, leftOut(len(bars), len(b.Values), "values")})
}
