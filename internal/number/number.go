// Package number reads decimal numbers as people and programs write them, correctly rounded, and writes them.
package number

import (
	"bytes"
	"errors"
	"strconv"
)

// A Style is how a column writes its numbers. The zero Style is a decimal point.
type Style struct {
	// Comma makes the comma the decimal mark, and the point a separator of groups.
	Comma bool
	// Guessed refuses what is a whole number in this style and a fraction in the other, such as 1,234.
	Guessed bool
}

// Mark returns the decimal mark.
func (s Style) Mark() byte {
	if s.Comma {
		return ','
	}
	return '.'
}

// A Status says what a cell holds.
type Status uint8

// What a cell can hold. Only Valid comes with a value.
const (
	Valid Status = iota
	Missing
	Infinite
	Ambiguous // see Style.Guessed
	Invalid
)

// Parse reads a whole cell.
func (s Style) Parse(cell []byte) (float64, Status) {
	if x, n := Prefix(cell, s.Mark()); n == len(cell) && n > 0 {
		return x, Valid
	}
	cell = bytes.TrimSpace(cell)
	if IsMissing(cell) {
		return 0, Missing
	}
	var buffer [64]byte
	plain, status := s.plain(buffer[:0], cell)
	if status != Valid {
		return 0, status
	}
	x, err := strconv.ParseFloat(string(plain), 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, Infinite
	case err != nil:
		return 0, Invalid
	}
	return x, Valid
}

// ParseBoth is Parse with a decimal point, which gives x, and with a decimal comma, which gives y.
func ParseBoth(cell []byte) (x, y float64, point, comma Status) {
	if x, n := Prefix(cell, '.'); n == len(cell) && n > 0 {
		at := bytes.IndexByte(cell, '.')
		if at < 0 {
			return x, x, Valid, Valid
		}
		if countDigits(cell[at+1:]) != 3 { // The point cannot separate thousands.
			return x, 0, Valid, Invalid
		}
	}
	x, point = Style{}.Parse(cell)
	y, comma = Style{Comma: true}.Parse(cell)
	return x, y, point, comma
}

// IsMissing reports whether a cell is empty or a marker such as NA.
func IsMissing[T string | []byte](cell T) bool {
	if len(cell) == 0 {
		return true
	}
	if first := cell[0]; len(cell) > 4 || first|0x20 != 'n' && first != '#' && first != '?' {
		return false
	}
	for _, marker := range [...]string{"NA", "N/A", "#N/A", "NAN", "NULL", "?"} {
		if bytes.EqualFold([]byte(cell), []byte(marker)) {
			return true
		}
	}
	return false
}

// plain appends a number as strconv reads it, without groups and with a point.
func (s Style) plain(to, cell []byte) ([]byte, Status) {
	for _, sign := range [...]string{"+", "-", "\u2212"} {
		if rest, ok := bytes.CutPrefix(cell, []byte(sign)); ok {
			cell = rest
			if sign != "+" {
				to = append(to, '-')
			}
			break
		}
	}
	if len(cell) == 0 || cell[0] != s.Mark() && !isDigit(cell[0]) {
		for _, word := range [...]string{"inf", "infinity", "\u221e"} {
			if bytes.EqualFold(cell, []byte(word)) {
				return nil, Infinite
			}
		}
		return nil, Invalid
	}
	to, cell, status := s.whole(to, cell)
	if status != Valid {
		return nil, status
	}
	for _, c := range cell {
		switch {
		case c == s.Mark():
			to = append(to, '.')
		case isDigit(c) || c|0x20 == 'e' || c == '+' || c == '-':
			to = append(to, c)
		default:
			return nil, Invalid
		}
	}
	return to, Valid
}

// whole appends the digits before the mark. They may be in groups of three, or of two
// before the last as in India, with one kind of separator.
func (s Style) whole(to, cell []byte) (plain, rest []byte, status Status) {
	n := countDigits(cell)
	first := cell[:n]
	to = append(to, cell[:n]...)
	cell = cell[n:]
	separator := s.groupSeparator(cell)
	if separator == "" {
		return to, cell, Valid
	}
	if n == 0 || n > 3 || first[0] == '0' {
		return nil, nil, Invalid
	}
	groups, inner := 0, 0
	for ; bytes.HasPrefix(cell, []byte(separator)); groups++ {
		if groups > 0 {
			if inner > 0 && n != inner || n != 3 && (n != 2 || separator != "," || len(first) > 2) {
				return nil, nil, Invalid
			}
			inner = n
		}
		cell = cell[len(separator):]
		n = countDigits(cell)
		to = append(to, cell[:n]...)
		cell = cell[n:]
	}
	switch {
	case n != 3:
		return nil, nil, Invalid
	case s.Guessed && groups == 1 && (separator == "," || separator == ".") && bytes.IndexByte(cell, s.Mark()) < 0:
		return nil, nil, Ambiguous
	}
	return to, cell, Valid
}

func (s Style) groupSeparator(text []byte) string {
	for _, separator := range [...]string{",", ".", " ", "'", "\u2019", "\u00a0", "\u202f", "\u2009"} {
		if separator[0] != s.Mark() && bytes.HasPrefix(text, []byte(separator)) {
			return separator
		}
	}
	return ""
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func countDigits(text []byte) (n int) {
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}
