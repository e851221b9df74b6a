package relation

import (
	"fmt"
	"iter"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/mr"
)

// Windows finds the prime sets of many-valued data, in buffers that it uses again.
type Windows struct {
	byValue, scratch []radix.Item[uint32]
	members, tuples  []uint32
	values           []float64
	windows          []window
}

// A window is a prime set, as a range of the key's members in order of value. Its tuples start
// where those of the one before end.
type window struct{ start, end, tuplesEnd int }

// The prime sets of a key with n members can have n² members in all. They may have this many, or
// so many for each of the key's own, whichever is more.
const (
	maxWindowMembers    = 1 << 24
	maxWindowsPerMember = 256
)

// Find takes the values of one key's n members. The prime set of member i is
// {j : |value(j) - value(i)| <= delta}. In order of value such a set is a window, whose ends only
// move forwards, so their sizes are known in linear time. Column names the members, for an error.
func (w *Windows) Find(n int, value func(i int) float64, delta float64, column string) error {
	w.sortByValue(n, value)
	sorted := func(i int) float64 { return w.values[w.byValue[i].Value] }
	w.windows = w.windows[:0]
	start, end, total := 0, 0, 0
	for i := range n {
		for !within(sorted(start), sorted(i), delta) {
			start++
		}
		for end < n && within(sorted(i), sorted(end), delta) {
			end++
		}
		if last := len(w.windows) - 1; last >= 0 && w.windows[last].start == start && w.windows[last].end == end {
			w.windows[last].tuplesEnd++
			continue
		}
		w.windows = append(w.windows, window{start, end, i + 1})
		total += end - start
	}
	if limit := max(maxWindowMembers, maxWindowsPerMember*n); total > limit {
		return fmt.Errorf("%d rows that differ only in %s and their value give %d prime sets, with %d members in all, and the limit is %d; "+
			"round the values to at most %d levels, or use a smaller delta", n, column, len(w.windows), total, limit, maxWindowsPerMember)
	}
	return nil
}

// Sets yields each distinct prime set that Find found, sorted, with the tuples that have it.
// It takes each member's id and the number of its tuple.
func (w *Windows) Sets(members, tuples []uint32) iter.Seq2[[]uint32, []uint32] {
	return func(yield func(members, tuples []uint32) bool) {
		first := 0
		for _, set := range w.windows {
			w.members = w.gather(w.members, members, set.start, set.end)
			w.tuples = w.gather(w.tuples, tuples, first, set.tuplesEnd)
			slices.Sort(w.members)
			if !yield(w.members, w.tuples) {
				return
			}
			first = set.tuplesEnd
		}
	}
}

func (w *Windows) sortByValue(n int, value func(i int) float64) {
	w.values = codec.Resized(w.values, n)
	w.byValue, w.scratch = codec.Resized(w.byValue, n), codec.Resized(w.scratch, n)
	for i := range n {
		w.values[i] = value(i)
		w.byValue[i] = radix.Item[uint32]{Key: mr.FloatKey(w.values[i]), Value: uint32(i)}
	}
	radix.Sort(w.byValue, w.scratch)
}

// gather returns a range of a column in order of value, in the buffer's memory.
func (w *Windows) gather(buffer, column []uint32, start, end int) []uint32 {
	buffer = buffer[:0]
	for _, item := range w.byValue[start:end] {
		buffer = append(buffer, column[item.Value])
	}
	return buffer
}

// Near reports whether two values differ by at most delta, reckoned in decimal.
func Near(a, b, delta float64) bool { return within(min(a, b), max(a, b), delta) }

// within reports whether high - low <= delta, for the shortest decimals that the floats stand
// for. In binary, 0.8 - 0.7 is more than 0.1, and the bound would not be inclusive.
func within(low, high, delta float64) bool {
	if low >= high {
		return true
	}
	// Floats decide it unless the two sides are within rounding error.
	largest := max(math.Abs(low), math.Abs(high), delta)
	if excess := high - low - delta; math.Abs(excess) > max(largest*0x1p-49, 0x1p-1000) {
		return excess < 0
	}
	// Decimals of up to six places are exact as whole millionths.
	const scale = 1e6
	l, h, d := math.Round(low*scale), math.Round(high*scale), math.Round(delta*scale)
	if largest < 1e9 && l/scale == low && h/scale == high && d/scale == delta {
		return h-l <= d
	}
	difference := decimal(high)
	return difference.Sub(difference, decimal(low)).Cmp(decimal(delta)) <= 0
}

func decimal(x float64) *big.Rat {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'e', -1, 64)) // Values are finite.
	return exact
}
