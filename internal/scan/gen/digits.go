package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A window is 16 bytes of each cell, one cell to a 128-bit lane. A byte's rank is its distance
// from the window's end, from 16 down to 1.
type window struct {
	text     reg.Register
	ends     operand.Mem // of the cells
	endBytes int
	back     int // how far the window's end is before the cell's
	// lengths count from the cell's start to the window's end.
	lengths     reg.VecVirtual
	last        bool // the window has to end in a digit
	maxMarkRank int
}

func rank(i int) int { return 16 - i%16 }

// A window's other bytes add up to a code that tells its whole shape: a mark adds markCode and
// its rank, a leading minus adds minusCode, and anything else, like a second mark, takes the
// sum to invalidCode or more.
const (
	minusCode   = 32
	markCode    = 64
	invalidCode = 128
)

// A parser is several loops over up to batch cells, which is number.parserBatch. As one loop,
// its chain of instructions is too long for the processor to overlap one vector with the next.
const batch = 256

// slots are where one loop leaves vectors for the next, for the cells from i.
type slots func(i reg.Register, k int) operand.Mem

// Even cells go in one vector and odd ones in another, so that joining them restores the order.
const (
	evenSlot = iota
	oddSlot
	codeSlot
	windowSlots
)

func (t *target) slots(n int) slots {
	scratch := t.GP64()
	t.LEAQ(t.AllocLocal(8*batch*n+64).Offset(63), scratch)
	t.ANDQ(operand.I8(-64), scratch)
	return func(i reg.Register, k int) operand.Mem {
		return operand.Mem{Base: scratch, Index: i, Scale: 8, Disp: 8 * batch * k}
	}
}

func (t *target) cellsFrom(starts, ends, i reg.Register) (end, lengths reg.VecVirtual) {
	end = t.apply(t.VPMOVZXDQ, operand.Mem{Base: ends, Index: i, Scale: 4})
	return end, t.apply(t.VPSUBQ, t.apply(t.VPMOVZXDQ, operand.Mem{Base: starts, Index: i, Scale: 4}), end)
}

// skipIfAnyBelow keeps a window from starting before the text: it runs instead, and then the loop's next turn.
func (t *target) skipIfAnyBelow(ends reg.VecVirtual, least int64, loop string, instead func()) {
	t.testAny(t.greaterWords(t.load(t.word(least)), ends))
	t.JZ(operand.LabelRef(loop + "_inside"))
	instead()
	t.JMP(operand.LabelRef(loop + "_next"))
	t.Label(loop + "_inside")
}

// loadLanes loads the windows of the even or the odd cells.
func (t *target) loadLanes(w window, odd int) reg.VecVirtual {
	lanes := t.vector()
	for lane := range t.bytes / 16 {
		end := t.GP64()
		t.MOVL(w.ends.Offset(w.endBytes*(2*lane+odd)), end.As32())
		switch bytes := (operand.Mem{Base: w.text, Index: end, Scale: 1, Disp: -16 - w.back}); {
		case lane == 0 && t.wide():
			t.VBROADCASTI32X4(bytes, lanes)
		case lane == 0:
			t.VBROADCASTI128(bytes, lanes)
		case t.wide():
			t.VINSERTI32X4(operand.U8(lane), bytes, lanes, lanes)
		default:
			t.VINSERTI128(operand.U8(lane), bytes, lanes, lanes)
		}
	}
	return lanes
}

// spread fills each lane with the low byte of its even or odd word.
func (t *target) spread(words reg.VecVirtual, odd int) reg.VecVirtual {
	return t.apply(t.VPSHUFB, t.repeated(8*odd), words)
}

