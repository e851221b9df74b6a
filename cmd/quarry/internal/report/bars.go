package report

import (
	"io"
	"math"

	"github.com/quarry/quarry/internal/number"
)

const maxBars = 25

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
	values := b.Values[:min(len(b.Values), maxBars)]
	var low, high float64
	for _, x := range values {
		if number.IsFinite(x) {
			low, high = min(low, x), max(high, x)
		}
	}
	// percent returns a length as a percentage of the whole range, to one decimal.
	percent := func(x float64) float64 {
		if !number.IsFinite(x) || high == low {
			return 0
		}
		return math.Round(1000*x/(high-low)) / 10
	}
	bars := make([]bar, len(values))
	for i, x := range values {
		bars[i] = bar{Label: b.Labels[i], Value: Number(x), Left: percent(min(x, 0) - low), Width: percent(math.Abs(x))}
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
	}{bars, truncationNote(len(bars), len(b.Values), "values")})
}
