package report

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/table"
)

func TestFiguresOfLargeInputAreBounded(t *testing.T) {
	const n = 5000
	names := slices.Repeat([]string{"name"}, n)
	values := slices.Repeat([]float64{1}, n)
	points := slices.Repeat([]Point{{1, 1}}, n)
	heatmap := Heatmap{Rows: names, Columns: names, Value: func(int, int) float64 { return 1 }}
	steps := slices.Repeat([]Step{{Centres: points, Groups: make([]int, n)}}, 100)
	tableOf := func(columns int, cell string) Table {
		return Table{
			Fields: slices.Repeat([]table.Field{{Kind: table.Text}}, columns),
			Rows:   table.Batch{Len: n, Columns: slices.Repeat([]table.Column{{Text: slices.Repeat([]string{cell}, n)}}, columns)},
		}
	}
	withBoxes := tableOf(1, "x")
	withBoxes.Boxes = slices.Repeat([]Box{{Members: [][]string{names[:500]}, Filled: strings.Repeat("1", 6000)}}, n)
	list := Table{
		Fields: []table.Field{{Kind: table.TextList}},
		Rows:   table.Batch{Len: 1, Columns: []table.Column{{Text: names, Ends: []uint32{n}}}},
	}
	for name, c := range map[string]struct {
		figure Figure
		// The drawn figure should have item count times, and the note.
		item  string
		count int
		note  string
	}{
		"bars":       {Bars{Labels: names, Values: values}, "<i ", 25, "The first 25 of 5,000 values."},
		"heatmap":    {heatmap, `<td class="s9" title`, 80 * 80, "The first 80 of 5,000 rows. The first 80 of 5,000 columns."},
		"dots":       {Plot{Dots: points}, "<use ", 2000, ""},
		"line":       {Plot{Lines: []Line{{Points: points}}}, "310,173 ", 400, ""},
		"steps":      {Plot{Dots: points, Steps: steps}, `"label"`, 24, ""},
		"centres":    {Plot{Dots: points, Steps: steps}, `<circle r="9"`, 300, ""},
		"ellipses":   {Plot{Ellipses: make([]Ellipse, n)}, "<polyline", 300, ""},
		"table":      {tableOf(30, "x"), "<td>", 200 * 24, "The first 24 of 30 columns. The first 200 rows;"},
		"long cells": {tableOf(20, strings.Repeat("x", 999)), strings.Repeat("x", 200) + "…<", 30 * 20, "The first 30 rows;"},
		"list":       {list, "name", 12, "4,988 more"},
		"boxes":      {withBoxes, `"filled"`, 40, ""},
	} {
		var drawn strings.Builder
		testkit.Check(t, c.figure.draw(&drawn))
		if got := strings.Count(drawn.String(), c.item); got != c.count {
			t.Errorf("%s: got %d items, want %d", name, got, c.count)
		}
		if !strings.Contains(drawn.String(), c.note) {
			t.Errorf("%s: the note %q is missing", name, c.note)
		}
	}
}

func TestDownsampleKeepsBothEnds(t *testing.T) {
	if got := downsample([]int{0, 1, 2, 3, 4, 5, 6}, 4); !slices.Equal(got, []int{0, 2, 4, 6}) {
		t.Errorf("got %v", got)
	}
}

func TestTicks(t *testing.T) {
	for _, c := range []struct {
		axis      Axis
		low, high float64
		want      string
	}{
		{Axis{}, 0, 1, "0 0.2 0.4 0.6 0.8 1"},
		{Axis{Whole: true}, 1, 3, "1 2 3"},
		{Axis{FromZero: true}, 2000, 2500, "0 500 1k 1.5k 2k 2.5k"},
		{Axis{}, 2000, 2004, "2000 2001 2002 2003 2004"},
		{Axis{}, -2e6, 2e6, "-2M -1M 0 1M 2M"},
		{Axis{}, 1e-6, 4e-6, "1e-6 2e-6 3e-6 4e-6"},
		{Axis{Log: true}, 2, 6, "2 3 4 5 6"},
		{Axis{Log: true}, 1, 50, "1 2 5 10 20 50"},
		{Axis{Log: true}, 1, 1e12, "1 100k 10G"},
	} {
		s := newScale(c.axis, 0, 100)
		s.include(c.low)
		s.include(c.high)
		s.addMargin()
		var labels []string
		for _, tick := range s.ticks() {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, " "); got != c.want {
			t.Errorf("%+v from %g to %g: got %q, want %q", c.axis, c.low, c.high, got, c.want)
		}
	}
}

func TestNumber(t *testing.T) {
	for x, want := range map[float64]string{0: "0", 1234567: "1,234,567", 1234.56: "1,235", 1.0 / 3: "0.3333", 1.5e-7: "1.5e-7", 2e20: "2e20", math.NaN(): "–"} {
		if got := Number(x); got != want {
			t.Errorf("Number(%g) = %q, want %q", x, got, want)
		}
	}
}
