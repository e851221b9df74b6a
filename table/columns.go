package table

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"sync"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/view"
)

// numericSample is how many cells a numeric column keeps in its Sample.
const numericSample = 200

// A tally counts what the first cells of a column hold.
type tally struct {
	filled, missing int // missing ones are not among the filled
	numbers         int // in either style
	// points and commas count the numbers that can be read in that style alone.
	points, commas int
	// eitherComma and eitherPoint are values such as 1,234 and 1.234.
	eitherComma, eitherPoint string
	fractions                int
	// ids counts the numbers that a float would not keep, such as 007.
	ids   int
	units int
	unit  string
}

// add counts a cell.
func (t *tally) add(cell []byte) {
	if number.IsMissing(cell) {
		t.missing++
		return
	}
	if letter := cell[0] | 0x20; letter >= 'a' && letter <= 'z' && letter != 'i' && letter != 'n' {
		t.addText(cell)
		return
	}
	x, point := number.Style{}.Parse(cell)
	y, comma := number.Style{Comma: true}.Parse(cell)
	switch {
	case point == number.Missing:
		t.missing++
		return
	case point == number.Invalid && comma == number.Invalid:
		t.addText(cell)
		return
	case comma == number.Invalid:
		t.points++
	case point == number.Invalid:
		t.commas, x = t.commas+1, y
	case x != y && bytes.IndexByte(cell, ',') >= 0:
		t.eitherComma = firstOf(t.eitherComma, cell)
	case x != y:
		t.eitherPoint = firstOf(t.eitherPoint, cell)
	}
	t.addValue(cell, x)
}

func (t *tally) addText(cell []byte) {
	// The pattern is slow, so it is not tried in a column that is plainly text.
	if t.filled++; t.units+t.numbers+8 > t.filled/4 && hasUnit(cell) {
		t.units, t.unit = t.units+1, firstOf(t.unit, cell)
	}
}

// addPlain is add for a cell that is known to be x, with no groups and no comma.
func (t *tally) addPlain(cell []byte, x float64) {
	switch point := bytes.IndexByte(cell, '.'); {
	case point < 0:
	case point+4 == len(cell) && (t.points == 0 || t.commas > 0):
		t.add(cell) // The point could separate thousands.
		return
	default:
		t.points++
	}
	t.addValue(cell, x)
}

// settled reports whether more plain numbers can change nothing but the counts.
func (t *tally) settled() bool {
	return t.points > 0 && t.fractions > 0 && t.commas == 0 && t.numeric()
}

func (t *tally) addSettled(n int) { t.filled, t.numbers = t.filled+n, t.numbers+n }

func (t *tally) addValue(cell []byte, x float64) {
	t.filled++
	t.numbers++
	if math.Abs(x) < 1<<53 && x != float64(int64(x)) {
		t.fractions++
	}
	if isIDLike(cell, x) {
		t.ids++
	}
}

// isIDLike reports whether a cell would lose digits as the float x: its leading zeros, or the last of many.
func isIDLike(cell []byte, x float64) bool {
	return hasLeadingZero(cell) || math.Abs(x) >= 1<<53 && len(bytes.Trim(cell, "+-0123456789")) == 0
}

func hasLeadingZero(cell []byte) bool { return len(cell) > 1 && cell[0] == '0' && cell[1]-'0' <= 9 }

func firstOf(kept string, cell []byte) string {
	if kept == "" {
		return string(cell)
	}
	return kept
}

var unitPattern = sync.OnceValue(func() *regexp.Regexp {
	const amount = `[-+]?\d[\d.,' ]*`
	return regexp.MustCompile(`^(?:[-+(]?(?:[A-Z]{0,2}\p{Sc}|(?:USD|EUR|GBP|CHF|JPY) ) ?` + amount + `\)?[kKmM]?|` +
		amount + `\x{a0}?(?:\p{Sc}|[%‰°]\pL?|\pL{1,4}(?:/\pL{1,3})?[²³]?))$`)
})

func hasUnit(cell []byte) bool {
	return len(cell) <= 32 && bytes.ContainsAny(cell, "0123456789") && unitPattern().Match(cell)
}

func (t *tally) numeric() bool { return 2*t.numbers > t.filled }

func errEitherMark(quoted string) error {
	return fmt.Errorf(`%s could have a decimal mark or grouped digits (say which mark is decimal: --decimal . or --decimal ,)`, quoted)
}

// typeColumns decides the type and decimal mark of columns that have their names, from their tallies.
func typeColumns(columns []InputColumn, tallies []tally, decimal string) {
	// A column that shows no mark of its own is taken to be like the others.
	commaColumns, pointColumns := 0, 0
	for _, t := range tallies {
		if t.numeric() && t.commas > t.points {
			commaColumns++
		} else if t.numeric() && t.points > 0 {
			pointColumns++
		}
	}
	for i := range columns {
		c, t := &columns[i], &tallies[i]
		switch {
		case decimal != "":
			c.style = number.Style{Comma: decimal == ","}
		case t.commas+t.points > 0:
			c.style = number.Style{Comma: t.commas > t.points}
		case t.eitherComma != "":
			c.unreadable = errEitherMark(excerpt(t.eitherComma))
		case t.eitherPoint != "" && commaColumns > 0:
			c.unreadable = errEitherMark(excerpt(t.eitherPoint))
		default:
			c.style = number.Style{Comma: commaColumns > pointColumns, Guessed: true}
		}
		if c.Numeric = t.numeric(); !c.Numeric && 2*(t.numbers+t.units) > t.filled {
			c.unit = t.unit
		}
		if c.Numeric && t.numbers == t.filled && t.ids == 0 && c.unreadable == nil && !c.RowNames {
			c.kind = Numeral
		}
	}
}

// typeFromSamples is typeColumns for columns whose Sample holds all of the first rows.
func typeFromSamples(columns []InputColumn, decimal string) {
	tallies := make([]tally, len(columns))
	for i, c := range columns {
		for _, cell := range c.Sample {
			tallies[i].add(view.Bytes(cell))
		}
		if tallies[i].numeric() {
			columns[i].Sample = c.Sample[:min(len(c.Sample), numericSample)]
		}
	}
	typeColumns(columns, tallies, decimal)
}
