package number

var powersOfTen = [...]float64{
	1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
	1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
}

// Prefix reads the number at the start of text and returns its length. That is 0 if there
// is none or it is a rare hard one, which [Style.Parse] reads.
func Prefix(text []byte, mark byte) (x float64, n int) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		n++
	}
	var mantissa uint64
	digits, exponent := 0, 0
	for ; n < len(text) && isDigit(text[n]); n++ {
		mantissa, digits = 10*mantissa+uint64(text[n]-'0'), digits+1
	}
	if n < len(text) && text[n] == mark {
		for n++; n < len(text) && isDigit(text[n]); n++ {
			mantissa, digits, exponent = 10*mantissa+uint64(text[n]-'0'), digits+1, exponent-1
		}
	}
	if digits == 0 || digits > 15 || n < len(text) && text[n]|0x20 == 'e' {
		return 0, 0
	}
	if x = float64(mantissa) / powersOfTen[-exponent]; text[0] == '-' {
		x = -x
	}
	return x, n
}
