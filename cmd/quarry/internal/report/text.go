package report

import (
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/quarry/quarry/table"
)

// Number writes a value for reading: whole numbers in full, and others to about four digits.
func Number(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return "–"
	case x == math.Trunc(x) && size < 1e15, size >= 1000 && size < 1e12:
		return humanize.Comma(int64(math.Round(x)))
	}
	return significant(x, 4)
}

var shortExponent = strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e-")

// significant writes a value to a number of significant digits, with no plus or padding in its exponent.
func significant(x float64, digits int) string {
	return shortExponent.Replace(strconv.FormatFloat(x, 'g', digits, 64))
}

// shorten cuts text to limit characters, and shows control characters as escapes.
func shorten(limit int, text string) string {
	for i := range text {
		if limit == 0 {
			return table.Printable(text[:i]) + "…"
		}
		limit--
	}
	return table.Printable(text)
}

// truncationNote says how many of something a figure does not show.
func truncationNote(shown, all int, things string) string {
	if all <= shown {
		return ""
	}
	return "The first " + Number(float64(shown)) + " of " + Number(float64(all)) + " " + things + ". "
}
