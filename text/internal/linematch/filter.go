package linematch

import (
	"math"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/kernel"
)

// maxPassRate is the share of places that may pass a prefilter before the automaton alone is faster.
const maxPassRate = 0.04

// A filter finds the parts of a text in which a match can lie.
type filter struct {
	prefilter kernel.Prefilter
	// A match has at most longest bytes, all of them among those that it can hold.
	longest int
	canHold [256]bool
}

// newFilter returns a filter for the literals of core, or nil if they are too common. Whole is core with what -w or -x add.
func newFilter(core, whole *syntax.Regexp) *filter {
	budget := mostWork
	literals := required(core, &budget)
	offsets, rate := rarestOffsets(literals)
	if rate > maxPassRate {
		return nil
	}
	f := &filter{prefilter: newPrefilter(literals, offsets)}
	f.longest = f.measure(whole, map[*syntax.Regexp]int{})
	f.canHold['\n'] = false
	return f
}

// next returns the first place from which on the prefilter passes, or -1, and the earliest start of a match that reaches it.
func (f *filter) next(text []byte, from int) (start, place int) {
	place = f.prefilter.Find(text[from:])
	if place < 0 {
		return -1, -1
	}
	place += from
	start = place
	for limit := max(from, place-f.longest); start > limit && f.canHold[text[start-1]]; {
		start--
	}
	for start > from && !utf8.RuneStart(text[start]) {
		start--
	}
	return start, place
}

// measure returns the most bytes that re matches, and notes which they can be.
func (f *filter) measure(re *syntax.Regexp, known map[*syntax.Regexp]int) (longest int) {
	const unbounded = math.MaxInt32
	if longest, ok := known[re]; ok {
		return longest
	}
	for _, sub := range re.Sub {
		n := f.measure(sub, known)
		if re.Op == syntax.OpConcat {
			longest = min(longest+n, unbounded)
		} else {
			longest = max(longest, n)
		}
	}
	if re.Op == syntax.OpStar || re.Op == syntax.OpPlus {
		longest = unbounded
	}
	for ranges := range characters(re) {
		width := 1
		for pair := range slices.Chunk(ranges, 2) {
			for r := pair[0]; r <= min(pair[1], unicode.MaxASCII); r++ {
				f.canHold[r] = true
			}
			if pair[1] > unicode.MaxASCII {
				width = utf8.UTFMax
			}
		}
		for b := utf8.RuneSelf; width > 1 && b < len(f.canHold); b++ {
			f.canHold[b] = true
		}
		longest += width
	}
	known[re] = longest
	return longest
}

// rarestOffsets picks the bytes of the literals to test, and estimates the share of places that will pass.
func rarestOffsets(literals []literal) (offsets [4]int, rate float64) {
	rates := slices.Repeat([]float64{1}, len(literals))
	length := len(offsets)
	for _, p := range literals {
		length = max(length, len(p.bytes))
	}
	for round := range offsets {
		rate = math.Inf(1)
		for offset := range length {
			var sum float64
			for i, p := range literals {
				sum += rates[i] * p.at(offset).frequency
			}
			if sum < rate && !slices.Contains(offsets[:round], offset) {
				offsets[round], rate = offset, sum
			}
		}
		for i, p := range literals {
			rates[i] *= p.at(offsets[round]).frequency
		}
	}
	slices.Sort(offsets[:])
	return offsets, rate
}

// newPrefilter sorts the literals into the prefilter's 8 buckets, each into the one whose pass rate it raises least.
func newPrefilter(literals []literal, offsets [4]int) kernel.Prefilter {
	type bucket struct {
		sets [4]byteSet
		rate float64
	}
	var buckets [8]bucket
	for n, p := range literals {
		joined := func(b bucket) bucket {
			b.rate = 1
			for i, offset := range offsets {
				b.sets[i] = b.sets[i].union(p.at(offset))
				b.rate *= b.sets[i].frequency
			}
			return b
		}
		best := n
		if n >= len(buckets) {
			least := math.Inf(1)
			for i, b := range buckets {
				if added := joined(b).rate - b.rate; added < least {
					best, least = i, added
				}
			}
		}
		buckets[best] = joined(buckets[best])
	}
	prefilter := kernel.Prefilter{Offsets: offsets}
	for bit, b := range buckets {
		for i, set := range b.sets {
			for value := range prefilter.Nibbles[i] {
				prefilter.Nibbles[i][value] |= byte(set.nibbles>>value&1) << bit
			}
		}
	}
	return prefilter
}
