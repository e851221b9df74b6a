package table

import (
	"bytes"
	"math"
	"strings"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/view"
)

// A rowRenderer spells rows in one of the text formats.
type rowRenderer struct {
	format Format
	fields []Field
	// before holds what comes ahead of each cell: a delimiter, or a JSON key.
	before []string
	// needsQuotes marks the bytes that a cell can hold only in quotes.
	needsQuotes *[256]bool
	guarded     int64
	list        []byte
}

var (
	// The other delimiters are quoted too, so that no reader that detects one is misled.
	csvNeedsQuotes = [256]bool{',': true, '"': true, '\r': true, '\n': true, '\t': true, ';': true, '|': true}
	tsvNeedsQuotes = [256]bool{'\t': true, '\r': true, '\n': true}
)

func newRowRenderer(format Format, fields []Field) *rowRenderer {
	r := &rowRenderer{format: format, fields: fields, before: make([]string, len(fields)), needsQuotes: &csvNeedsQuotes}
	delimiter := ","
	if format == TSV {
		delimiter, r.needsQuotes = "\t", &tsvNeedsQuotes
	}
	for i, field := range fields {
		if i > 0 {
			r.before[i] = delimiter
		}
		if format == JSONLines {
			r.before[i] += string(appendJSONString(nil, field.Name)) + ":"
		}
	}
	return r
}

func (r *rowRenderer) appendHeader(line []byte) []byte {
	if r.format == JSONLines {
		return line
	}
	start := len(line)
	for i, field := range r.fields {
		line = r.appendText(append(line, r.before[i]...), field.Name)
	}
	return endDelimitedRow(line, start)
}

func (r *rowRenderer) appendRow(line []byte, columns []Column, row int) []byte {
	if r.format == JSONLines {
		return r.appendObject(line, columns, row)
	}
	start := len(line)
	for i := range r.fields {
		if i > 0 {
			line = append(line, r.before[i][0])
		}
		switch c, kind := &columns[i], r.fields[i].Kind; {
		case c.IsMissing(row):
		case kind == Float:
			line = number.AppendFloat(line, c.Floats[row])
		case kind == Text, kind == Numeral:
			line = r.appendText(line, c.Text[row])
		case kind == Int:
			line = number.AppendInt(line, c.Ints[row])
		case r.format == TSV:
			line = appendJSONList(line, c.List(row))
		default:
			line = r.appendQuotedList(line, c.List(row))
		}
	}
	return endDelimitedRow(line, start)
}

// endDelimitedRow keeps a row of one empty cell from being a blank line.
func endDelimitedRow(line []byte, start int) []byte {
	if len(line) == start {
		line = append(line, `""`...)
	}
	return append(line, '\n')
}

func (r *rowRenderer) appendText(line []byte, cell string) []byte {
	if cell == "" {
		return line
	}
	if r.format == CSV && runsAsFormula(cell) {
		cell = "'" + cell
		r.guarded++
	}
	// Readers drop the spaces around a bare cell, and a byte-order mark before the first.
	quoted := cell[0] == '"' || cell[0] == ' ' || cell[len(cell)-1] == ' ' || strings.HasPrefix(cell, "\ufeff")
	for i := 0; i < len(cell) && !quoted; i++ {
		quoted = r.needsQuotes[cell[i]]
	}
	if !quoted {
		return append(line, cell...)
	}
	return appendQuotedCell(line, cell)
}

func runsAsFormula(cell string) bool {
	switch cell[0] {
	case '=':
		return true
	case '+', '-', '@':
		return strings.ContainsAny(cell, "(|!")
	}
	return false
}

func appendQuotedCell(line []byte, cell string) []byte {
	line = append(line, '"')
	for part := range strings.SplitAfterSeq(cell, `"`) {
		if line = append(line, part...); strings.HasSuffix(part, `"`) {
			line = append(line, '"')
		}
	}
	return append(line, '"')
}

// appendQuotedList appends a JSON array as a cell of CSV.
func (r *rowRenderer) appendQuotedList(line []byte, members []string) []byte {
	if len(members) == 0 {
		return append(line, "[]"...)
	}
	start := len(line)
	line = appendJoined(append(line, `"[""`...), members, `"",""`)
	if line = append(line, `""]"`...); isBareJSON(line[start:], 4*len(members)+2) {
		return line
	}
	r.list = appendJSONList(r.list[:0], members)
	return appendQuotedCell(line[:start], string(r.list))
}

func (r *rowRenderer) appendObject(line []byte, columns []Column, row int) []byte {
	line = append(line, '{')
	for i := range r.fields {
		line = append(line, r.before[i]...)
		switch c, kind := &columns[i], r.fields[i].Kind; {
		case c.IsMissing(row):
			line = append(line, "null"...)
		case kind == Float:
			line = appendJSONFloat(line, c.Floats[row])
		case kind == Numeral:
			line = appendJSONNumeral(line, c.Text[row], c.Floats[row])
		case kind == Text:
			line = appendJSONString(line, c.Text[row])
		case kind == Int:
			line = number.AppendInt(line, c.Ints[row])
		default:
			line = appendJSONList(line, c.List(row))
		}
	}
	return append(line, "}\n"...)
}

// appendJSONFloat marks a whole value as a float, for readers that type a column by its
// first rows. JSON has no infinities, so they are the strings that Spark writes.
func appendJSONFloat(line []byte, x float64) []byte {
	switch {
	case math.IsNaN(x):
		return append(line, "null"...)
	case math.IsInf(x, 1):
		return append(line, `"Infinity"`...)
	case math.IsInf(x, -1):
		return append(line, `"-Infinity"`...)
	}
	start := len(line)
	if line = number.AppendFloat(line, x); x == math.Trunc(x) && !bytes.ContainsRune(line[start:], 'e') {
		line = append(line, ".0"...)
	}
	return line
}

// isStrayText reports whether a numeral is neither a number nor missing.
func isStrayText(cell string, x float64) bool { return math.IsNaN(x) && !number.IsMissing(cell) }

// appendJSONNumeral keeps a whole number whole, and all of its digits.
func appendJSONNumeral(line []byte, cell string, x float64) []byte {
	sign, digits, whole := wholeNumber(cell)
	switch {
	case isStrayText(cell, x), hasLeadingZero(view.Bytes(cell)):
		return appendJSONString(line, cell)
	case !whole:
		return appendJSONFloat(line, x)
	case sign == 0:
		return append(line, '0')
	case sign < 0:
		line = append(line, '-')
	}
	return append(line, digits...)
}
