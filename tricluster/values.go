package tricluster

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

// windows finds the prime sets of many-valued data.
type windows struct {
	byValue, scratch []radix.Item[uint32]
	members, tuples  []uint32
	values           []float64
}

// of yields each distinct prime set of a group, with the tuples that it belongs to.
// In order of value such a set is a window, whose ends only move forwards.
func (w *windows) of(g *grouper, cells group, delta float64) iter.Seq2[[]uint32, []uint32] {
	return func(yield func(members, tuples []uint32) bool) {
		members, tags := g.members(cells), g.tags(cells)
		n := len(members)
		w.byValue, w.scratch, w.tuples = codec.Resized(w.byValue, n), codec.Resized(w.scratch, n), w.tuples[:0]
		w.values = codec.Resized(w.values, n)
		for i := range n {
			w.values[i] = g.value(cells.start + uint32(i))
			w.byValue[i] = radix.Item[uint32]{Key: mr.FloatKey(w.values[i]), Value: uint32(i)}
		}
		radix.Sort(w.byValue, w.scratch)
		value := func(i int) float64 { return w.values[w.byValue[i].Value] }
		start, end := 0, 0
		for i, cell := range w.byValue {
			nextStart, nextEnd := start, end
			for !within(value(nextStart), value(i), delta) {
				nextStart++
			}
			for nextEnd < n && within(value(i), value(nextEnd), delta) {
				nextEnd++
			}
			if i > 0 && (nextStart != start || nextEnd != end) {
				if !yield(w.membersOf(members, start, end), w.tuples) {
					return
				}
				w.tuples = w.tuples[:0]
			}
			start, end, w.tuples = nextStart, nextEnd, append(w.tuples, tags[cell.Value])
		}
		yield(w.membersOf(members, start, end), w.tuples)
	}
}

func (w *windows) membersOf(members []uint32, start, end int) []uint32 {
	w.members = w.members[:0]
	for _, cell := range w.byValue[start:end] {
		w.members = append(w.members, members[cell.Value])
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
	largest := max(math.Abs(low), math.Abs(high), delta)
	if excess := high - low - delta; math.Abs(excess) > max(largest*0x1p-49, 0x1p-1000) {
		return excess < 0
	}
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
