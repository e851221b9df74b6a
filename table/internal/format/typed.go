package format

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/table/column"
	"github.com/quarry/quarry/table/internal/jsonline"
	"github.com/quarry/quarry/table/internal/message"
)

// A Type is what the cells of a column must be, for a field of a struct.
type Type uint8

// The types, with where a block holds their values.
const (
	StringType   Type = iota // Block.Text
	FloatType                // Block.Numbers
	SignedType               // Ints of Block.Typed
	UnsignedType             // Ints, as bits
	BoolType                 // Ints, 0 or 1
	TimeType                 // Ints holds Unix seconds, and Floats nanoseconds
	ListType                 // Text and Ends
)

// A TypedColumn asks for a column's cells as values of one type. A cell that is not one makes a bad row.
type TypedColumn struct {
	Type Type
	// Column is in the table, and Slot in Block.Text or, for floats, in a row of Block.Numbers.
	Column, Slot int
	// Bits is the size of a number.
	Bits int
	// Layout is that of time.Parse. The default is ISO 8601.
	Layout string
	// Optional lets a cell be missing.
	Optional bool
	// Field names the field, for errors.
	Field string
}

// Integers returns the place for the values of a column of Block.Text that is wanted only as whole numbers, or
// else nil. A format may fill that, and call [Builder.FilledIntegers], in place of setting the column's text.
func (b *Builder) Integers(slot int) *Column {
	for i, c := range b.Typed {
		if c.Slot == slot && c.Type == SignedType && len(b.Styles[c.Column].Markers) == 0 {
			return &b.Block.Typed[i]
		}
	}
	return nil
}

// FilledIntegers says that the format has set every row of [Builder.Integers] in this block.
func (b *Builder) FilledIntegers(slot int) { b.filled[slot] = true }

func (b *Builder) beginTyped(n int) {
	b.filled = codec.Resized(b.filled, len(b.TextColumns))
	clear(b.filled)
	for i, c := range b.Typed {
		values := &b.Block.Typed[i]
		values.Missing = codec.Resized(values.Missing, n)
		clear(values.Missing)
		values.Text, values.Ends = values.Text[:0], values.Ends[:0]
		if c.Type >= SignedType && c.Type <= TimeType {
			values.Ints = codec.Resized(values.Ints, n)
		}
		if c.Type == TimeType {
			values.Floats = codec.Resized(values.Floats, n)
		}
	}
}

// convertTyped fills Block.Typed.
func (b *Builder) convertTyped() {
	for i := range b.Typed {
		c, values := &b.Typed[i], &b.Block.Typed[i]
		switch {
		case c.Type == FloatType:
			b.checkFloats(c, values)
		case c.Type == StringType:
			for row := 0; c.Optional && row < b.Block.Len; row++ {
				values.Missing[row] = b.Block.Text[c.Slot][row] == ""
			}
		case !b.filled[c.Slot]:
			b.convertCells(c, values)
		}
		for row := 0; c.Type == SignedType && c.Bits < 64 && row < len(values.Ints); row++ {
			if n, unused := values.Ints[row], 64-c.Bits; n<<unused>>unused != n && !values.Missing[row] {
				b.Reject(row, c.Column, func() error { return c.errRange(fmt.Sprint(n)) })
			}
		}
		if !c.Optional {
			b.rejectMissing(c, values.Missing)
		}
	}
}

func (b *Builder) rejectMissing(c *TypedColumn, missing []bool) {
	for row, from := 0, codec.Bytes(missing); ; row++ {
		next := strings.IndexByte(view.String(from[row:]), 1)
		if next < 0 {
			return
		}
		row += next
		b.Reject(row, c.Column, func() error { return fmt.Errorf("the value is missing, so make the field %s a pointer", c.Field) })
	}
}

func (c *TypedColumn) errRange(cell string) error {
	return fmt.Errorf("%s does not fit in the field %s", message.Excerpt(cell), c.Field)
}

func (b *Builder) checkFloats(c *TypedColumn, values *Column) {
	if b.NoNaN && c.Bits == 64 {
		return
	}
	for row := range values.Missing {
		x := b.Block.Numbers[row*len(b.Numbers)+c.Slot]
		values.Missing[row] = math.IsNaN(x)
		if c.Bits == 32 && math.IsInf(float64(float32(x)), 0) {
			b.Reject(row, c.Column, func() error { return c.errRange(fmt.Sprint(x)) })
		}
	}
}

func (b *Builder) convertCells(c *TypedColumn, values *Column) {
	for row, cell := range b.Block.Text[c.Slot] {
		if c.Type == SignedType {
			if n, plain := PlainInteger(view.Bytes(cell)); plain {
				values.Ints[row] = n
				continue
			}
		}
		if err := b.convert(c, values, row, cell); err != nil {
			b.Reject(row, c.Column, func() error { return err })
		}
	}
}

func (b *Builder) convert(c *TypedColumn, values *Column, row int, cell string) (err error) {
	switch c.Type {
	case ListType:
		return appendList(values, cell)
	case BoolType:
		values.Ints[row], err = parseBool(cell)
	case TimeType:
		var instant time.Time
		instant, err = parseTime(cell, c.Layout)
		values.Ints[row], values.Floats[row] = instant.Unix(), float64(instant.Nanosecond())
	default:
		values.Ints[row], err = c.parseInteger(cell, &b.Styles[c.Column])
	}
	if err != nil {
		if _, status := b.Styles[c.Column].Parse(view.Bytes(cell)); status == number.Missing || cell == "" {
			values.Missing[row] = true
			return nil
		}
	}
	return err
}

