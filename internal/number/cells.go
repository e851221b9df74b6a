package number

import (
	"math"

	"github.com/quarry/quarry/internal/kernel"
)

// A cellParser is a vector kernel for the commonest numbers. It takes a multiple of
// parserStep cells, up to parserBatch, and leaves NaN for those that it cannot read.
// It returns an index past the last of them.
type cellParser func(values []float64, text []byte, starts, ends []uint32, mark byte) (unread int)

const (
	parserStep  = 8
	parserBatch = 256
	longWindow  = 32 // bytes that the long parser reads, wherever the cells are
)

// ParseCells sets values[i] to the number in text[starts[i]:ends[i]], all of which must be
// within the text. It leaves NaN for what is not a plain number, for [Style.Parse] to look
// at, and reports whether it left none.
func ParseCells(values []float64, text []byte, starts, ends []uint32, mark byte) (all bool) {
	parser, long := parsersAt(kernel.Level())
	starts, ends = starts[:len(values)], ends[:len(values)]
	for all = true; len(values) > 0; {
		n := min(len(values), parserBatch)
		unread := n
		if parser != nil && n >= parserStep {
			n -= n % parserStep
			unread = parser(values[:n], text, starts, ends, mark)
		} else {
			for i := range n {
				values[i] = math.NaN()
			}
		}
		read, left := parseRest(values[:unread], text, starts, ends, mark)
		all = all && left == 0
		if read > parserBatch/8 && len(text) >= longWindow {
			parser = long // It is slower, but takes exponents and 17 digits.
		}
		values = values[n:]
		starts = starts[n:]
		ends = ends[n:]
	}
	return all
}

// parseRest parses the cells that are still NaN one by one, and counts those that it read and those that it left.
func parseRest(values []float64, text []byte, starts, ends []uint32, mark byte) (read, left int) {
	for i, x := range values {
		if !math.IsNaN(x) {
			continue
		}
		// The text after the cell lets Prefix read eight bytes at a time up to its end.
		if x, n := Prefix(text[starts[i]:], mark); n > 0 && n == int(ends[i]-starts[i]) {
			values[i], read = x, read+1
		} else {
			left++
		}
	}
	return read, left
}
