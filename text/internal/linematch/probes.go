package linematch

import (
	"iter"
	"math"
	"math/bits"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on the search for probes. Past them a filter is weaker, never wrong.
const (
	longestProbe = 12
	mostProbes   = 64
	mostStarts   = 24
	mostWork     = 20_000
	// mostSpelt is how many characters beyond ASCII a class may have for each to be spelt out.
	mostSpelt = 128
)

// A byteSet holds the bytes that have one of some low halves and one of some high halves, as a prefilter does.
type byteSet struct {
	halves uint32
	share  float64 // of the bytes of a usual text
}

var anyByte = byteSet{math.MaxUint32, 1}

func halvesOf(b byte) uint32 { return 1<<(b&15) | 1<<(16+b>>4) }

func newByteSet(halves uint32) byteSet {
	set := byteSet{halves: halves}
	for highs := uint16(halves >> 16); highs != 0; highs &= highs - 1 {
		for lows := uint16(halves); lows != 0; lows &= lows - 1 {
			set.share += shareOf(byte(bits.TrailingZeros16(highs)<<4 | bits.TrailingZeros16(lows)))
		}
	}
	set.share = min(set.share, 1)
	return set
}

func (s byteSet) union(other byteSet) byteSet { return newByteSet(s.halves | other.halves) }

// shareOf guesses how common a byte is in the kind of text in which someone would look for it.
func shareOf(b byte) float64 {
	switch rank := strings.IndexByte(" etaoinsrhldcumfpgwybvkxjqz", b); {
	case rank >= 0:
		return 0.5 / float64(4+rank+rank*rank/8)
	case b >= 0xc0:
		return 0.15
	case b >= utf8.RuneSelf:
		return 0.03
	case b >= '0' && b <= '9':
		return 0.01
	}
	return 0.003
}

// A probe describes some bytes in a row. While it is open, what the pattern has next can be added.
type probe struct {
	bytes  []byteSet
	closed bool
}

func (p probe) at(offset int) byteSet {
	if offset < len(p.bytes) {
		return p.bytes[offset]
	}
	return anyByte
}

// required returns probes of which every match of re holds one. Budget counts down the work.
func required(re *syntax.Regexp, budget *int) []probe {
	best, least := []probe{{closed: true}}, 1.0
	consider := func(probes []probe) {
		if _, rate := rarestOffsets(probes); rate < least && len(probes) <= mostProbes {
			best, least = probes, rate
		}
	}
	if *budget < 0 {
		return best
	}
	switch re.Op {
	case syntax.OpCapture, syntax.OpPlus:
		consider(required(re.Sub[0], budget))
	case syntax.OpAlternate:
		var each []probe
		for _, sub := range re.Sub {
			each = append(each, required(sub, budget)...)
		}
		consider(each)
	case syntax.OpConcat:
		for i, sub := range re.Sub[:min(len(re.Sub), mostStarts)] {
			consider(extend([]probe{{}}, &syntax.Regexp{Op: syntax.OpConcat, Sub: re.Sub[i:]}, budget))
			consider(required(sub, budget))
		}
		return best
	case syntax.OpLiteral:
		for start := longestProbe / 2; start < min(len(re.Rune), mostStarts); start += longestProbe / 2 {
			consider(extend([]probe{{}}, &syntax.Regexp{Op: re.Op, Flags: re.Flags, Rune: re.Rune[start:]}, budget))
		}
	default:
	}
	consider(extend([]probe{{}}, re, budget))
	return best
}

// extend adds to the open probes each way in which a match of re can start.
func extend(probes []probe, re *syntax.Regexp, budget *int) (longer []probe) {
	if *budget -= len(probes); *budget < 0 || !slices.ContainsFunc(probes, isOpen) {
		return closeAll(probes)
	}
	switch re.Op {
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			probes = extend(probes, sub, budget)
		}
		return probes
	case syntax.OpAlternate, syntax.OpQuest, syntax.OpStar, syntax.OpPlus:
		open := slices.DeleteFunc(slices.Clone(probes), func(p probe) bool { return p.closed })
		for _, sub := range re.Sub {
			longer = append(longer, extend(open, sub, budget)...)
		}
		if re.Op == syntax.OpStar || re.Op == syntax.OpPlus {
			longer = closeAll(longer)
		}
		if re.Op == syntax.OpStar || re.Op == syntax.OpQuest {
			longer = append(longer, open...)
		}
		return withinLimit(append(longer, slices.DeleteFunc(slices.Clone(probes), isOpen)...), probes)
	default:
	}
	for ranges := range characters(re) {
		if !slices.ContainsFunc(probes, isOpen) {
			break
		}
		probes = withinLimit(product(probes, spellings(ranges)), probes)
		*budget -= len(probes)
	}
	return probes
}

func isOpen(p probe) bool { return !p.closed }

func closeAll(probes []probe) []probe {
	probes = slices.Clone(probes)
	for i := range probes {
		probes[i].closed = true
	}
	return probes
}

func withinLimit(longer, shorter []probe) []probe {
	if len(longer) > mostProbes {
		return closeAll(shorter)
	}
	return longer
}

func product(probes, endings []probe) (longer []probe) {
	for _, p := range probes {
		if p.closed {
			longer = append(longer, p)
			continue
		}
		for _, ending := range endings {
			joined := slices.Concat(p.bytes, ending.bytes)
			longer = append(longer, probe{joined, ending.closed || len(joined) >= longestProbe})
		}
	}
	return longer
}

// characters yields, for each character that re itself matches, its ranges as in a class.
func characters(re *syntax.Regexp) iter.Seq[[]rune] {
	return func(yield func([]rune) bool) {
		switch re.Op {
		case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
			yield([]rune{0, unicode.MaxRune})
		case syntax.OpCharClass:
			yield(re.Rune)
		case syntax.OpLiteral:
			for _, r := range re.Rune {
				ranges := []rune{r, r}
				for other := unicode.SimpleFold(r); other != r && re.Flags&syntax.FoldCase != 0; other = unicode.SimpleFold(other) {
					ranges = append(ranges, other, other)
				}
				if !yield(ranges) {
					return
				}
			}
		default:
		}
	}
}

// spellings returns a probe for each length that a character of the class has in UTF-8.
func spellings(ranges []rune) (probes []probe) {
	var halves [utf8.UTFMax][utf8.UTFMax]uint32
	spelt := 0
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= pair[1] && spelt <= mostSpelt; r++ {
			encoded := utf8.AppendRune(make([]byte, 0, utf8.UTFMax), r)
			if isStray(r) {
				encoded = append(encoded[:0], byte(r))
			}
			for i, b := range encoded {
				halves[len(encoded)-1][i] |= halvesOf(b)
			}
			if r > unicode.MaxASCII {
				spelt++
			}
		}
	}
	if spelt > mostSpelt {
		const beyondASCII = 0xff00ffff
		return []probe{{[]byteSet{newByteSet(halves[0][0] | beyondASCII)}, true}}
	}
	for length, sets := range halves {
		var p probe
		for _, set := range sets[:length+1] {
			p.bytes = append(p.bytes, newByteSet(set))
		}
		if sets[0] != 0 {
			probes = append(probes, p)
		}
	}
	return probes
}
