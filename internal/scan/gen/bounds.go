package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The masks of package scan, in their order in memory.
const (
	separatorMask = iota
	newlineMask
	spaceMask
	quoteMask
	returnMask
	startMask
	endMask
	maskCount
)

// A maskLoop runs over eight words of every mask at a time. Its kernels are their portable
// twins in package scan line for line, and exist for AVX-512 alone.
type maskLoop struct {
	*target
	n     reg.Register
	bases [maskCount]reg.Register
	i     reg.Register
}

func (t *target) maskLoop() *maskLoop {
	l := &maskLoop{target: t, n: t.Load(t.Param("stride"), t.GP64())}
	l.bases[0] = t.base("masks")
	for k := 1; k < maskCount; k++ {
		l.bases[k] = t.GP64()
		t.LEAQ(operand.Mem{Base: l.bases[k-1], Index: l.n, Scale: 8}, l.bases[k])
	}
	return l
}

func (l *maskLoop) each(body func()) {
	l.loop("words", l.n, func(i reg.Register) {
		l.i = i
		body()
	})
}

func (l *maskLoop) at(mask int) operand.Mem {
	return operand.Mem{Base: l.bases[mask], Index: l.i, Scale: 8}
}

func (l *maskLoop) zero() reg.VecVirtual { return l.load(l.word(0)) }

// following returns the bits that follow those of some words, given the words before them.
func (l *maskLoop) following(words, before reg.VecVirtual) reg.VecVirtual {
	next := l.apply(l.VPSHLDQ, operand.U8(1), l.apply(l.VALIGNQ, operand.U8(7), before, words), words)
	l.move(words, before)
	return next
}

func (l *maskLoop) keep(words, in reg.VecVirtual) { l.VPORQ(words, in, in) }

// storeAny returns whether any bit is set, as a result.
func (l *maskLoop) storeAny(words reg.VecVirtual, result string) {
	set := l.GP8()
	l.testAny(words)
	l.SETNE(set)
	l.Store(set, l.Return(result))
}

func resolveQuotes(t *target) {
	if !t.wide() {
		return
	}
	t.function("resolveQuotes", "func(masks []uint64, stride int) (irregular, escapes, open bool)")
	l := t.maskLoop()
	closings, separators, returns, irregular, escapes, inside := l.zero(), t.load(t.word(-1)), l.zero(), l.zero(), l.zero(), l.zero()
	l.each(func() {
		quotes := t.load(l.at(quoteMask))
		odd := quotes
		for shift := 1; shift < 64; shift *= 2 {
			odd = t.apply(t.VPXORQ, t.apply(t.VPSLLQ, operand.U8(shift), odd), odd)
		}
		// Each word is flipped by the parity of the words before it.
		flips := t.apply(t.VALIGNQ, operand.U8(7), t.word(0), t.apply(t.VPSRAQ, operand.U8(63), odd))
		for words := 1; words < 8; words *= 2 {
			flips = t.apply(t.VPXORQ, t.apply(t.VALIGNQ, operand.U8(8-words), t.word(0), flips), flips)
		}
		before := t.apply(t.VPERMQ, t.apply(t.VPSRAQ, operand.U8(63), inside), t.word(7))
		t.VPXORQ(before, t.apply(t.VPXORQ, flips, odd), inside)
		var outside [maskCount]reg.VecVirtual
		for _, mask := range []int{separatorMask, newlineMask, spaceMask, returnMask} {
			outside[mask] = t.andNot(l.at(mask), inside)
			t.move(outside[mask], l.at(mask))
		}
		opening, closed := t.and(quotes, inside), l.following(t.andNot(quotes, inside), closings)
		l.keep(t.andNot(opening, t.or(l.following(outside[separatorMask], separators), closed)), irregular)
		l.keep(t.andNot(closed, t.or(t.or(outside[separatorMask], outside[returnMask]), opening)), irregular)
		l.keep(t.andNot(l.following(t.and(closed, outside[returnMask]), returns), outside[newlineMask]), irregular)
		l.keep(t.and(opening, closed), escapes)
		t.move(t.andNot(opening, closed), l.at(quoteMask))
		t.move(t.andNot(closed, opening), l.at(endMask))
	})
	l.storeAny(irregular, "irregular")
	l.storeAny(escapes, "escapes")
	l.storeAny(t.apply(t.VPERMQ, t.apply(t.VPSRAQ, operand.U8(63), inside), t.load(t.word(7))), "open")
	t.VZEROUPPER()
	t.RET()
}

func findCells(t *target) {
	if !t.wide() {
		return
	}
	t.function("findCells", "func(masks []uint64, stride int) (padded, bareReturn bool)")
	l := t.maskLoop()
	separatorsBefore, returnsBefore, quotesBefore, endsBefore, blanksBefore := t.load(t.word(-1)), l.zero(), l.zero(), l.zero(), l.zero()
	padding, bare := l.zero(), l.zero()
	l.each(func() {
		separators, returns, quotes, closed := t.load(l.at(separatorMask)), t.load(l.at(returnMask)), t.load(l.at(quoteMask)), t.load(l.at(endMask))
		start, lineFeed, blanks := l.following(separators, separatorsBefore), l.following(returns, returnsBefore), t.andNot(l.at(spaceMask), returns)
		end := t.andNot(t.andNot(t.or(separators, returns), lineFeed), closed)
		t.move(t.or(t.andNot(start, quotes), l.following(quotes, quotesBefore)), l.at(startMask))
		t.move(t.or(closed, l.following(end, endsBefore)), l.at(endMask))
		l.keep(t.or(t.and(start, blanks), t.and(l.following(blanks, blanksBefore), end)), padding)
		l.keep(t.andNot(lineFeed, t.load(l.at(newlineMask))), bare)
	})
	l.storeAny(padding, "padded")
	l.storeAny(bare, "bareReturn")
	t.VZEROUPPER()
	t.RET()
}
