package column

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/view"
)

// An idName is how strongly a column's name says that it holds identifiers.
type idName int

const (
	noID idName = iota
	// maybeID is a name such as order or index, which a quantity may have too.
	maybeID
	// likelyID is a name such as customer_no or PID.
	likelyID
	surelyID
)

var (
	sureWords   = strings.Fields("id uuid guid identifier")
	likelyWords = strings.Fields("no nr num number nummer key code serial idx rownum rownames rowname sku isbn ean ssn phone zip zipcode postcode")
	maybeWords  = strings.Fields("index row order record case obs observation sample subject customer client user patient account member student employee invoice ticket ref")
	// wordsEndingInID are the usual names of quantities that only look like customerid.
	wordsEndingInID = strings.Fields("paid bid grid acid valid lipid solid liquid fluid humid mid aid kid void covid hybrid rapid centroid")
)

// wordsOf splits a name such as CustomerID or order_no into words in lower case.
func wordsOf(name string) []string {
	var spaced []rune
	var last rune
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(last) {
			spaced = append(spaced, ' ')
		}
		spaced, last = append(spaced, unicode.ToLower(r)), r
	}
	return strings.FieldsFunc(string(spaced), func(r rune) bool { return !unicode.IsLetter(r) })
}

func nameOfID(name string) idName {
	words := wordsOf(name)
	if len(words) == 0 {
		words = []string{""}
	}
	last := words[len(words)-1]
	switch {
	case slices.Contains(sureWords, last), words[0] == "id", strings.HasPrefix(name, "Unnamed: 0"):
		return surelyID
	case len(words) > 1 && slices.Contains(likelyWords, last), strings.HasSuffix(name, "#"),
		strings.HasSuffix(last, "id") && !slices.ContainsFunc(wordsEndingInID, func(word string) bool { return last == word || len(word) > 3 && strings.HasSuffix(last, word) }):
		return likelyID
	case len(words) == 1 && (slices.Contains(likelyWords, last) || slices.Contains(maybeWords, last)):
		return maybeID
	}
	return noID
}

// whyNumbersAreIDs returns a reason, or nothing if they are quantities. Counting from 1 is none
// by itself, since a dose or a day may do so too.
func whyNumbersAreIDs(c *Candidate) string {
	const fewRows, codeDigits = 8, 4
	name := nameOfID(c.Name)
	if c.Evidence.Fractions > 0 || name == noID && c.Evidence.Exact() {
		return ""
	}
	var cells []string
	var values []float64
	for _, cell := range c.Cells {
		if x, err := strconv.ParseFloat(cell, 64); err == nil && !number.IsMissing(cell) {
			cells, values = append(cells, cell), append(values, x)
		}
	}
	if len(cells) < 2 {
		return ""
	}
	differ := distinct(cells) == len(cells)
	oneLength := len(cells[0]) >= codeDigits && !slices.ContainsFunc(cells, func(cell string) bool { return len(cell) != len(cells[0]) })
	// Shuffled row numbers fill their range, and sorted ones rise.
	numbering := slices.IsSorted(values) || slices.Max(values)-slices.Min(values) < float64(2*len(values))
	switch {
	case name == surelyID && (differ || slices.Max(values) > 1):
		return "it is named as an id, and holds whole numbers"
	case differ && (name == likelyID || name == maybeID && (numbering && len(cells) >= fewRows/2 || oneLength || len(cells) >= 10*fewRows)):
		return "it is named like an id, and its whole numbers all differ"
	case differ && oneLength && len(cells) >= fewRows && slices.ContainsFunc(cells, func(cell string) bool { return HasLeadingZero(view.Bytes(cell)) }):
		return "its whole numbers have leading zeros, and all differ"
	}
	return ""
}

func hasDigit(cell string) bool { return strings.ContainsAny(cell, "0123456789") }

func hasLetter(cell string) bool { return strings.ContainsFunc(cell, unicode.IsLetter) }
