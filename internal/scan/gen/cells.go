package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Each cell's last 16 bytes go in one 128-bit lane, where a byte's rank is its distance from
// the cell's end, from 16 down to 1. The bytes that are not digits add up to a code that
// tells the whole shape: a mark adds markCode and its rank, a leading minus adds minusCode,
// and anything else, like a second mark, takes the sum past maxCode.
const (
	minusCode = 32
	markCode  = 64
	maxCode   = 127
)

// batch is number.parserBatch.
const batch = 256

func rank(i int) int { return 16 - i%16 }

// parseCells reads numbers of up to 16 bytes with no exponent, a vector of them at a time.
// With a mark there are at most 15 digits, so both the digits and the power of ten are exact
// and one division rounds correctly. Without one, only joining the digits rounds.
//
// It takes up to batch cells, in three loops. As one, their chain of instructions is too long
// for the processor to overlap one vector's work with the next.
func parseCells(t *target) {
	t.function("parse", "func(values []float64, text []byte, starts, ends []uint32, mark byte) (unread int)")
	n, scratch, frame := t.Load(t.Param("values").Len(), t.GP64()), t.GP64(), t.AllocLocal(3*8*batch+64)
	t.LEAQ(frame.Offset(63), scratch)
	t.ANDQ(operand.I8(-64), scratch)
	slot := func(i reg.Register, k int) operand.Mem {
		return operand.Mem{Base: scratch, Index: i, Scale: 8, Disp: 8 * batch * k}
	}
	t.findDigits(n, slot)
	t.joinDigits(n, slot)
	t.Store(t.divide(n, slot), t.ReturnIndex(0))
	t.VZEROUPPER()
	t.RET()
}

// slots are where one loop leaves vectors for the next, for the cells from i.
type slots func(i reg.Register, k int) operand.Mem

// findDigits leaves the digits of the even and the odd cells in slots 0 and 1, and their codes in slot 2.
func (t *target) findDigits(n reg.Register, slot slots) {
	text, starts, ends, mark := t.base("text"), t.base("starts"), t.base("ends"), t.broadcast("mark")
	t.loop("digits", n, func(i reg.Register) {
		sixteen := t.words("sixteen", 16)
		end := t.apply(t.VPMOVZXDQ, operand.Mem{Base: ends, Index: i, Scale: 4})
		t.testAny(t.greaterWords(t.load(sixteen), end))
		t.JZ(operand.LabelRef("inside"))
		t.move(t.load(t.words("invalid", maxCode+1)), slot(i, 2)) // The 16 bytes would start before the text.
		t.JMP(operand.LabelRef("digits_next"))
		t.Label("inside")
		lengths := t.apply(t.VPSUBQ, t.apply(t.VPMOVZXDQ, operand.Mem{Base: starts, Index: i, Scale: 4}), end)
		var sums [2]reg.VecVirtual
		for odd := range 2 {
			var digits reg.VecVirtual
			lanes := t.loadLanes(text, operand.Mem{Base: ends, Index: i, Scale: 4, Disp: 4 * odd})
			digits, sums[odd] = t.digitsAndCodes(lanes, t.spread(lengths, odd), t.load(t.byteVector("ranks", rank)), mark)
			t.move(digits, slot(i, odd))
		}
		code := t.apply(t.VPADDQ, t.apply(t.VPUNPCKLQDQ, sums[1], sums[0]), t.apply(t.VPUNPCKHQDQ, sums[1], sums[0]))
		t.move(t.or(code, t.and(t.words("invalid", maxCode+1), t.greaterWords(lengths, sixteen))), slot(i, 2))
	})
}

// joinDigits closes the mark's gap, and leaves each cell's upper and lower eight digits in slot 0.
func (t *target) joinDigits(n reg.Register, slot slots) {
	t.loop("join", n, func(i reg.Register) {
		// This is the mark's rank less one. Without a mark it is 31, which no rank exceeds.
		fraction := t.and(t.words("thirtyOne", 31), t.apply(t.VPADDQ, t.words("ones", math.MaxUint64), t.load(slot(i, 2))))
		var fours [2]reg.VecVirtual
		for odd := range 2 {
			beforeMark := t.greater(t.load(t.byteVector("ranks", rank)), t.spread(fraction, odd))
			order := t.apply(t.VPADDB, t.byteVector("lane", func(i int) int { return i % 16 }), beforeMark)
			pairs := t.apply(t.VPMADDUBSW, t.words("tens", 0x010a010a010a010a), t.apply(t.VPSHUFB, order, t.load(slot(i, odd))))
			fours[odd] = t.apply(t.VPMADDWD, t.words("hundreds", 0x0001006400010064), pairs)
		}
		t.move(t.apply(t.VPMADDWD, t.words("myriads", 0x0001271000012710), t.apply(t.VPACKUSDW, fours[1], fours[0])), slot(i, 0))
	})
}

