package report

import (
	"math"
	"strconv"

	"github.com/quarry/quarry/internal/number"
)

// An Axis is one direction of a [Plot].
type Axis struct {
	Label string
	// Log leaves out values that are not above zero.
	Log bool
	// FromZero extends the axis to zero, and Whole puts ticks at whole numbers only.
	FromZero, Whole bool
}

// A scale takes an axis's values to pixels.
type scale struct {
	Axis
	least, most float64 // after the logarithm, if there is one
	from, to    float64
}

func newScale(axis Axis, from, to float64) *scale {
	s := &scale{axis, math.Inf(1), math.Inf(-1), from, to}
	if axis.FromZero {
		s.include(0)
	}
	return s
}

func (s *scale) straighten(x float64) float64 {
	if s.Log {
		return math.Log10(x)
	}
	return x
}

func (s *scale) include(x float64) {
	if x = s.straighten(x); number.IsFinite(x) {
		s.least, s.most = min(s.least, x), max(s.most, x)
	}
}

// settle leaves a margin around the values, and makes up a range if they have none.
func (s *scale) settle() {
	if s.least > s.most {
		s.least, s.most = 0, 1
	}
	margin := 0.04 * (s.most - s.least)
	if margin <= 1e-14*math.Abs(s.most) {
		margin = max(0.05*math.Abs(s.most), 0.5)
	}
	if s.most += margin; !s.FromZero || s.least < 0 {
		s.least -= margin
	}
}

// unit returns the values that one pixel spans.
func (s *scale) unit() float64 { return (s.most - s.least) / math.Abs(s.to-s.from) }

// widen gives a pixel the span of unit, about the same middle.
func (s *scale) widen(unit float64) {
	middle, half := (s.least+s.most)/2, unit*math.Abs(s.to-s.from)/2
	s.least, s.most = middle-half, middle+half
}

func (s *scale) pixel(x float64) float64 {
	return math.Round(10*(s.from+(s.straighten(x)-s.least)/(s.most-s.least)*(s.to-s.from))) / 10
}

type tick struct {
	At    float64
	Label string
}

// ticks returns about five round values.
func (s *scale) ticks() (ticks []tick) {
	least, most := s.least, s.most
	if s.Log && most-least >= 1 && most-least < 3 {
		for power := math.Floor(least); power < most; power++ {
			for _, factor := range []float64{1, 2, 5} {
				if x := factor * math.Pow(10, power); least <= math.Log10(x) && math.Log10(x) <= most {
					ticks = append(ticks, tick{s.pixel(x), tickLabel(x, x)})
				}
			}
		}
		return ticks
	}
	byPowers := s.Log && most-least >= 3
	if s.Log && !byPowers {
		least, most = math.Pow(10, least), math.Pow(10, most)
	}
	step := roundStep((most - least) / 6)
	if s.Whole || byPowers {
		step = max(step, 1)
	}
	for i, first := 0.0, math.Ceil(least/step); (first+i)*step <= most && i < 12; i++ {
		x := (first + i) * step
		label := tickLabel(x, step)
		if byPowers {
			x = math.Pow(10, x)
			label = tickLabel(x, x)
		}
		ticks = append(ticks, tick{s.pixel(x), label})
	}
	return ticks
}

// roundStep returns the least of 1, 2 and 5 times a power of ten that is no less than x.
func roundStep(x float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(x)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= x {
			return factor * power
		}
	}
	return 10 * power
}

// tickLabel writes a multiple of step with the digits that tell it from its neighbours.
func tickLabel(x, step float64) string {
	if x == 0 {
		return "0"
	}
	digits := int(math.Floor(math.Log10(math.Abs(x))+1e-9)-math.Floor(math.Log10(step)+1e-9)) + 1
	for _, unit := range []struct {
		size   float64
		suffix string
	}{{1e9, "G"}, {1e6, "M"}, {1e3, "k"}, {1, ""}} {
		if size := math.Abs(x) / unit.size; size < 1e3 && size >= 1 && (unit.size != 1e3 || step >= 500) || unit.size == 1 && size >= 1e-4 && size < 1e6 {
			rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x/unit.size, 'g', digits, 64), 64)
			return strconv.FormatFloat(rounded, 'f', -1, 64) + unit.suffix
		}
	}
	return significant(x, digits)
}
