package preview

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/quarry/quarry/table/internal/format"
)

const ellipsis = "…"

// A textColumn is the cells of one column, on their way to a terminal.
type textColumn struct {
	name    string
	cells   []string
	lists   [][]string
	numeric bool
	width   int
	// minWidth is the width that numbers need, since they are never cut short.
	minWidth int
}

// newTextColumn renders the cells, and cuts each to a width of limit.
func newTextColumn(field format.Field, values *format.Column, rows, limit int, style tableStyle) *textColumn {
	c := &textColumn{name: Printable(field.Name), cells: make([]string, rows), lists: make([][]string, rows)}
	for row := range rows {
		switch {
		case values.IsMissing(row):
		case field.Kind == format.Text, field.Kind == format.Numeral, field.Kind == format.Bool, field.Kind == format.Time:
			c.cells[row] = cutToWidth(Printable(values.Text[row]), limit)
		case field.Kind == format.Int:
			c.cells[row] = strconv.FormatInt(values.Ints[row], 10)
		case field.Kind == format.Float:
			c.cells[row] = roundedFloat(values.Floats[row], style.digits)
		default:
			c.lists[row] = values.List(row)
			c.cells[row] = shortList(c.lists[row], limit)
		}
	}
	c.numeric = field.Kind == format.Int || field.Kind == format.Float || field.Kind == format.Numeral
	if c.numeric && style.alignPoints {
		alignPoints(c.cells)
	}
	for _, cell := range c.cells {
		c.width = max(c.width, uniseg.StringWidth(cell))
	}
	if c.numeric {
		c.minWidth = c.width
	}
	c.width = max(c.width, uniseg.StringWidth(c.name))
	return c
}

// omittedColumns stands in for n columns.
func omittedColumns(n int) *textColumn {
	name := fmt.Sprintf("(%d more)", n)
	return &textColumn{name: name, width: len(name), minWidth: len(name)}
}

func (c *textColumn) widthWithin(limit int) int { return max(c.minWidth, min(c.width, limit)) }

// cell returns a row's cell, or the name for row -1, in exactly the column's width.
func (c *textColumn) cell(row int) string {
	text := ellipsis
	switch {
	case row < 0:
		text = cutToWidth(c.name, c.width)
	case row >= len(c.cells):
	case len(c.lists[row]) > 0:
		text = shortList(c.lists[row], c.width)
	default:
		text = cutToWidth(c.cells[row], c.width)
	}
	padding := strings.Repeat(" ", max(0, c.width-uniseg.StringWidth(text)))
	if c.numeric {
		return padding + text
	}
	return text + padding
}

// roundedFloat keeps a few digits, and all of those before the point.
func roundedFloat(x float64, digits int) string {
	if size := math.Abs(x); size >= math.Pow10(digits-1) && size < 1e12 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strings.TrimPrefix(strconv.FormatFloat(x, 'g', digits, 64), "+")
}

// alignPoints pads numbers on the right so that their units line up.
func alignPoints(numbers []string) {
	tail := func(number string) int { return len(strings.TrimLeft(number, "-0123456789InfNa")) }
	longest := 0
	for _, number := range numbers {
		longest = max(longest, tail(number))
	}
	for i, number := range numbers {
		numbers[i] += strings.Repeat(" ", longest-tail(number))
	}
}

// shortList shows as many members as fit, and then how many do not.
func shortList(members []string, width int) string {
	rest := func(shown int) string {
		if shown == len(members) {
			return ""
		}
		return fmt.Sprintf(" +%d", len(members)-shown)
	}
	var text strings.Builder
	used, fitting, fittingBytes := 0, 0, 0
	for i := 0; i < len(members) && used <= width; i++ {
		member := Printable(members[i])
		if i > 0 {
			member = ", " + member
		}
		text.WriteString(member)
		used += uniseg.StringWidth(member)
		if used+len(rest(i+1)) <= width {
			fitting, fittingBytes = i+1, text.Len()
		}
	}
	if fitting == 0 && len(members) > 0 {
		return cutToWidth(cutToWidth(Printable(members[0]), width-len(rest(1)))+rest(1), width)
	}
	return text.String()[:fittingBytes] + rest(fitting)
}

// cutToWidth ends text that is too wide with an ellipsis, between two whole characters.
func cutToWidth(text string, width int) string {
	used, kept, state := 0, 0, -1
	for rest := text; rest != ""; {
		var size int
		_, rest, size, state = uniseg.FirstGraphemeClusterInString(rest, state)
		used += size
		if used > width {
			return text[:kept] + ellipsis
		}
		if used < width {
			kept = len(text) - len(rest)
		}
	}
	return text
}

// Printable is table.Printable.
func Printable(text string) string {
	var shown strings.Builder
	for rest := text; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		character := rest[:size]
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || r == utf8.RuneError && size == 1 {
			character = strings.Trim(strconv.QuoteToASCII(character), `"`)
		}
		shown.WriteString(character)
		rest = rest[size:]
	}
	return shown.String()
}
