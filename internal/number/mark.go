package number

import (
	"slices"
	"strings"
)

var (
	presentMarks = strings.Fields("x × ✓ ✔ * + true t yes y")
	absentMarks  = strings.Fields("- . false f no n")
)

// ParseMark reads a cell of a cross table, such as X or false. A missing cell is absent.
func ParseMark(cell string) (present, ok bool) {
	is := func(mark string) bool { return strings.EqualFold(cell, mark) }
	present = slices.ContainsFunc(presentMarks, is)
	return present, present || IsMissing(cell) || slices.ContainsFunc(absentMarks, is)
}
