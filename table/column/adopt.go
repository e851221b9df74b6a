package column

import (
	"math"

	"github.com/quarry/quarry/internal/view"
)

// Contradicts reports whether a column's own cells show another decimal mark than a model's rows had.
func (v *Verdict) Contradicts(spec Spec) bool {
	return v.Numeric && v.Certain && spec.Role == Number && !spec.Guessed && v.Notation.Comma != spec.Comma
}

// MayBeFractions reports whether a column's first cells are bare numbers from −1 to 1, as a spreadsheet stores percentages.
func (v *Verdict) MayBeFractions(cells []string) bool {
	var largest float64
	for _, cell := range cells {
		if x, status := v.Notation.Parse(view.Bytes(cell)); status == Valid {
			largest = max(largest, math.Abs(x))
		}
	}
	return v.Numeric && v.Notation.Unit == "" && largest > 0 && largest <= 1
}

// Adopt makes a column of new rows read as a model's was, wherever its own cells leave that open. If
// otherMark is set, the new file as a whole is known to write numbers in another way, so its own mark stands.
func (v *Verdict) Adopt(spec Spec, otherMark bool) {
	n := &v.Notation
	if len(n.Markers) == 0 {
		n.Markers = spec.Markers
	}
	n.Literal = n.Literal || spec.Literal
	if spec.Dates != "" {
		ownOrder := v.Role == Date && (v.Certain || spec.Dates == YearFirst) && (n.Dates == TimeOfDay) == (spec.Dates == TimeOfDay)
		if !ownOrder {
			n.Dates, v.Doubt = spec.Dates, nil
		}
		return
	}
	if spec.Role != Number {
		return
	}
	n.Dates = ""
	if spec.Unit != "" || !isCurrency(n.Unit) && n.Unit != bracketsOnly {
		n.Unit = spec.Unit
	}
	// A column that showed no mark in training says nothing of 1,234. But it did read 1.234 as a fraction.
	if !v.Certain && !otherMark && (!spec.Guessed || v.Doubt == nil) {
		n.Comma, n.Guessed, v.Doubt = spec.Comma, spec.Guessed, nil
	}
}