var errEmpty = errors.New("the cell is empty")

// parseInteger is exact. It also takes what other programs make of whole numbers, such as 3.0, 1e3 and 1,200.
func (c *TypedColumn) parseInteger(cell string, style *column.Notation) (int64, error) {
	if cell == "" {
		return 0, errEmpty
	}
	digits := strings.TrimSpace(cell)
	if _, _, whole := number.SplitInteger(digits); !whole {
		const exactFloats = 1e15
		x, status := style.Parse(view.Bytes(cell))
		before, after, _ := strings.Cut(digits, string(style.Mark()))
		_, _, wholeBefore := number.SplitInteger(before)
		switch {
		case style.Dates != "":
			return 0, fmt.Errorf("%s is among dates, so make the field %s a time.Time", message.Excerpt(cell), c.Field)
		case status != number.Valid:
			return 0, NotANumber(view.Bytes(cell), status, *style)
		case x == math.Trunc(x) && math.Abs(x) < exactFloats:
			digits = strconv.FormatInt(int64(x), 10)
		case wholeBefore && strings.Trim(after, "0") == "":
			digits = before
		default:
			return 0, fmt.Errorf("%s is not an exact whole number, which the field %s needs", message.Excerpt(cell), c.Field)
		}
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if c.Type == UnsignedType {
		var unsigned uint64
		unsigned, err = strconv.ParseUint(strings.TrimPrefix(digits, "+"), 10, c.Bits)
		n = int64(unsigned)
	}
	if err != nil {
		return 0, c.errRange(cell)
	}
	return n, nil
}

// PlainInteger reads up to 18 digits, which cannot overflow, after an optional minus sign.
func PlainInteger(cell []byte) (n int64, plain bool) {
	sign := int64(1)
	if len(cell) > 0 && cell[0] == '-' {
		sign, cell = -1, cell[1:]
	}
	for _, digit := range cell {
		if digit-'0' > 9 {
			return 0, false
		}
		n = 10*n + int64(digit-'0')
	}
	return sign * n, len(cell) > 0 && len(cell) <= 18
}

func parseBool(cell string) (int64, error) {
	switch strings.ToLower(cell) {
	case "true", "t", "yes", "y", "1", "1.0":
		return 1, nil
	case "false", "f", "no", "n", "0", "0.0":
		return 0, nil
	case "":
		return 0, errEmpty
	}
	return 0, fmt.Errorf("%s is not true or false", message.Excerpt(cell))
}

// isoLayouts are what may follow the date and its T, beside RFC 3339. Fractions of a second need no layout.
var isoLayouts = []string{"15:04:05Z0700", "15:04:05Z07", "15:04:05 Z07:00", "15:04:05 Z0700", "15:04:05 UTC", "15:04", "15:04Z07:00"}

// parseTime takes a time without a zone to be in UTC.
func parseTime(cell, layout string) (instant time.Time, err error) {
	if cell == "" {
		return instant, errEmpty
	}
	if layout != "" {
		if instant, err = time.ParseInLocation(layout, cell, time.UTC); err != nil {
			return instant, fmt.Errorf("%s is not a time in the layout %q", message.Excerpt(cell), layout)
		}
		// Package time takes the name of a zone that it does not know for UTC.
		if zone, offset := instant.Zone(); offset == 0 && zone != "" && zone != "UTC" && zone != "GMT" && !strings.Contains(layout, "07") {
			return instant, fmt.Errorf("%s names a zone without its offset", message.Excerpt(cell))
		}
		return instant, nil
	}
	const date = len(time.DateOnly)
	var buffer [48]byte
	text := append(buffer[:0], cell...)
	if len(text) == date {
		text = append(text, "T00:00:00"...)
	}
	if len(text) > date && text[date] == ' ' {
		text[date] = 'T'
	}
	zoned := text
	if len(cell) <= date || !strings.ContainsAny(cell[date:], "Z+-") {
		zoned = append(zoned, 'Z')
	}
	if instant.UnmarshalText(zoned) == nil { // RFC 3339 has a fast path.
		return instant, nil
	}
	for _, clock := range isoLayouts {
		if instant, err = time.Parse(time.DateOnly+"T"+clock, string(text)); err == nil {
			return instant, nil
		}
	}
	return instant, fmt.Errorf(`%s is not a time such as 2024-01-31 or 2024-01-31T09:30:00Z; a tag such as layout:"02/01/2006" reads other forms`, message.Excerpt(cell))
}

// appendList reads a JSON array, which is how every format gives a list as a cell.
func appendList(values *Column, cell string) (err error) {
	isList := strings.HasPrefix(cell, "[")
	if isList {
		var list jsonline.Scanner
		list.Reset(view.Bytes(cell))
		for more := list.Enter(); more; more = list.Next(']') {
			member := list.Value()
			switch member[0] {
			case '"':
				member = jsonline.AppendString(nil, member)
			case 'n':
				member = nil
			}
			values.Text = append(values.Text, string(member))
		}
		isList = list.Finish() == nil
	}
	if !isList && cell != "" {
		err = fmt.Errorf(`%s is not a list such as ["a","b"]`, message.Excerpt(cell))
	}
	values.Ends = append(values.Ends, uint32(len(values.Text)))
	return err
}
