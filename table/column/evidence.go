package column

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/view"
)

// NumericSample is how many cells of a column of numbers are looked at closely.
const NumericSample = 200

// Evidence counts what the first cells of a column hold. The zero value has seen none.
type Evidence struct {
	// Missing counts the empty cells, markers and placeholders, and markers holds a few of those.
	Missing int
	markers []string
	// Fractions counts the numbers that are not whole.
	Fractions int
	// Largest is the largest magnitude among the first NumericSample numbers.
	Largest float64
	// numbers counts the cells that are numbers with either decimal mark, and texts the others.
	numbers, texts int
	// quantities counts those of the texts that are dates, times or amounts with a unit.
	quantities int
	// points and commas count the numbers that can be read with that decimal mark alone.
	points, commas int
	// eitherComma and eitherPoint are values such as 1,234 and 1.234.
	eitherComma, eitherPoint string
	// thousands is set by a value such as 12.500, small by a whole one under 1000, and large by one from there on.
	thousands, small, large bool
	// inexact counts the numbers that a float would not keep, such as 007.
	inexact int
}

// EvidenceOf counts some cells.
func EvidenceOf(cells []string) (e Evidence) {
	for _, cell := range cells {
		e.Add(view.Bytes(cell))
	}
	return e
}

// Add counts a cell.
func (e *Evidence) Add(cell []byte) {
	const shownMarkers = 4
	if text := view.String(bytes.TrimSpace(cell)); number.IsMissing(text) || IsPlaceholder(text) {
		e.Missing++
		if text != "" && len(e.markers) < shownMarkers && !slices.Contains(e.markers, text) {
			e.markers = append(e.markers, strings.Clone(text))
		}
		return
	}
	if startsAsWord(cell[0]) {
		e.addText(cell)
		return
	}
	x, y, point, comma := number.ParseBoth(cell)
	switch {
	case point == Invalid && comma == Invalid:
		e.addText(cell)
		return
	case comma == Invalid:
		e.points++
	case point == Invalid:
		e.commas, x = e.commas+1, y
	case x != y && bytes.IndexByte(cell, ',') >= 0:
		e.eitherComma = firstOf(e.eitherComma, cell)
	case x != y:
		e.eitherPoint = firstOf(e.eitherPoint, cell)
		e.thousands = e.thousands || cell[len(cell)-1] == '0'
	default:
		e.noteWhole(x)
	}
	e.addValue(cell, x)
}

func (e *Evidence) addText(cell []byte) {
	// The test is slow, so it is not tried in a column that is plainly text.
	const trial = 8
	e.texts++
	if e.quantities+trial > e.texts/2 && IsQuantity(view.String(cell)) {
		e.quantities++
	}
}

// startsAsWord spares the parsing of most text. An i may start an infinity.
func startsAsWord(first byte) bool { return first|0x20-'a' < 26 && first|0x20 != 'i' }

// AddPlain is Add for a cell that is known to be x, with no groups and no comma.
func (e *Evidence) AddPlain(cell []byte, x float64) {
	switch point := bytes.IndexByte(cell, '.'); {
	case point < 0:
		e.noteWhole(x)
	case point+4 == len(cell) && (e.points == 0 || e.commas > 0):
		e.Add(cell) // The point could separate thousands.
		return
	default:
		e.points++
	}
	e.addValue(cell, x)
}

func (e *Evidence) noteWhole(x float64) {
	e.large = e.large || math.Abs(x) >= 1000
	e.small = e.small || x != 0 && math.Abs(x) < 1000
}

// Settled reports whether more plain numbers can change nothing but the counts.
func (e *Evidence) Settled() bool {
	return e.points > 0 && e.Fractions > 0 && e.commas == 0 && e.Numeric()
}

// AddSettled counts n plain numbers, once Settled is true.
func (e *Evidence) AddSettled(n int) { e.numbers += n }

func (e *Evidence) addValue(cell []byte, x float64) {
	e.numbers++
	if e.numbers <= NumericSample {
		e.Largest = max(e.Largest, math.Abs(x))
	}
	if math.Abs(x) < 1<<53 && x != float64(int64(x)) {
		e.Fractions++
	}
	if LosesDigits(cell, x) {
		e.inexact++
	}
}

// Numeric reports whether most of the values that are not missing are numbers.
func (e *Evidence) Numeric() bool { return e.numbers > e.texts }

// Quantitative is Numeric with dates, times and amounts counted as numbers.
func (e *Evidence) Quantitative() bool { return e.numbers+e.quantities > e.texts-e.quantities }

// OnlyNumbers reports whether there are numbers and no text.
func (e *Evidence) OnlyNumbers() bool { return e.numbers > 0 && e.texts == 0 }

// Exact reports whether floats keep all the digits of the numbers.
func (e *Evidence) Exact() bool { return e.inexact == 0 }

// Len returns the number of cells.
func (e *Evidence) Len() int { return e.numbers + e.texts + e.Missing }

// LosesDigits reports whether a cell would lose digits as the float x: its leading zeros, or the last of many.
func LosesDigits(cell []byte, x float64) bool {
	return HasLeadingZero(cell) || math.Abs(x) >= 1<<53 && len(bytes.Trim(cell, "+-0123456789")) == 0
}

// HasLeadingZero reports whether a cell starts as 007 does.
func HasLeadingZero(cell []byte) bool { return len(cell) > 1 && cell[0] == '0' && cell[1]-'0' <= 9 }

func firstOf(kept string, cell []byte) string {
	if kept == "" {
		return string(cell)
	}
	return kept
}

// isNumber reports whether a cell is a number with either decimal mark.
func isNumber(cell string) bool {
	if cell == "" || startsAsWord(cell[0]) {
		return false
	}
	_, _, point, comma := number.ParseBoth(view.Bytes(cell))
	return point != Missing && (point != Invalid || comma != Invalid)
}

// IsQuantity reports whether a cell by itself is a number, an amount with its unit, a date or a time.
func IsQuantity(cell string) bool {
	if amount, unit, _ := cutUnit(cell); isNumber(cell) || unit != "" && isNumber(amount) {
		return true
	}
	return slices.ContainsFunc([]DateOrder{DayFirst, MonthFirst, TimeOfDay}, func(order DateOrder) bool {
		_, ok := parseDate(cell, order)
		return ok
	})
}
