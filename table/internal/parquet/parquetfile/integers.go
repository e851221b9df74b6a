package parquetfile

// An Integer is an exact value of a column of signed numbers. Its zero value is a null.
type Integer struct {
	Value   int64
	Present bool
}

// A Cell is what a [Reader] can give.
type Cell interface{ float64 | string | Integer }

// integers turns plain values into Integers and returns the values that remain.
func (c *Column) integers(dst []Integer, plain []byte) (rest []byte, err error) {
	width := c.width
	if len(plain) < len(dst)*width {
		return nil, errShortPage
	}
	for i := range dst {
		dst[i] = Integer{signedOf(plain[i*width:][:width]), true}
	}
	return plain[len(dst)*width:], nil
}
