package table

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// Floats between these sizes are written without an exponent.
const (
	leastPlainFloat = 1e-5
	plainFloatLimit = 1e15
)

// appendFloat appends the shortest decimal that reads back as x, or NaN, Inf or -Inf.
func appendFloat(dst []byte, x float64) []byte {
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
	const zeros, room = 0x3030303030303030, 24
	start := len(dst)
	dst = slices.Grow(dst, room)
	text := (*[room]byte)(dst[start : start+room])
	text[0] = '-'
	n := 0
	if negative {
		n = 1
	}
	whole, places := spreadDigits(scaled/1e8), spreadDigits(scaled%1e8)
	leading := bits.TrailingZeros64(whole|1<<56) / 8
	binary.LittleEndian.PutUint64(text[n:], (whole|zeros)>>(8*leading))
	n += 8 - leading
	text[n] = '.'
	binary.LittleEndian.PutUint64(text[n+1:], places|zeros)
	if places != 0 {
		n += 9 - bits.LeadingZeros64(places)/8
	}
	return dst[:start+n]
}

// spreadDigits gives each of the eight digits of n a byte, the first digit in the lowest.
// It halves all lanes at once, dividing by multiplication.
func spreadDigits(n uint64) uint64 {
	fours := n/10000 | n%10000<<32
	high := fours * 10486 >> 20 & 0x7f_0000007f
	twos := high | (fours-100*high)<<16
	high = twos * 103 >> 10 & 0x000f_000f_000f_000f
	return high | (twos-10*high)<<8
}
