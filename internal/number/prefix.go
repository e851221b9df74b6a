package number

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	// maxDigits always fit in 64 bits.
	maxDigits = 19
	// maxScale is the largest power of five that does.
	maxScale = 27
	// exactScale is the largest power of ten that a float64 holds exactly.
	exactScale = 22
)

var powersOfFive, powersOfTen, floatPowersOfTen = powers[uint64](5), powers[uint64](10), powers[float64](10)

// powers may overflow or round past the bounds above, where they are not used.
func powers[T uint64 | float64](base T) (table [maxScale + 1]T) {
	table[0] = 1
	for i := 1; i <= maxScale; i++ {
		table[i] = base * table[i-1]
	}
	return table
}

// Prefix reads the number at the start of text and returns its length. That is 0 if there is
// none, or if it has over 19 digits or is far from 1: [Style.Parse] reads those.
func Prefix(text []byte, mark byte) (x float64, n int) {
	if len(text) == 0 {
		return 0, 0
	}
	// A branch on the sign would often be mispredicted.
	negative := oneIf(text[0] == '-')
	first := int(negative | oneIf(text[0] == '+'))
	var mantissa uint64
	for n = first; n < len(text) && isDigit(text[n]); n++ {
		mantissa = 10*mantissa + uint64(text[n]-'0')
	}
	digits, scale := n-first, 0
	if n < len(text) && text[n] == mark {
		start := n + 1
		mantissa, n = appendDigits(mantissa, text, start)
		digits, scale = digits+n-start, start-n
	}
	if digits == 0 || digits > maxDigits && digits-leadingZeros(text[first:n], mark) > maxDigits {
		return 0, 0
	}
	if n < len(text) && text[n]|0x20 == 'e' {
		exponent, length := exponentAt(text[n+1:])
		if length == 0 {
			return 0, 0
		}
		scale, n = scale+exponent, n+1+length
	}
	switch {
	case mantissa < 1<<53 && scale <= 0 && scale >= -exactScale:
		x = float64(int64(mantissa)) / floatPowersOfTen[-scale]
	case mantissa == 0:
	case scale < -maxScale || scale > maxScale:
		return 0, 0
	default:
		x = scaled(mantissa, scale)
	}
	return math.Float64frombits(math.Float64bits(x) | negative<<63), n
}

func oneIf(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// digitValues reads eight bytes as the values of digits, and sets the top bit of the first that is none.
func digitValues(text []byte) (word, others uint64) {
	const ones = 0x0101010101010101
	word = binary.LittleEndian.Uint64(text) ^ '0'*ones
	return word, (word + (0x80-10)*ones | word) & (0x80 * ones)
}

// PastDigits returns where the digits from text[at] on end. It looks at eight bytes at a time,
// since the length of a number cannot be predicted.
func PastDigits(text []byte, at int) int {
	for ; at+8 <= len(text); at += 8 {
		if _, others := digitValues(text[at:]); others != 0 {
			return at + bits.TrailingZeros64(others)/8
		}
	}
	for at < len(text) && isDigit(text[at]) {
		at++
	}
	return at
}

// appendDigits adds the digits from text[at] on to a number, and returns where they end.
func appendDigits(number uint64, text []byte, at int) (uint64, int) {
	for at+8 <= len(text) {
		word, others := digitValues(text[at:])
		if others == 0 {
			number = number*1e8 + eightDigits(word)
			at += 8
			continue
		}
		n := bits.TrailingZeros64(others) / 8
		return number*powersOfTen[n] + eightDigits(word<<8<<(56-8*n&63)), at + n
	}
	for ; at < len(text) && isDigit(text[at]); at++ {
		number = 10*number + uint64(text[at]-'0')
	}
	return number, at
}

// eightDigits joins digit values, the first in the lowest byte, into pairs, fours and then one number.
func eightDigits(word uint64) uint64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

func leadingZeros(digits []byte, mark byte) (n int) {
	for _, c := range digits {
		if c == '0' {
			n++
		} else if c != mark {
			break
		}
	}
	return n
}

// exponentAt reads a sign and up to four digits.
func exponentAt(text []byte) (exponent, length int) {
	if len(text) == 0 {
		return 0, 0
	}
	negative := int(oneIf(text[0] == '-'))
	first := negative | int(oneIf(text[0] == '+'))
	for length = first; length < len(text) && isDigit(text[length]); length++ {
		exponent = 10*exponent + int(text[length]-'0')
	}
	if length == first || length > first+4 {
		return 0, 0
	}
	return exponent * (1 - 2*negative), length
}

// scaled returns mantissa × 10^scale, as mantissa × 5^scale × 2^scale. The product or quotient
// is cut to about 63 bits, the lowest of which stands for all that were cut, so converting it
// to 53 bits is the only rounding.
func scaled(mantissa uint64, scale int) float64 {
	five := powersOfFive[max(scale, -scale)]
	mantissaShift := bits.LeadingZeros64(mantissa)
	fiveShift := bits.LeadingZeros64(five)
	mantissa <<= mantissaShift & 63
	five <<= fiveShift & 63
	var top, rest uint64
	exponent := scale - mantissaShift
	if scale >= 0 {
		top, rest = bits.Mul64(mantissa, five)
		top, rest, exponent = top>>1, rest|top&1, exponent-fiveShift+65
	} else {
		top, rest = bits.Div64(mantissa>>2, mantissa<<62, five)
		exponent += fiveShift - 62
	}
	return float64(int64(top|oneIf(rest != 0))) * math.Float64frombits(uint64(1023+exponent)<<52)
}
