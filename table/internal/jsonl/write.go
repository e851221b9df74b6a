package jsonl

import (
	"bytes"
	"math"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/table/column"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/jsonline"
)

// An Encoder renders the rows of a result as JSON Lines.
type Encoder struct {
	fields []format.Field
	// before holds what comes ahead of each cell: a comma, except at the first, and its key.
	before []string
}

// NewEncoder returns an encoder for rows with these fields.
func NewEncoder(fields []format.Field) *Encoder {
	e := &Encoder{fields: fields, before: make([]string, len(fields))}
	for i, field := range fields {
		if i > 0 {
			e.before[i] = ","
		}
		e.before[i] += string(jsonline.AppendQuoted(nil, field.Name)) + ":"
	}
	return e
}

// AppendHeader appends nothing, since every row names its own columns.
func (*Encoder) AppendHeader(line []byte) []byte { return line }

// Guarded returns 0, since no cell can run as a formula.
func (*Encoder) Guarded() int64 { return 0 }

// AppendRow appends one row as an object, and a newline.
func (e *Encoder) AppendRow(line []byte, columns []format.Column, row int) []byte {
	line = append(line, '{')
	for i := range e.fields {
		line = append(line, e.before[i]...)
		c, kind := &columns[i], e.fields[i].Kind
		switch {
		case c.IsMissing(row):
			line = append(line, "null"...)
		case kind == format.Float:
			line = appendFloat(line, c.Floats[row])
		case kind == format.Numeral:
			line = appendNumeral(line, c.Text[row], c.Floats[row])
		case kind == format.Bool:
			line = append(line, c.Text[row]...)
		case kind == format.Text, kind == format.Time:
			line = jsonline.AppendQuoted(line, c.Text[row])
		case kind == format.Int:
			line = number.AppendInt(line, c.Ints[row])
		default:
			line = jsonline.AppendList(line, c.List(row))
		}
	}
	return append(line, "}\n"...)
}

// appendFloat marks a whole value as a float, for readers that type a column by its
// first rows. JSON has no infinities, so they are the strings that Spark writes.
func appendFloat(line []byte, x float64) []byte {
	switch {
	case math.IsNaN(x):
		return append(line, "null"...)
	case math.IsInf(x, 1):
		return append(line, `"Infinity"`...)
	case math.IsInf(x, -1):
		return append(line, `"-Infinity"`...)
	}
	start := len(line)
	line = number.AppendFloat(line, x)
	if x == math.Trunc(x) && !bytes.ContainsRune(line[start:], 'e') {
		line = append(line, ".0"...)
	}
	return line
}

// appendNumeral keeps a whole number whole, and all of its digits.
func appendNumeral(line []byte, cell string, x float64) []byte {
	sign, digits, whole := number.SplitInteger(cell)
	switch {
	case format.IsStrayText(cell, x), column.HasLeadingZero(view.Bytes(cell)):
		return jsonline.AppendQuoted(line, cell)
	case !whole:
		return appendFloat(line, x)
	case sign == 0:
		return append(line, '0')
	case sign < 0:
		line = append(line, '-')
	}
	return append(line, digits...)
}
