package describe

import (
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/internal/threshold"
)

// A column's sample keeps up to maxSampled values, unless a wide table must share totalSampled.
var maxSampled = threshold.Size{Normal: 1 << 16, Tiny: 1 << 10}

const totalSampled, leastSampled = 1 << 21, 1 << 8

func sampleLimit(width int) int { return max(leastSampled, min(maxSampled.Get(), totalSampled/width)) }

// partitionLimit is twice a partition's even share of a sample. What it kept beyond that, the merges would drop.
func partitionLimit(limit, partitions int) int {
	const mostShares = 64 // in case few partitions have values in the column
	return min(limit, 2*limit/min(max(partitions, 1), mostShares))
}

// A sample holds a uniform share 2^-floor of a column's numbers. Each number draws a level, k with
// probability 2^-(k+1), from its partition and position. So halving a sample is dropping its lowest level,
// and merging two is joining the levels that both have.
type sample struct {
	levels [][]float64
	floor  int
	draws  uint64
}

func (s *sample) add(values []float64, partition, limit int) {
	if s.levels == nil {
		s.levels, s.draws = make([][]float64, 0, 1+bits.Len(uint(len(values)))), hashing.Mix(uint64(partition)+1)
	}
	// Steps of the golden ratio spread the kept rows evenly, and fall in with no period that the rows may have.
	const step = 0x9e3779b97f4a7c15
	draws, bound := s.draws, uint64(math.MaxUint64)>>s.floor
	for _, x := range values {
		draws += step
		if draws <= bound {
			level := bits.LeadingZeros64(draws)
			if level >= len(s.levels) {
				s.levels = codec.Extended(s.levels, level+1)
			}
			kept := &s.levels[level]
			if len(*kept) == cap(*kept) {
				// Half of the numbers are of level 0, a quarter of level 1, and so on.
				*kept = slices.Grow(*kept, max(len(*kept), len(values)>>level))
			}
			*kept = append(*kept, x)
		}
	}
	s.draws = draws
	s.shrink(limit)
}

func (s *sample) merge(other *sample, limit int) {
	if len(s.levels) == 0 {
		*s = *other
		return
	}
	s.floor = max(s.floor, other.floor)
	for s.heldFrom(s.floor)+other.heldFrom(s.floor) > limit {
		s.floor++
	}
	s.levels = codec.Extended(s.levels, max(s.floor+1, len(other.levels)))
	clear(s.levels[:s.floor])
	for level := s.floor; level < len(other.levels); level++ {
		s.levels[level] = append(s.levels[level], other.levels[level]...)
	}
}

func (s *sample) heldFrom(level int) (held int) {
	for ; level < len(s.levels); level++ {
		held += len(s.levels[level])
	}
	return held
}

func (s *sample) shrink(limit int) {
	for held := s.heldFrom(0); held > limit; s.floor++ {
		held -= len(s.levels[s.floor])
		s.levels[s.floor] = nil
	}
}

// A weighted value is a number, as a key in its order, with how often it came.
type weighted = radix.Item[int64]

func weigh(x float64, count int64) weighted {
	key := math.Float64bits(x)
	return weighted{Key: key ^ (uint64(int64(key)>>63) | 1<<63), Value: count}
}

func valueOf(w weighted) float64 {
	return math.Float64frombits(w.Key ^ (uint64(int64(^w.Key)>>63) | 1<<63))
}

func (s *sample) counted(yield func(x float64, count int64) bool) {
	for _, values := range s.levels {
		for _, x := range values {
			if !yield(x, 1) {
				return
			}
		}
	}
}

// nearQuartiles spares sorting most of the values, which lie between least and most. It cuts that range into
// equal bins, keeps the values in the bins that hold a quartile, and lets one stand for all in each other bin.
func nearQuartiles(values iter.Seq2[float64, int64], least, most float64) (items []weighted) {
	const bins = 512
	scale := (bins - 1) / (most/2 - least/2) // Halves cannot overflow.
	if !number.IsFinite(scale) {
		scale = 0
	}
	binOf := func(x float64) int { return int((float64(x/2) - float64(least/2)) * scale) }
	var whole [bins]weighted
	var n, before int64
	for x, count := range values {
		bin := &whole[binOf(x)]
		*bin = weigh(x, bin.Value+count)
		n += count
	}
	var needed [bins]bool
	for i, bin := range whole {
		for _, p := range [...]float64{0.25, 0.5, 0.75} {
			position := int64(p * float64(n-1))
			needed[i] = needed[i] || before <= position+1 && position < before+bin.Value
		}
		before += bin.Value
		if !needed[i] && bin.Value > 0 {
			items = append(items, bin)
		}
	}
	for x, count := range values {
		if needed[binOf(x)] {
			items = append(items, weigh(x, count))
		}
	}
	return items
}

// quartiles interpolates between the values around position p·(n−1), as R, numpy and spreadsheets do.
func quartiles(items []weighted) (q1, median, q3 float64) {
	if len(items) == 0 {
		return math.NaN(), math.NaN(), math.NaN()
	}
	radix.Sort(items, make([]weighted, len(items)))
	var n int64
	for _, item := range items {
		n += item.Value
	}
	i, before := 0, int64(0)
	at := func(p float64) float64 {
		position, fraction := math.Modf(p * float64(n-1))
		for ; before+items[i].Value <= int64(position); i++ {
			before += items[i].Value
		}
		if fraction == 0 || int64(position)+1 < before+items[i].Value {
			return valueOf(items[i])
		}
		return float64((1-fraction)*valueOf(items[i])) + float64(fraction*valueOf(items[i+1]))
	}
	return at(0.25), at(0.5), at(0.75)
}
