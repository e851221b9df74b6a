package format

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"sync"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/table/internal/message"
)

// NumericSample is how many cells a numeric column keeps in its Sample.
const NumericSample = 200

// ColumnStats counts what the first cells of a column hold, to infer its type and decimal mark.
type ColumnStats struct {
	filled  int // cells that are not missing
	Missing int
	numbers int // in either style
	// points and commas count the numbers that can be read in that style alone.
	points, commas int
	// eitherComma and eitherPoint are values such as 1,234 and 1.234.
	eitherComma, eitherPoint string
	// Fractions counts the numbers that are not whole.
	Fractions int
	// ids counts the numbers that a float would not keep, such as 007.
	ids int
	// units counts the cells such as $5 or 3 kg, and unit is the first.
	units int
	unit  string
}

// Add counts a cell.
func (s *ColumnStats) Add(cell []byte) {
	if number.IsMissing(cell) {
		s.Missing++
		return
	}
	if letter := cell[0] | 0x20; letter >= 'a' && letter <= 'z' && letter != 'i' && letter != 'n' {
		s.addText(cell)
		return
	}
	x, point := number.Style{}.Parse(cell)
	y, comma := number.Style{Comma: true}.Parse(cell)
	switch {
	case point == number.Missing:
		s.Missing++
		return
	case point == number.Invalid && comma == number.Invalid:
		s.addText(cell)
		return
	case comma == number.Invalid:
		s.points++
	case point == number.Invalid:
		s.commas, x = s.commas+1, y
	case x != y && bytes.IndexByte(cell, ',') >= 0:
		s.eitherComma = firstOf(s.eitherComma, cell)
	case x != y:
		s.eitherPoint = firstOf(s.eitherPoint, cell)
	}
	s.addValue(cell, x)
}

func (s *ColumnStats) addText(cell []byte) {
	// The pattern is slow, so it is not tried in a column that is plainly text.
	s.filled++
	if s.units+s.numbers+8 > s.filled/4 && hasUnit(cell) {
		s.units++
		s.unit = firstOf(s.unit, cell)
	}
}

// AddPlain is Add for a cell that is known to be x, with no groups and no comma.
func (s *ColumnStats) AddPlain(cell []byte, x float64) {
	switch point := bytes.IndexByte(cell, '.'); {
	case point < 0:
	case point+4 == len(cell) && (s.points == 0 || s.commas > 0):
		s.Add(cell) // The point could separate thousands.
		return
	default:
		s.points++
	}
	s.addValue(cell, x)
}

// Settled reports whether more plain numbers can change nothing but the counts.
func (s *ColumnStats) Settled() bool {
	return s.points > 0 && s.Fractions > 0 && s.commas == 0 && s.Numeric()
}

// AddSettled counts n plain numbers, once Settled is true.
func (s *ColumnStats) AddSettled(n int) {
	s.filled += n
	s.numbers += n
}

func (s *ColumnStats) addValue(cell []byte, x float64) {
	s.filled++
	s.numbers++
	if math.Abs(x) < 1<<53 && x != float64(int64(x)) {
		s.Fractions++
	}
	if IsIDLike(cell, x) {
		s.ids++
	}
}

// IsIDLike reports whether a cell would lose digits as the float x: its leading zeros, or the last of many.
func IsIDLike(cell []byte, x float64) bool {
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

var unitPattern = sync.OnceValue(func() *regexp.Regexp {
	const amount = `[-+]?\d[\d.,' ]*`
	return regexp.MustCompile(`^(?:[-+(]?(?:[A-Z]{0,2}\p{Sc}|(?:USD|EUR|GBP|CHF|JPY) ) ?` + amount + `\)?[kKmM]?|` +
		amount + `\x{a0}?(?:\p{Sc}|[%‰°]\pL?|\pL{1,4}(?:/\pL{1,3})?[²³]?))$`)
})

func hasUnit(cell []byte) bool {
	return len(cell) <= 32 && bytes.ContainsAny(cell, "0123456789") && unitPattern().Match(cell)
}

// Numeric reports whether most of the values that are not missing are numbers.
func (s *ColumnStats) Numeric() bool { return 2*s.numbers > s.filled }

func errEitherMark(quoted string) error {
	return fmt.Errorf(`%s could have a decimal mark or grouped digits (say which mark is decimal: --decimal . or --decimal ,)`, quoted)
}

// InferTypes decides the type and decimal mark of columns that have their names, from their statistics.
func InferTypes(columns []InputColumn, stats []ColumnStats, decimal string) {
	// A column that shows no mark of its own is taken to be like the others.
	commaColumns, pointColumns := 0, 0
	for _, s := range stats {
		if s.Numeric() && s.commas > s.points {
			commaColumns++
		} else if s.Numeric() && s.points > 0 {
			pointColumns++
		}
	}
	for i := range columns {
		c, s := &columns[i], &stats[i]
		switch {
		case decimal != "":
			c.Style = number.Style{Comma: decimal == ","}
		case s.commas+s.points > 0:
			c.Style = number.Style{Comma: s.commas > s.points}
		case s.eitherComma != "":
			c.Unreadable = errEitherMark(message.Excerpt(s.eitherComma))
		case s.eitherPoint != "" && commaColumns > 0:
			c.Unreadable = errEitherMark(message.Excerpt(s.eitherPoint))
		default:
			c.Style = number.Style{Comma: commaColumns > pointColumns, Guessed: true}
		}
		c.Numeric = s.Numeric()
		if !c.Numeric && 2*(s.numbers+s.units) > s.filled {
			c.Unit = s.unit
		}
		if c.Numeric && s.numbers == s.filled && s.ids == 0 && c.Unreadable == nil && !c.RowNames {
			c.Kind = Numeral
		}
	}
}

// InferFromSamples is InferTypes for columns whose Sample holds all of the first rows.
func InferFromSamples(columns []InputColumn, decimal string) {
	stats := make([]ColumnStats, len(columns))
	for i, c := range columns {
		for _, cell := range c.Sample {
			stats[i].Add(view.Bytes(cell))
		}
		if stats[i].Numeric() {
			columns[i].Sample = c.Sample[:min(len(c.Sample), NumericSample)]
		}
	}
	InferTypes(columns, stats, decimal)
}

// IsStrayText reports whether a numeral is neither a number nor missing.
func IsStrayText(cell string, x float64) bool { return math.IsNaN(x) && !number.IsMissing(cell) }
