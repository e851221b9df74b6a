package column

import (
	"bytes"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/view"
)

// A Notation is how a column writes its values. The zero value is plain numbers with a decimal point.
type Notation struct {
	// Comma makes the comma the decimal mark.
	Comma bool `json:"comma,omitempty"`
	// Guessed is set if no cell showed the mark. A cell such as 1,234 is then refused.
	Guessed bool `json:"guessed,omitempty"`
	// Unit is a sign or word, such as $, % or kg, that may stand beside each number.
	Unit string `json:"unit,omitempty"`
	// Dates is set if the cells are dates or times.
	Dates DateOrder `json:"dates,omitempty"`
	// Markers, if there are any, are the cells that mean "missing" in place of the usual ones.
	Markers []string `json:"markers,omitempty"`
	// Literal makes the usual markers values, in a column that is not numeric.
	Literal bool `json:"literal,omitempty"`
	// Spelling is that of the column's cells as ids or labels.
	Spelling Spelling `json:"-"`
}

// A Status says what a cell holds.
type Status = number.Status

// What a cell can hold. Only Valid comes with a value.
const (
	Valid     = number.Valid
	Missing   = number.Missing
	Infinite  = number.Infinite
	Ambiguous = number.Ambiguous // see Notation.Guessed
	Invalid   = number.Invalid
)

func (n *Notation) style() number.Style { return number.Style{Comma: n.Comma, Guessed: n.Guessed} }

// Mark returns the decimal mark.
func (n *Notation) Mark() byte { return n.style().Mark() }

// Parse reads a cell as a quantity.
func (n *Notation) Parse(cell []byte) (float64, Status) {
	if len(n.Markers) == 0 && n.Dates == "" && n.Unit == "" {
		if x, status := n.style().Parse(cell); status != Invalid {
			return x, status
		}
	}
	cell = bytes.TrimSpace(cell)
	text := view.String(cell)
	if n.lacksQuantity(text) {
		return 0, Missing
	}
	if n.Dates != "" {
		if x, ok := parseDate(text, n.Dates); ok {
			return x, Valid
		}
		return 0, Invalid
	}
	sign := 1.0
	if amount, unit, negative := cutUnit(text); n.Unit != "" && (unit == n.Unit || unit == "") && amount != "" {
		cell = view.Bytes(amount)
		if negative {
			sign = -1
		}
	}
	x, status := n.style().Parse(cell)
	if status == Missing { // It is a usual marker, and others were given.
		return 0, Invalid
	}
	return sign * x, status
}

// IsMissing reports whether a cell is missing as a label.
func (n *Notation) IsMissing(cell string) bool {
	if len(n.Markers) > 0 {
		return cell == "" || slices.Contains(n.Markers, cell)
	}
	return cell == "" || !n.Literal && number.IsMissing(cell)
}

// lacksQuantity reports whether a cell is missing among numbers or dates.
func (n *Notation) lacksQuantity(cell string) bool {
	if len(n.Markers) > 0 {
		return n.IsMissing(cell)
	}
	return number.IsMissing(cell) || IsPlaceholder(cell)
}

// MarkerValues returns the markers that are numbers, such as -999. They match by value.
func (n *Notation) MarkerValues() (values []float64) {
	for _, marker := range n.Markers {
		if x, status := (number.Style{}).Parse(view.Bytes(marker)); status == Valid && n.Dates == "" {
			values = append(values, x)
		}
	}
	return values
}

var placeholderWords = []string{
	"none", "nil", "missing", "unknown", "undefined", "n.a.", "n.a", "n/d", "n.d.", "nat", "<na>", `\n`, "(null)", "<null>", "(blank)",
	"not available", "not applicable", "no data", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#na", "-nan",
}

// IsPlaceholder reports whether a cell, such as "-" or "None", means "missing" among numbers. Among words it is a value.
func IsPlaceholder(cell string) bool {
	const longest = len("not applicable")
	if cell == "" || len(cell) > longest || cell[0]-'0' <= 9 {
		return false
	}
	if cell[0]|0x20 < 'a' || cell[0]|0x20 > 'z' {
		if strings.Trim(cell, "-.:_*?–—…") == "" {
			return true
		}
	}
	return slices.ContainsFunc(placeholderWords, func(word string) bool { return len(word) == len(cell) && strings.EqualFold(word, cell) })
}

// A Spelling gives one form to the values that programs write in several: 1 and 1.0, or True and TRUE.
type Spelling struct {
	// Whole drops the zeros after the point of a whole number. PointZero gives each exactly one.
	Whole, PointZero bool
	// True and False are set in a column of truth values.
	True, False string
}

// Respell changes cells to the spelling, in place.
func (s *Spelling) Respell(cells []string) {
	switch {
	case s.Whole:
		for i, cell := range cells {
			if n := len(cell); n > 2 && (cell[n-2] == '.' || cell[n-3] == '.') {
				cells[i] = withoutPointZero(cell)
			}
		}
	case s.PointZero:
		for i, cell := range cells {
			if !strings.HasSuffix(cell, ".0") && isWhole(withoutPointZero(cell)) {
				cells[i] = withoutPointZero(cell) + ".0"
			}
		}
	case s.True != "":
		for i, cell := range cells {
			if strings.EqualFold(cell, s.True) {
				cells[i] = s.True
			} else if strings.EqualFold(cell, s.False) {
				cells[i] = s.False
			}
		}
	}
}

// withoutPointZero turns 7.0 and 7.00 into 7. Three zeros could be a group of thousands, and stay.
func withoutPointZero(cell string) string {
	whole, zeros, _ := strings.Cut(cell, ".")
	if (zeros == "0" || zeros == "00") && isWhole(whole) {
		return whole
	}
	return cell
}

func isWhole(cell string) bool {
	_, _, whole := number.SplitInteger(cell)
	return whole
}

// spellingOf follows the first cells of a column.
func spellingOf(cells []string, numeric bool) Spelling {
	if numeric {
		whole := slices.ContainsFunc(cells, isWhole)
		return Spelling{Whole: whole, PointZero: !whole && slices.ContainsFunc(cells, func(cell string) bool {
			return strings.HasSuffix(cell, ".0")
		}) && !slices.ContainsFunc(cells, func(cell string) bool { return !number.IsMissing(cell) && !strings.HasSuffix(cell, ".0") })}
	}
	s := Spelling{True: "true", False: "false"}
	for _, cell := range slices.Backward(cells) {
		switch {
		case strings.EqualFold(cell, "true"):
			s.True = cell
		case strings.EqualFold(cell, "false"):
			s.False = cell
		case !number.IsMissing(cell):
			return Spelling{}
		}
	}
	return s
}

// Key returns what the spellings of one value have in common, by which a model finds a value that another
// program wrote: letter case, spaces at the ends, the zero of 1.0 and the choice of missing marker do not count.
func Key(cell string) string {
	cell = strings.TrimSpace(cell)
	if number.IsMissing(cell) {
		return ""
	}
	return strings.ToLower(withoutPointZero(cell))
}
