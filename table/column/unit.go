package column

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	currencyCodes = strings.Fields("USD EUR GBP CHF JPY CNY INR CAD AUD SEK NOK DKK PLN BRL RUB kr kr. Rs Rs. zł")
	// attachedUnits may follow a number without a space. Any other letters there make a code, such as 12B or 2nd.
	attachedUnits = strings.Fields("% ‰ ° °C °F kg g mg lb lbs oz km m cm mm mi ft in m² m2 ml min ms sec kW kWh hp cc mph km/h kB KB MB GB TB px")
)

// bracketsOnly is the unit of a column that has none, but writes −6 as (6).
const bracketsOnly = "()"

func isCurrency(unit string) bool {
	sign, size := utf8.DecodeLastRuneInString(unit)
	country := unit[:len(unit)-size]
	return unicode.Is(unicode.Sc, sign) && len(country) <= 2 && country == strings.ToUpper(country) || slices.Contains(currencyCodes, unit)
}

// cutUnit splits a cell such as -$5.50, $(6.00), (6 €) or 12 kg into digits, unit and sign.
// The amount is empty if the cell has no such form.
func cutUnit(cell string) (amount, unit string, negative bool) {
	const longest = 40
	first := strings.IndexAny(cell, "0123456789")
	if first < 0 || len(cell) > longest {
		return "", "", false
	}
	if first == 1 && cell[0] == '.' || first > 1 && cell[first-1] == '.' && !unicode.IsLetter(rune(cell[first-2])&0x7f) {
		first--
	}
	end := first
	for i, r := range cell[first:] {
		if r >= '0' && r <= '9' {
			end = first + i + 1
		} else if !strings.ContainsRune(".,'’", r) && !unicode.IsSpace(r) {
			break
		}
	}
	before, after := cell[:first], cell[end:]
	if strings.Contains(before, "(") != strings.Contains(after, ")") {
		return "", "", false
	}
	negative = strings.ContainsAny(before, "-−(")
	isSign := func(r rune) bool { return strings.ContainsRune("+-−()", r) || unicode.IsSpace(r) }
	prefix := strings.TrimFunc(before, isSign)
	suffix := strings.TrimFunc(after, func(r rune) bool { return r == ')' || unicode.IsSpace(r) })
	switch {
	case suffix == "" && (prefix == "" || isCurrency(prefix)):
		return cell[first:end], prefix, negative
	case prefix == "" && (isCurrency(suffix) || slices.Contains(attachedUnits, suffix) || after[0] == ' ' && isUnitWord(suffix)):
		return cell[first:end], suffix, negative
	}
	return "", "", false
}

func isUnitWord(word string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune("/²³", r) })
}