// divide writes the values, and returns the end of the last vector that has a NaN.
func (t *target) divide(n reg.Register, slot slots) reg.Register {
	values, unread := t.base("values"), t.zeroed()
	t.loop("divide", n, func(i reg.Register) {
		eights, code := t.load(slot(i, 0)), t.load(slot(i, 2))
		value := t.toFloat(t.apply(t.VPSRLQ, operand.U8(32), eights))
		t.VFMADD231PD(t.words("hundredMillion", math.Float64bits(1e8)), t.toFloat(t.and(t.words("lowHalf", math.MaxUint32), eights)), value)
		value = t.apply(t.VDIVPD, t.divisors(t.and(t.words("fifteen", 15), code)), value)
		value = t.or(value, t.apply(t.VPSLLQ, operand.U8(63-5), t.and(t.words("minusCodeWord", minusCode), code)))
		failed, next := t.greaterWords(code, t.words("maxCode", maxCode)), t.GP64()
		t.move(t.or(failed, value), operand.Mem{Base: values, Index: i, Scale: 8})
		t.LEAQ(operand.Mem{Base: i, Disp: t.bytes / 8}, next)
		t.testAny(failed)
		t.CMOVQNE(next, unread)
	})
	return unread
}

// loadLanes loads the 16 bytes before every second one of some ends.
func (t *target) loadLanes(text reg.Register, ends operand.Mem) reg.VecVirtual {
	lanes := t.vector()
	for lane := range t.bytes / 16 {
		end := t.GP64()
		t.MOVL(ends.Offset(8*lane), end.As32())
		switch cell := (operand.Mem{Base: text, Index: end, Scale: 1, Disp: -16}); {
		case lane == 0 && t.wide():
			t.VBROADCASTI32X4(cell, lanes)
		case lane == 0:
			t.VBROADCASTI128(cell, lanes)
		case t.wide():
			t.VINSERTI32X4(operand.U8(lane), cell, lanes, lanes)
		default:
			t.VINSERTI128(operand.U8(lane), cell, lanes, lanes)
		}
	}
	return lanes
}

// spread fills each lane with the low byte of its even or odd word.
func (t *target) spread(words reg.VecVirtual, odd int) reg.VecVirtual {
	return t.apply(t.VPSHUFB, t.repeated([]string{"even", "odd"}[odd], 8*odd), words)
}

// digitsAndCodes returns the values of the digits, with 0 for all else, and each half lane's code.
func (t *target) digitsAndCodes(lanes, lengths, ranks, mark reg.VecVirtual) (digits, sums reg.VecVirtual) {
	minus := t.and(t.equal(t.repeated("minus", '-'), lanes), t.equal(lengths, ranks))
	outside := t.greater(ranks, lengths)
	digits = t.apply(t.VPSUBB, t.repeated("zeroDigit", '0'), lanes)
	isDigit := t.andNot(t.equal(t.apply(t.VPMINUB, t.repeated("nine", 9), digits), digits), outside)
	// Every byte starts at 255, and loses what it is allowed. The last has to be a digit.
	allowed := t.or(
		t.and(t.equal(mark, lanes), t.load(t.byteVector("markAllowance", func(i int) int {
			if rank(i) == 16 {
				return 0
			}
			return ^(markCode + rank(i))
		}))),
		t.or(t.and(t.repeated("minusAllowance", ^minusCode), minus), outside))
	allowed = t.or(t.and(t.byteVector("notLast", func(i int) int { return -min(1, rank(i)-1) }), allowed), isDigit)
	return t.and(digits, isDigit), t.sumOfDifferences(t.words("ones", math.MaxUint64), allowed)
}

func (t *target) sumOfDifferences(a, b operand.Op) reg.VecVirtual {
	sums := t.vector()
	t.VPSADBW(a, b, sums)
	return sums
}

// toFloat converts words below 2³², by making them the low bits of 2⁵².
func (t *target) toFloat(words reg.VecVirtual) reg.VecVirtual {
	large := t.words("twoTo52", math.Float64bits(1<<52))
	return t.apply(t.VSUBPD, large, t.or(large, words))
}

func (t *target) divisors(markRank reg.VecVirtual) reg.VecVirtual {
	powers := t.table("divisors", 16, func(rank int) uint64 { return math.Float64bits(math.Pow10(max(0, rank-1))) })
	if t.wide() {
		divisors := t.load(powers)
		t.VPERMT2PD(powers.Offset(64), markRank, divisors)
		return divisors
	}
	address, all, divisors := t.GP64(), t.load(t.words("ones", math.MaxUint64)), t.load(t.words("zero", 0))
	t.LEAQ(powers, address)
	t.VGATHERQPD(all, operand.Mem{Base: address, Index: markRank, Scale: 8}, divisors)
	t.VPOR(markRank, all, all) // Keeps the index alive, so that it cannot share a register with the result.
	return divisors
}

// compare gives all ones where a comparison holds, as only AVX2 does by itself.
func (t *target) compare(instruction func(...operand.Op), expand func(k, to operand.Op), a, b operand.Op) reg.VecVirtual {
	if !t.wide() {
		return t.apply(instruction, a, b)
	}
	k, result := t.K(), t.vector()
	instruction(a, b, k)
	expand(k, result)
	return result
}

func (t *target) equal(a, b operand.Op) reg.VecVirtual {
	return t.compare(t.VPCMPEQB, t.VPMOVM2B, a, b)
}
func (t *target) greater(a, b operand.Op) reg.VecVirtual {
	return t.compare(t.VPCMPGTB, t.VPMOVM2B, b, a)
}
func (t *target) greaterWords(a, b operand.Op) reg.VecVirtual {
	return t.compare(t.VPCMPGTQ, t.VPMOVM2Q, b, a)
}

// testAny clears the zero flag if any bit is set.
func (t *target) testAny(v reg.VecVirtual) {
	if !t.wide() {
		t.VPTEST(v, v)
		return
	}
	k := t.K()
	t.VPTESTMQ(v, v, k)
	t.KORTESTB(k, k)
}
