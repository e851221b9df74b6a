package number

import "strings"

// SplitInteger returns a whole number's sign, which is 0 for zero, and its digits without leading zeros.
func SplitInteger(s string) (sign int, digits string, ok bool) {
	sign, digits = 1, s
	if s != "" && (s[0] == '-' || s[0] == '+') {
		digits = s[1:]
		if s[0] == '-' {
			sign = -1
		}
	}
	for _, c := range []byte(digits) {
		if c-'0' > 9 {
			return 0, "", false
		}
	}
	if digits == "" {
		return 0, "", false
	}
	for digits != "" && digits[0] == '0' {
		digits = digits[1:]
	}
	if digits == "" {
		sign = 0
	}
	return sign, digits, true
}

// IsDigits reports whether text is one or more digits and nothing else.
func IsDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
