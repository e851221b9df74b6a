package report

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/quarry/quarry/internal/number"
)

// MostDots is how many dots a [Plot] shows; more are thinned evenly.
const MostDots = 2000

const (
	colours       = 7
	marks         = 4
	mostLinePoint = 400
	mostCentres   = 300
	mostSteps     = 24
	// The plotting area, within a picture of 560 by 380.
	plotLeft, plotRight, plotTop, plotBottom = 72, 548, 10, 336
)

// A Point is a place in a plot's own units.
type Point struct{ X, Y float64 }

// A Line joins points.
type Line struct {
	Name   string
	Points []Point
	// Guide draws it faintly, as something to compare with.
	Guide bool
}

// An Ellipse is the unit circle under the map (u, v) → Centre + u·A + v·B.
type Ellipse struct{ Centre, A, B Point }

// A Step is one state of a clustering.
type Step struct {
	Label   string
	Centres []Point
	// Groups holds the centre of each dot.
	Groups []int
}

// A Plot shows dots and lines on two axes.
type Plot struct {
	X, Y Axis
	// SameUnits makes equal distances look equal in both directions.
	SameUnits bool
	Lines     []Line
	Dots      []Point
	// Steps colour the dots. The last is shown, and a reader can go through the others.
	Steps []Step
	// Ellipses take the colours of the groups in turn.
	Ellipses []Ellipse
}

// Curve returns a plot of values against 1, 2, 3 and so on.
func Curve(x, y string, values []float64) Plot {
	points := make([]Point, len(values))
	for i, value := range values {
		points[i] = Point{float64(i + 1), value}
	}
	return Plot{X: Axis{Label: x, Whole: true}, Y: Axis{Label: y}, Lines: []Line{{Points: points}}}
}

func (Plot) wide() bool { return false }

// thin keeps at most n items, evenly spaced, with the first and the last.
func thin[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	kept := make([]T, n)
	for i := range kept {
		kept[i] = items[i*(len(items)-1)/(n-1)]
	}
	return kept
}

type frame struct{ x, y *scale }

func (p Plot) frame() frame {
	f := frame{newScale(p.X, plotLeft, plotRight), newScale(p.Y, plotBottom, plotTop)}
	include := func(points []Point) {
		for _, point := range points {
			f.x.include(point.X)
			f.y.include(point.Y)
		}
	}
	include(p.Dots)
	for _, line := range p.Lines {
		include(line.Points)
	}
	for _, step := range p.Steps {
		include(step.Centres)
	}
	f.x.settle()
	f.y.settle()
	// Beyond this, the narrower direction would be too thin to see anything in.
	if unit := max(f.x.unit(), f.y.unit()); p.SameUnits && unit < 8*min(f.x.unit(), f.y.unit()) {
		f.x.widen(unit)
		f.y.widen(unit)
	}
	return f
}

// place returns a point's pixels. One that cannot be drawn goes outside the picture, where it keeps its turn.
func (f frame) place(p Point) Point {
	if placed := (Point{f.x.pixel(p.X), f.y.pixel(p.Y)}); number.IsFinite(placed.X) && number.IsFinite(placed.Y) {
		return placed
	}
	return Point{-99, -99}
}

type drawnDot struct {
	Point
	Colour, Mark, Number int
}

func dotOf(at Point, group int) drawnDot { return drawnDot{at, group % colours, group % marks, group} }

type drawnLine struct {
	Line
	Path   string
	Colour int
	Dots   []Point
}

func (f frame) line(line Line, colour int) drawnLine {
	drawn := drawnLine{Line: line, Colour: colour % colours}
	var path strings.Builder
	for _, point := range thin(line.Points, mostLinePoint) {
		if at := f.place(point); at.X >= 0 {
			fmt.Fprintf(&path, "%g,%g ", at.X, at.Y)
			if len(line.Points) <= 40 && !line.Guide {
				drawn.Dots = append(drawn.Dots, at)
			}
		}
	}
	drawn.Path = path.String()
	return drawn
}

func (f frame) ellipse(e Ellipse, colour int) drawnLine {
	points := make([]Point, 49)
	for i := range points {
		v, u := math.Sincos(2 * math.Pi * float64(i) / 48)
		points[i] = Point{e.Centre.X + u*e.A.X + v*e.B.X, e.Centre.Y + u*e.A.Y + v*e.B.Y}
	}
	var path strings.Builder
	for _, point := range points {
		if x, y := f.x.pixel(point.X), f.y.pixel(point.Y); number.IsFinite(x) && number.IsFinite(y) {
			fmt.Fprintf(&path, "%g,%g ", x, y)
		}
	}
	return drawnLine{Path: path.String(), Colour: colour % colours}
}

type drawnStep struct {
	Label   string       `json:"label"`
	Centres [][2]float64 `json:"centres"`
	Groups  []int        `json:"groups"`
}

type drawnPlot struct {
	Plot
	XTicks, YTicks []tick
	Paths, Rings   []drawnLine
	Marks, Centres []drawnDot
	History        []drawnStep
	Legend         bool
}

func (p Plot) draw(w io.Writer) error {
	f := p.frame()
	d := drawnPlot{Plot: p, XTicks: f.x.ticks(), YTicks: f.y.ticks()}
	for i, line := range p.Lines {
		d.Paths, d.Legend = append(d.Paths, f.line(line, i)), d.Legend || line.Name != ""
	}
	for i, e := range p.Ellipses[:min(len(p.Ellipses), mostCentres)] {
		d.Rings = append(d.Rings, f.ellipse(e, i))
	}
	last := drawnStep{Groups: make([]int, min(len(p.Dots), MostDots))}
	for _, step := range thin(p.Steps, mostSteps) {
		last = drawnStep{Label: step.Label, Groups: thin(step.Groups, MostDots)}
		for _, centre := range step.Centres[:min(len(step.Centres), mostCentres)] {
			at := f.place(centre)
			last.Centres = append(last.Centres, [2]float64{at.X, at.Y})
		}
		d.History = append(d.History, last)
	}
	for i, dot := range thin(p.Dots, MostDots) {
		d.Marks = append(d.Marks, dotOf(f.place(dot), last.Groups[i]))
	}
	for i, centre := range last.Centres {
		d.Centres = append(d.Centres, dotOf(Point{centre[0], centre[1]}, i))
	}
	return templates().ExecuteTemplate(w, "plot", d)
}
