package relation

import (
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
}

// Of takes the members of one key, with the number and the value of each one's tuple. The prime set
// of tuple i is {members[j] : |value(j) - value(i)| <= delta}. Of yields each distinct one, sorted,
// with its tuples. In order of value such a set is a window, whose ends only move forwards.
func (w *Windows) Of(members, tuples []uint32, value func(i int) float64, delta float64) iter.Seq2[[]uint32, []uint32] {
	return func(yield func(members, tuples []uint32) bool) {
		w.sortByValue(len(members), value)
		sorted := func(i int) float64 { return w.values[w.byValue[i].Value] }
		w.tuples = w.tuples[:0]
		start, end := 0, 0
		for i, item := range w.byValue {
			nextStart, nextEnd := start, end
			for !within(sorted(nextStart), sorted(i), delta) {
				nextStart++
			}
			for nextEnd < len(members) && within(sorted(i), sorted(nextEnd), delta) {
				nextEnd++
			}
			if i > 0 && (nextStart != start || nextEnd != end) {
				if !yield(w.window(members, start, end), w.tuples) {
					return
				}
				w.tuples = w.tuples[:0]
			}
			start, end = nextStart, nextEnd
			w.tuples = append(w.tuples, tuples[item.Value])
		}
		yield(w.window(members, start, end), w.tuples)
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

func (w *Windows) window(members []uint32, start, end int) []uint32 {
	w.members = w.members[:0]
	for _, item := range w.byValue[start:end] {
		w.members = append(w.members, members[item.Value])
	}
	slices.Sort(w.members)
	return w.members
}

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
