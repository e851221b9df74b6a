package parquetfile

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/quarry/quarry/internal/codec"
)

// cutValue cuts off one plain value.
func (c *Column) cutValue(plain []byte) (value, rest []byte, err error) {
	switch {
	case c.width == 0:
		return cutPrefixed(plain)
	case len(plain) < c.width:
		return nil, nil, errShortPage
	}
	return plain[:c.width], plain[c.width:], nil
}

// numbers turns plain values into floats and returns the values that remain.
func (c *Column) numbers(dst []float64, plain []byte) (rest []byte, err error) {
	size := len(dst) * c.width
	switch {
	case len(plain) < size:
		return nil, errShortPage
	case c.Type == Real && c.width == 8:
		copy(codec.Bytes(dst), plain)
	case c.Type == Real && c.width == 4:
		widen[float32](dst, plain)
	case c.Type == Real:
		for i := range dst {
			dst[i] = realOf(plain[i*c.width:][:c.width])
		}
	case c.Type == Signed && c.width == 4:
		widen[int32](dst, plain)
	case c.Type == Signed:
		widen[int64](dst, plain)
	case c.Type == Unsigned && c.width == 4:
		widen[uint32](dst, plain)
	case c.Type == Unsigned:
		widen[uint64](dst, plain)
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

func widen[T float32 | int32 | int64 | uint32 | uint64](dst []float64, plain []byte) {
	for i, x := range codec.View[T](plain)[:len(dst)] {
		dst[i] = float64(x)
	}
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
	return Float16(binary.LittleEndian.Uint16(value))
}

// Float16 returns the value of an IEEE 754 half-precision float.
func Float16(half uint16) float64 {
	sign := 1 - 2*float64(half>>15)
	exponent := int(half >> 10 & 31)
	fraction := float64(half & 1023)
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
