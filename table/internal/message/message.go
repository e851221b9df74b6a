// Package message words the parts that errors and warnings about tables share.
package message

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Counted returns a number with its noun, as in "1 row" and "2,000 rows".
func Counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

// Excerpt quotes the start of some text from a file, with control characters escaped.
func Excerpt(text string) string {
	const most = 60
	if short := fmt.Sprintf("%.*s", most, text); len(short) < len(text) {
		return strconv.Quote(short) + "..."
	}
	return strconv.Quote(text)
}

// Listed quotes the first few of some names.
func Listed(names []string) string {
	const most = 12
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, Excerpt(name))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-most)
	}
	return strings.Join(shown, ", ")
}
