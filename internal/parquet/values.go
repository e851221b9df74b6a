package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/codec"
)

// cutValue cuts off one plain value.
func (c *Column) cutValue(plain []byte) (value, rest []byte, err error) {
	switch {
	case c.width == 0:
		return cutPrefixed(plain)
	case len(plain) < c.width:
		return nil, nil, errShortRuns
	}
	return plain[:c.width], plain[c.width:], nil
}

// numbers turns plain values into floats and returns the values that remain.
func (c *Column) numbers(dst []float64, plain []byte) (rest []byte, err error) {
	size := len(dst) * c.width
	switch {
	case len(plain) < size:
		return nil, errShortRuns
	case c.Type == Real && c.width == 8:
		copy(codec.Bytes(dst), plain)
	case c.Type == Real:
		for i := range dst {
			dst[i] = realOf(plain[i*c.width:][:c.width])
		}
	case c.Type == Signed:
		for i := range dst {
			dst[i] = float64(signedOf(plain[i*c.width:][:c.width]))
		}
	case c.Type == Unsigned:
		for i := range dst {
			dst[i] = float64(unsignedOf(plain[i*c.width:][:c.width]))
		}
	default:
		for i := 0; i < len(dst) && err == nil; i++ {
			var value []byte
			if value, plain, err = c.cutValue(plain); err == nil {
				dst[i], err = c.decimalValue(value)
			}
		}
		return plain, err
	}
	return plain[size:], nil
}

func signedOf(value []byte) int64 {
	if len(value) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(value)))
	}
	return int64(binary.LittleEndian.Uint64(value))
}

func unsignedOf(value []byte) uint64 {
	if len(value) == 4 {
		return uint64(binary.LittleEndian.Uint32(value))
	}
	return binary.LittleEndian.Uint64(value)
}

func realOf(value []byte) float64 {
	switch len(value) {
	case 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(value))
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(value)))
	}
	half := binary.LittleEndian.Uint16(value)
	sign, exponent, fraction := 1-2*float64(half>>15), int(half>>10&31), float64(half&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}

// unscaled returns a decimal's digits as an integer, if they fit.
func (c *Column) unscaled(value []byte) (n int64, fits bool) {
	if !c.bytewise {
		return signedOf(value), true
	}
	if len(value) > 0 {
		n = int64(int8(value[0])) >> 8
	}
	for _, b := range value {
		if n<<8>>8 != n {
			return 0, false
		}
		n = n<<8 | int64(b)
	}
	return n, true
}

// decimalValue is correctly rounded, and so equals what the same digits give in a text file.
func (c *Column) decimalValue(value []byte) (float64, error) {
	const exactPowers, exactIntegers = 22, 1 << 53
	if n, fits := c.unscaled(value); fits && c.scale <= exactPowers && -exactIntegers < n && n < exactIntegers {
		return float64(n) / math.Pow10(c.scale), nil
	}
	text, err := c.decimalText(value)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(text, 64)
}

func (c *Column) decimalText(value []byte) (string, error) {
	if len(value) > maxDecimalBytes {
		return "", damaged("a decimal is absurdly long")
	}
	n, fits := c.unscaled(value)
	text := strconv.FormatInt(n, 10)
	if !fits {
		wide := new(big.Int).SetBytes(value)
		if int8(value[0]) < 0 {
			wide.Sub(wide, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
		}
		text = wide.String()
	}
	if c.scale == 0 {
		return text, nil
	}
	digits := strings.TrimPrefix(text, "-")
	sign := text[:len(text)-len(digits)]
	digits = strings.Repeat("0", max(0, c.scale+1-len(digits))) + digits
	point := len(digits) - c.scale
	return sign + digits[:point] + "." + digits[point:], nil
}

// A speller turns plain values into strings, which share one allocation for each call.
type speller struct {
	column *Column
	text   []byte
	ends   []int
}

func (s *speller) spell(dst []string, plain []byte) (rest []byte, err error) {
	s.text, s.ends = s.text[:0], s.ends[:0]
	for range dst {
		var value []byte
		if value, plain, err = s.column.cutValue(plain); err != nil {
			return nil, err
		}
		if s.text, err = s.column.appendText(s.text, value); err != nil {
			return nil, err
		}
		s.ends = append(s.ends, len(s.text))
	}
	text, start := string(s.text), 0
	for i, end := range s.ends {
		dst[i], start = text[start:end], end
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
			return nil, damaged("a string is not UTF-8")
		}
		return hex.AppendEncode(append(dst, "0x"...), value), nil
	case Signed:
		return strconv.AppendInt(dst, signedOf(value), 10), nil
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

// appendInstant spells dates and times as ISO 8601 does.
func (c *Column) appendInstant(dst, value []byte) []byte {
	const clock, day, julianEpoch = "15:04:05.999999999", 24 * 60 * 60, 2440588
	layout := time.DateOnly + "T" + clock
	var instant time.Time
	switch {
	case c.Type == Date:
		instant, layout = time.Unix(signedOf(value)*day, 0), time.DateOnly
	case c.width == 12: // nanoseconds and a Julian day
		instant = time.Unix((signedOf(value[8:])-julianEpoch)*day, signedOf(value[:8]))
	default:
		ticks, perSecond := signedOf(value), int64(time.Second/c.unit)
		instant = time.Unix(ticks/perSecond, ticks%perSecond*int64(c.unit))
	}
	if c.Type == Time {
		layout = clock
	} else if c.utc {
		layout += "Z"
	}
	return instant.UTC().AppendFormat(dst, layout)
}
