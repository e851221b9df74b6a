package describe

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

const (
	// tallyBytes is what the tallies of all columns may take together. It is fixed, and not
	// a share of the memory budget, because the result may not depend on that.
	tallyBytes = 32 << 20
	// A cell longer than keptBytes is tallied as its start and a hash.
	keptBytes = 200
)

// A layout says where a block has each column that is described.
type layout struct {
	Sources []source
	// The sparse columns are numbered after the dense ones.
	Numbers, Sparse int
	Partitions      int
}

// A source is a column's place among a block's numbers and its text, or -1. If it has
// both, its values are told apart by their text.
type source struct {
	Name         string
	Number, Text int
}

// A summary is the running sums of one column.
type summary struct {
	count, missing int64
	least, most    float64
	moments        moments.Moments
	values         tally
}

// The sums merge along the engine's fixed tree, so even the estimates are the same on any number of workers.
var job = mr.Define("describe", func(p layout, blocks mr.Flow[table.Block]) mr.Flow[[]summary] {
	return mr.Aggregate(blocks, mr.Aggregator[table.Block, []summary]{
		Zero: func() []summary { return make([]summary, len(p.Sources)) },
		Add: func(t *mr.Task, sums *[]summary, blocks []table.Block) {
			for i := range blocks {
				mr.Scratch[adder](t).add(*sums, &p, &blocks[i])
			}
		},
		Merge: func(sums, later *[]summary) {
			var r room
			for i := range *sums {
				(*sums)[i].merge(&(*later)[i], &r)
			}
			bound(*sums)
		},
	})
})

// An adder holds the buffers for adding blocks.
type adder struct {
	room
	moments      moments.Scratch
	numbers      []float64
	sparse       [][]float64
	measurements []*tally
}

func (a *adder) add(sums []summary, p *layout, b *table.Block) {
	a.sortSparse(b, p.Sparse)
	for i, from := range p.Sources {
		s := &sums[i]
		if from.Number >= 0 {
			s.addNumbers(a.column(b, p, from.Number), &a.moments)
		}
		present := len(a.numbers)
		if from.Text >= 0 {
			a.keys = a.keys[:0]
			for _, cell := range b.Text[from.Text] {
				if cell != "" {
					a.keys = append(a.keys, keyOfText(cell))
				}
			}
			present = len(a.keys)
			s.values.addText(a.keys, &a.room)
		} else {
			s.values.addNumbers(a.numbers, &a.room)
		}
		s.count, s.missing = s.count+int64(present), s.missing+int64(b.Len-present)
	}
	a.sketchMeasurements(sums, p)
	bound(sums)
}

// sketchMeasurements gives up early on columns of fractions that hardly ever repeat, if at
// that rate they would overflow the tallies. Counting them exactly until then costs ten times as much.
func (a *adder) sketchMeasurements(sums []summary, p *layout) {
	var projected float64
	a.measurements = a.measurements[:0]
	for i := range sums {
		s := &sums[i]
		n := int64(len(s.values.counts))
		if repeats := s.count - n; 100*repeats < n && s.least != math.Trunc(s.least) {
			// By the birthday bound, so few repeats mean that there are about n²/2r values to draw from.
			growth := min(float64(p.Partitions), float64(n)/float64(2*(repeats+1)))
			projected, a.measurements = projected+growth*float64(s.values.size()), append(a.measurements, &s.values)
		}
	}
	if projected > 2*tallyBytes {
		for _, t := range a.measurements {
			t.startSketch()
		}
	}
}

// sortSparse lists the stored values of each sparse column.
func (a *adder) sortSparse(b *table.Block, width int) {
	if a.sparse == nil {
		a.sparse = make([][]float64, width)
	}
	for i := range a.sparse {
		a.sparse[i] = a.sparse[i][:0]
	}
	for k := 0; width > 0 && k < len(b.Sparse.Columns); k++ {
		column := &a.sparse[b.Sparse.Columns[k]]
		*column = append(*column, b.Sparse.Values[k])
	}
}

// column returns the values of a numeric column that are not missing, with no negative zero.
func (a *adder) column(b *table.Block, p *layout, number int) []float64 {
	values, stride := b.Numbers, p.Numbers
	if number >= p.Numbers {
		stored := a.sparse[number-p.Numbers]
		stored = append(stored, make([]float64, b.Len-len(stored))...)
		values, stride, number = stored, 1, 0
	}
	numbers := a.numbers[:0]
	for i := number; i < len(values); i += stride {
		if x := values[i]; !math.IsNaN(x) {
			numbers = append(numbers, x+0)
		}
	}
	a.numbers = numbers
	return numbers
}

func (s *summary) addNumbers(values []float64, scratch *moments.Scratch) {
	if len(values) == 0 {
		return
	}
	least, most := values[0], values[0]
	for _, x := range values {
		// A new extreme is rare, so branches beat min and max, which also look for NaN.
		if x < least {
			least = x
		} else if x > most {
			most = x
		}
	}
	s.cover(least, most)
	s.moments.Add(values, moments.Options{Width: 1}, scratch)
}

// cover widens the range for values that have yet to join the moments.
func (s *summary) cover(least, most float64) {
	if s.moments.Count > 0 {
		least, most = min(least, s.least), max(most, s.most)
	}
	s.least, s.most = least, most
}

func (s *summary) merge(later *summary, r *room) {
	if later.moments.Count > 0 {
		s.cover(later.least, later.most)
	}
	s.count, s.missing = s.count+later.count, s.missing+later.missing
	s.moments.Merge(&later.moments)
	s.values.merge(&later.values, r)
}

// bound sketches the largest tallies until the rest fit.
func bound(sums []summary) {
	size := 0
	var large []*tally
	for i := range sums {
		if t := &sums[i].values; len(t.counts) > fewValues {
			size, large = size+t.size(), append(large, t)
		}
	}
	if size > tallyBytes {
		slices.SortStableFunc(large, func(a, b *tally) int { return b.size() - a.size() })
	}
	for ; size > tallyBytes; large = large[1:] {
		size -= large[0].size()
		large[0].startSketch()
	}
}

func keyOfText(cell string) string {
	if len(cell) <= keptBytes {
		return cell
	}
	hash := xxh3.HashString128(cell).Bytes()
	return cell[:keptBytes] + string(hash[:])
}

func textOfKey(key string) string {
	if len(key) <= keptBytes {
		return strings.Clone(key)
	}
	return strings.ToValidUTF8(key[:keptBytes], "") + "…"
}

func floatOfKey(key string) float64 {
	return math.Float64frombits(binary.NativeEndian.Uint64([]byte(key)))
}
