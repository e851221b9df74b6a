package linematch

import (
	"iter"
	"math"
	"math/bits"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Limits on the search for literals. Past them a filter is weaker, never wrong.
const (
	longestLiteral = 12
	mostLiterals   = 64
	mostStarts     = 24
	mostWork       = 20_000
	// mostEnumerated is how many characters beyond ASCII a class may have for each to be listed.
	mostEnumerated = 128
)

// A byteSet holds the bytes that have one of some low nibbles and one of some high nibbles, as a prefilter does.
type byteSet struct {
	nibbles   uint32
	frequency float64 // the share of a usual text's bytes that are in the set
}

var anyByte = byteSet{math.MaxUint32, 1}

func nibblesOf(b byte) uint32 { return 1<<(b&15) | 1<<(16+b>>4) }

func newByteSet(nibbles uint32) byteSet {
	set := byteSet{nibbles: nibbles}
	for highs := uint16(nibbles >> 16); highs != 0; highs &= highs - 1 {
		for lows := uint16(nibbles); lows != 0; lows &= lows - 1 {
			set.frequency += frequencyOf(byte(bits.TrailingZeros16(highs)<<4 | bits.TrailingZeros16(lows)))
		}
	}
	set.frequency = min(set.frequency, 1)
	return set
}

func (s byteSet) union(other byteSet) byteSet { return newByteSet(s.nibbles | other.nibbles) }

// frequencyOf guesses how common a byte is in the kind of text in which someone would look for it.
func frequencyOf(b byte) float64 {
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

// A literal is a string that a match must hold, with a set of bytes at each place. Until it is closed,
// it can be extended by what the pattern has next.
type literal struct {
	bytes  []byteSet
	closed bool
}

func (p literal) at(offset int) byteSet {
	if offset < len(p.bytes) {
		return p.bytes[offset]
	}
	return anyByte
}

// required returns literals of which every match of re holds one. Budget counts down the work.
func required(re *syntax.Regexp, budget *int) []literal {
	best, least := []literal{{closed: true}}, 1.0
	consider := func(literals []literal) {
		if _, rate := rarestOffsets(literals); rate < least && len(literals) <= mostLiterals {
			best, least = literals, rate
		}
	}
	if *budget < 0 {
		return best
	}
	switch re.Op {
	case syntax.OpCapture, syntax.OpPlus:
		consider(required(re.Sub[0], budget))
	case syntax.OpAlternate:
		var each []literal
		for _, sub := range re.Sub {
			each = append(each, required(sub, budget)...)
		}
		consider(each)
	case syntax.OpConcat:
		for i, sub := range re.Sub[:min(len(re.Sub), mostStarts)] {
			consider(extend([]literal{{}}, &syntax.Regexp{Op: syntax.OpConcat, Sub: re.Sub[i:]}, budget))
			consider(required(sub, budget))
		}
		return best
	case syntax.OpLiteral:
		for start := longestLiteral / 2; start < min(len(re.Rune), mostStarts); start += longestLiteral / 2 {
			consider(extend([]literal{{}}, &syntax.Regexp{Op: re.Op, Flags: re.Flags, Rune: re.Rune[start:]}, budget))
		}
	default:
	}
	consider(extend([]literal{{}}, re, budget))
	return best
}

// extend adds to the open literals each way in which a match of re can start.
func extend(literals []literal, re *syntax.Regexp, budget *int) (longer []literal) {
	*budget -= len(literals)
	if *budget < 0 || !slices.ContainsFunc(literals, isOpen) {
		return closeAll(literals)
	}
	switch re.Op {
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			literals = extend(literals, sub, budget)
		}
		return literals
	case syntax.OpAlternate, syntax.OpQuest, syntax.OpStar, syntax.OpPlus:
		open := slices.DeleteFunc(slices.Clone(literals), func(p literal) bool { return p.closed })
		for _, sub := range re.Sub {
			longer = append(longer, extend(open, sub, budget)...)
		}
		if re.Op == syntax.OpStar || re.Op == syntax.OpPlus {
			longer = closeAll(longer)
		}
		if re.Op == syntax.OpStar || re.Op == syntax.OpQuest {
			longer = append(longer, open...)
		}
		return withinLimit(append(longer, slices.DeleteFunc(slices.Clone(literals), isOpen)...), literals)
	default:
	}
	for ranges := range characters(re) {
		if !slices.ContainsFunc(literals, isOpen) {
			break
		}
		literals = withinLimit(product(literals, utf8Literals(ranges)), literals)
		*budget -= len(literals)
	}
	return literals
}

func isOpen(p literal) bool { return !p.closed }

func closeAll(literals []literal) []literal {
	literals = slices.Clone(literals)
	for i := range literals {
		literals[i].closed = true
	}
	return literals
}

func withinLimit(longer, shorter []literal) []literal {
	if len(longer) > mostLiterals {
		return closeAll(shorter)
	}
	return longer
}

func product(literals, endings []literal) (longer []literal) {
	for _, p := range literals {
		if p.closed {
			longer = append(longer, p)
			continue
		}
		for _, ending := range endings {
			joined := slices.Concat(p.bytes, ending.bytes)
			longer = append(longer, literal{joined, ending.closed || len(joined) >= longestLiteral})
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

// utf8Literals returns a literal for each length that a character of the class has in UTF-8.
func utf8Literals(ranges []rune) (literals []literal) {
	var nibbles [utf8.UTFMax][utf8.UTFMax]uint32
	enumerated := 0
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= pair[1] && enumerated <= mostEnumerated; r++ {
			encoded := utf8.AppendRune(make([]byte, 0, utf8.UTFMax), r)
			if isInvalidByte(r) {
				encoded = append(encoded[:0], byte(r))
			}
			for i, b := range encoded {
				nibbles[len(encoded)-1][i] |= nibblesOf(b)
			}
			if r > unicode.MaxASCII {
				enumerated++
			}
		}
	}
	if enumerated > mostEnumerated {
		return []literal{{[]byteSet{firstBytes(ranges)}, true}}
	}
	for length, sets := range nibbles {
		var p literal
		for _, set := range sets[:length+1] {
			p.bytes = append(p.bytes, newByteSet(set))
		}
		if sets[0] != 0 {
			literals = append(literals, p)
		}
	}
	return literals
}

// firstBytes returns the bytes with which the characters of a class start.
func firstBytes(ranges []rune) byteSet {
	first := func(r rune) int {
		if utf16.IsSurrogate(r) {
			r = 0xd7ff // the character before them, whose first byte they would share
		}
		return int(string(r)[0])
	}
	var nibbles uint32
	add := func(low, high int) {
		for b := low; b <= high; b++ {
			nibbles |= nibblesOf(byte(b))
		}
	}
	for pair := range slices.Chunk(ranges, 2) {
		add(first(pair[0]), first(pair[1]))
		add(max(utf8.RuneSelf, int(pair[0]-invalidByteBase)), min(0xff, int(pair[1]-invalidByteBase)))
	}
	set := newByteSet(nibbles)
	if ranges[0] > unicode.MaxASCII {
		// Someone who looks for a whole script expects text that is mostly in another.
		set.frequency = min(set.frequency, maxPassRate)
	}
	return set
}
