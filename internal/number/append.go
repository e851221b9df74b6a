package number

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// eightZeros turns the values of eight digits into their characters.
const eightZeros = 0x3030303030303030

// AppendInt is strconv.AppendInt in base 10, without a branch on the length of a short number.
func AppendInt(dst []byte, n int64) []byte {
	if uint64(n) >= 1e8 {
		return strconv.AppendInt(dst, n, 10)
	}
	digits, length := wholeDigits(uint64(n))
	return binary.LittleEndian.AppendUint64(dst, digits)[:len(dst)+length]
}

// wholeDigits returns the characters of a number of up to eight digits, the first in the lowest byte.
func wholeDigits(n uint64) (digits uint64, length int) {
	digits = spreadDigits(n)
	leading := bits.TrailingZeros64(digits|1<<56) / 8
	return (digits | eightZeros) >> (8 * leading), 8 - leading
}

// Floats between these sizes are written without an exponent.
const (
	leastPlainFloat = 1e-5
	plainFloatLimit = 1e15
)

// AppendFloat appends the shortest decimal that reads back as x, or NaN, Inf or -Inf.
func AppendFloat(dst []byte, x float64) []byte {
	size := math.Abs(x)
	if size >= 1e-3 && size < 1e7 {
		// Measured values have few digits. Two decimals of at most 15 digits never share
		// a float, so if this one reads back it is the shortest.
		if scaled := int64(float64(size*1e8) + 0.5); float64(scaled)/1e8 == size {
			return appendEightPlaces(dst, x < 0, uint64(scaled))
		}
	}
	switch {
	case size >= leastPlainFloat && size < plainFloatLimit, x == 0:
		return strconv.AppendFloat(dst, x, 'f', -1, 64)
	case math.IsInf(x, 1):
		return append(dst, "Inf"...)
	}
	return strconv.AppendFloat(dst, x, 'e', -1, 64)
}

// appendEightPlaces appends scaled/1e8 without needless zeros. It does not branch on the digits.
func appendEightPlaces(dst []byte, negative bool, scaled uint64) []byte {
	const maxLength = 24
	start := len(dst)
	dst = slices.Grow(dst, maxLength)
	text := (*[maxLength]byte)(dst[start : start+maxLength])
	text[0] = '-'
	n := 0
	if negative {
		n = 1
	}
	whole, length := wholeDigits(scaled / 1e8)
	binary.LittleEndian.PutUint64(text[n:], whole)
	n += length
	places := spreadDigits(scaled % 1e8)
	text[n] = '.'
	binary.LittleEndian.PutUint64(text[n+1:], places|eightZeros)
	if places != 0 {
		n += 9 - bits.LeadingZeros64(places)/8
	}
	return dst[:start+n]
}

// spreadDigits gives each of the eight digits of n a byte, the first digit in the lowest.
// It splits n into fours, pairs and then single digits, all parts at once, dividing by multiplication.
func spreadDigits(n uint64) uint64 {
	fours := n/10000 | n%10000<<32
	high := fours * 10486 >> 20 & 0x7f_0000007f
	twos := high | (fours-100*high)<<16
	high = twos * 103 >> 10 & 0x000f_000f_000f_000f
	return high | (twos-10*high)<<8
}
