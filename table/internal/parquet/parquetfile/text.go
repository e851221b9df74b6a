package parquetfile

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/number"
)

// A textConverter turns plain values into strings, which share one allocation for each call.
type textConverter struct {
	column *Column
	text   []byte
	ends   []int
}

func (s *textConverter) convert(dst []string, plain []byte) (rest []byte, err error) {
	s.ends = codec.Resized(s.ends, len(dst))
	switch c := s.column; {
	case c.Type == String && c.width == 0:
		return s.strings(dst, plain)
	case c.Type == Signed:
		rest, err = s.integers(plain)
	default:
		rest, err = s.others(plain)
	}
	if err != nil {
		return nil, err
	}
	text, start := string(s.text), 0
	for i, end := range s.ends {
		dst[i], start = text[start:end], end
	}
	return rest, nil
}

// strings copies the values together with the lengths between them.
func (s *textConverter) strings(dst []string, plain []byte) (rest []byte, err error) {
	const prefix = 4
	rest, lengths := plain, 0
	for i := range s.ends {
		var value []byte
		if value, rest, err = cutPrefixed(rest); err != nil {
			return nil, err
		}
		s.ends[i] = len(plain) - len(rest)
		lengths |= len(value)
	}
	text := string(plain[:len(plain)-len(rest)])
	start := prefix
	valid := lengths < utf8.RuneSelf && utf8.ValidString(text) // Short lengths are ASCII.
	for i, end := range s.ends {
		dst[i], start = text[start:end], end+prefix
		if !valid && !utf8.ValidString(dst[i]) {
			return nil, errNotUTF8
		}
	}
	return rest, nil
}

var errNotUTF8 = damaged("a string is not UTF-8")

func (s *textConverter) integers(plain []byte) (rest []byte, err error) {
	text, width := s.text[:0], s.column.width
	if len(plain) < width*len(s.ends) {
		return nil, errShortPage
	}
	for i := range s.ends {
		text = number.AppendInt(text, signedOf(plain[i*width:][:width]))
		s.ends[i] = len(text)
	}
	s.text = text
	return plain[width*len(s.ends):], nil
}

func (s *textConverter) others(plain []byte) (rest []byte, err error) {
	s.text = s.text[:0]
	for i := range s.ends {
		var value []byte
		if value, plain, err = s.column.cutValue(plain); err != nil {
			return nil, err
		}
		if s.text, err = s.column.appendText(s.text, value); err != nil {
			return nil, err
		}
		s.ends[i] = len(s.text)
	}
	return plain, nil
}

func (c *Column) appendText(dst, value []byte) ([]byte, error) {
	switch c.Type {
	case String, Binary:
		if utf8.Valid(value) {
			return append(dst, value...), nil
		}
		if c.Type == String {
			return nil, errNotUTF8
		}
		return hex.AppendEncode(append(dst, "0x"...), value), nil
	case Unsigned:
		return strconv.AppendUint(dst, unsignedOf(value), 10), nil
	case Real:
		return appendReal(dst, realOf(value), max(32, 8*c.width)), nil
	case Decimal:
		text, err := c.decimalText(value)
		return append(dst, text...), err
	case Boolean:
		return strconv.AppendBool(dst, value[0] != 0), nil
	case UUID:
		return fmt.Appendf(dst, "%x-%x-%x-%x-%x", value[:4], value[4:6], value[6:8], value[8:10], value[10:]), nil
	}
	return c.appendInstant(dst, value), nil
}

func appendReal(dst []byte, x float64, bits int) []byte {
	if size := math.Abs(x); size >= 1e-5 && size < 1e21 {
		return strconv.AppendFloat(dst, x, 'f', -1, bits)
	}
	return strconv.AppendFloat(dst, x, 'g', -1, bits)
}

// appendInstant writes dates and times as ISO 8601 does.
func (c *Column) appendInstant(dst, value []byte) []byte {
	const clock, day, julianEpoch = "15:04:05.999999999", 24 * 60 * 60, 2440588
	layout := time.DateOnly + "T" + clock
	var instant time.Time
	switch {
	case c.Type == Date:
		instant = time.Unix(signedOf(value)*day, 0)
		layout = time.DateOnly
	case c.width == 12: // nanoseconds and a Julian day
		instant = time.Unix((signedOf(value[8:])-julianEpoch)*day, signedOf(value[:8]))
	default:
		ticks := signedOf(value)
		perSecond := int64(time.Second / c.unit)
		instant = time.Unix(ticks/perSecond, ticks%perSecond*int64(c.unit))
	}
	if c.Type == Time {
		layout = clock
	} else if c.utc {
		layout += "Z"
	}
	return instant.UTC().AppendFormat(dst, layout)
}