// findDigits leaves the values of a window's digits, with 0 for all else, and returns its codes.
func (t *target) findDigits(w window, mark reg.VecVirtual, i reg.Register, slot slots) reg.VecVirtual {
	var sums [2]reg.VecVirtual
	for odd := range 2 {
		lanes, lengths, ranks := t.loadLanes(w, odd), t.spread(w.lengths, odd), t.load(t.byteVector(rank))
		minus, outside := t.and(t.equal(t.repeated('-'), lanes), t.equal(lengths, ranks)), t.greater(ranks, lengths)
		digits := t.apply(t.VPSUBB, t.repeated('0'), lanes)
		isDigit := t.andNot(t.equal(t.apply(t.VPMINUB, t.repeated(9), digits), digits), outside)
		t.move(t.and(digits, isDigit), slot(i, odd))
		// Every byte adds 255, less what it is allowed.
		markAllowance := t.byteVector(func(i int) int {
			if rank(i) > w.maxMarkRank {
				return 0
			}
			return ^(markCode + rank(i))
		})
		allowed := t.or(t.and(markAllowance, t.equal(mark, lanes)), t.or(t.and(t.repeated(^minusCode), minus), outside))
		if w.last {
			allowed = t.and(t.byteVector(func(i int) int { return -min(1, rank(i)-1) }), allowed)
		}
		sums[odd] = t.vector()
		t.VPSADBW(t.word(-1), t.or(allowed, isDigit), sums[odd])
	}
	return t.apply(t.VPADDQ, t.apply(t.VPUNPCKLQDQ, sums[1], sums[0]), t.apply(t.VPUNPCKHQDQ, sums[1], sums[0]))
}

// joinDigits closes the mark's gap, and leaves each window's upper and lower eight digits in evenSlot.
func (t *target) joinDigits(name string, n reg.Register, slot slots) {
	t.loop(name, n, func(i reg.Register) {
		// This is the mark's rank less one. Without a mark it is 31, which no rank exceeds.
		places := t.and(t.word(31), t.apply(t.VPADDQ, t.word(-1), t.load(slot(i, codeSlot))))
		var fours [2]reg.VecVirtual
		for odd := range 2 {
			beforeMark := t.greater(t.load(t.byteVector(rank)), t.spread(places, odd))
			order := t.apply(t.VPADDB, t.byteVector(func(i int) int { return i % 16 }), beforeMark)
			pairs := t.apply(t.VPMADDUBSW, t.word(0x010a010a010a010a), t.apply(t.VPSHUFB, order, t.load(slot(i, odd))))
			fours[odd] = t.apply(t.VPMADDWD, t.word(0x0001006400010064), pairs)
		}
		t.move(t.apply(t.VPMADDWD, t.word(0x0001271000012710), t.apply(t.VPACKUSDW, fours[1], fours[0])), slot(i, evenSlot))
	})
}

// eights returns as floats what joinDigits left.
func (t *target) eights(from operand.Mem) (upper, lower reg.VecVirtual) {
	both := t.load(from)
	return t.toFloat(t.and(t.word(math.MaxUint32), both)), t.toFloat(t.apply(t.VPSRLQ, operand.U8(32), both))
}

// toFloat converts words below 2³², by making them the low bits of 2⁵².
func (t *target) toFloat(words reg.VecVirtual) reg.VecVirtual {
	return t.apply(t.VSUBPD, t.float(1<<52), t.or(t.float(1<<52), words))
}

// finish writes the values with their signs, or NaN, and returns the end of the last vector that has a NaN.
func (t *target) finish(n reg.Register, magnitudes func(i reg.Register) (value, code, failed reg.VecVirtual)) {
	values, unread := t.base("values"), t.zeroed()
	t.loop("values", n, func(i reg.Register) {
		value, code, failed := magnitudes(i)
		sign, next := t.apply(t.VPSLLQ, operand.U8(63-5), t.and(t.word(minusCode), code)), t.GP64()
		t.move(t.or(t.or(failed, sign), value), operand.Mem{Base: values, Index: i, Scale: 8})
		t.LEAQ(operand.Mem{Base: i, Disp: t.bytes / 8}, next)
		t.testAny(failed)
		t.CMOVQNE(next, unread)
	})
	t.Store(unread, t.ReturnIndex(0))
	t.VZEROUPPER()
	t.RET()
}
