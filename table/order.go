package table

import (
	"cmp"
	"strings"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/radix"
)

// CompareIDs is the order of ids and labels: whole numbers of any length by value, then
// other text by its bytes. Spellings of one number, such as 007 and 7, go by their bytes.
func CompareIDs(a, b string) int {
	aSign, aDigits, aWhole := number.SplitInteger(a)
	bSign, bDigits, bWhole := number.SplitInteger(b)
	switch {
	case aWhole && bWhole:
		magnitude := cmp.Or(cmp.Compare(len(aDigits), len(bDigits)), strings.Compare(aDigits, bDigits))
		return cmp.Or(cmp.Compare(aSign, bSign), aSign*magnitude, strings.Compare(a, b))
	case aWhole:
		return -1
	case bWhole:
		return 1
	}
	return strings.Compare(a, b)
}

// IDKey returns a sort key that never contradicts [CompareIDs]; see mr.Order.
func IDKey(id string) uint64 {
	sign, digits, whole := number.SplitInteger(id)
	if !whole {
		return 1<<63 | radix.StringKey(id)>>1
	}
	value := int64(1e18)
	if len(digits) <= 18 {
		value = 0
		for _, digit := range []byte(digits) {
			value = 10*value + int64(digit-'0')
		}
	}
	return uint64(1<<62 + int64(sign)*value)
}
