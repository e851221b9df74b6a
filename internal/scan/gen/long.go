package main

import (
	"math"
	"math/big"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	// The slots of two windows come first.
	endSlot = 2*windowSlots + iota
	lengthSlot
	scaleSlot
	longSlots
)

// The powers of ten that an exponent of two digits and 31 places can call for.
const leastScale, mostScale = -99 - 31, 99

// parseLong reads up to 21 digits in up to 32 bytes, and an exponent such as e-05.
//
// The digits m are held exactly in two floats, and the power of ten p to 106 bits in two more.
// Their product comes out as q+c to within 2⁻¹⁰² of itself. If q+c rounds the same way when
// moved by 2⁻⁹⁸ of itself to either side, so does m·p. Otherwise the cell is left unread.
func parseLong(t *target) {
	t.function("parseLong", parserSignature)
	n, slot := t.Load(t.Param("values").Len(), t.GP64()), t.slots(longSlots)
	head := func(i reg.Register, k int) operand.Mem { return slot(i, windowSlots+k) }
	text := t.base("text")
	t.findExponents(n, text, slot)
	mark := t.broadcast("mark")
	t.loop("tail", n, func(i reg.Register) {
		w := window{text: text, ends: slot(i, endSlot), endBytes: 8, lengths: t.load(slot(i, lengthSlot)), last: true, maxMarkRank: 16}
		t.move(t.findDigits(w, mark, i, slot), slot(i, codeSlot))
	})
	t.loop("head", n, func(i reg.Register) {
		lengths := t.apply(t.VPSUBQ, t.word(16), t.load(slot(i, lengthSlot)))
		w := window{text: text, back: 16, ends: slot(i, endSlot), endBytes: 8, lengths: lengths, maxMarkRank: 16}
		code := t.findDigits(w, mark, i, head)
		t.move(t.or(code, t.and(t.word(invalidCode), t.greaterWords(lengths, t.word(16)))), head(i, codeSlot))
	})
	t.joinDigits("joinTail", n, slot)
	t.joinDigits("joinHead", n, head)
	t.loop("mantissa", n, func(i reg.Register) { t.joinWindows(i, slot, head) })
	t.finish(n, func(i reg.Register) (value, code, failed reg.VecVirtual) {
		scale, m, mRest := t.load(slot(i, scaleSlot)), t.load(slot(i, evenSlot)), t.load(slot(i, oddSlot))
		p, pRest := t.gather(t.powersOfTen("powers", 0), scale), t.gather(t.powersOfTen("powerRests", 1), scale)
		q := t.apply(t.VMULPD, m, p)
		c := t.load(q)
		t.VFMSUB231PD(m, p, c)
		t.VFMADD231PD(m, pRest, c)
		t.VFMADD231PD(mRest, p, c)
		margin := t.apply(t.VMULPD, t.float(0x1p-98), q)
		below, above := t.apply(t.VADDPD, t.apply(t.VSUBPD, margin, c), q), t.apply(t.VADDPD, t.apply(t.VADDPD, margin, c), q)
		code = t.load(slot(i, codeSlot))
		return above, code, t.or(t.greaterWords(above, below), t.greaterWords(code, t.word(invalidCode-1)))
	})
}

// findExponents takes any exponent off each cell, and leaves it less leastScale.
func (t *target) findExponents(n, text reg.Register, slot slots) {
	starts, ends := t.base("starts"), t.base("ends")
	t.loop("exponents", n, func(i reg.Register) {
		end, lengths := t.cellsFrom(starts, ends, i)
		t.skipIfAnyBelow(end, 36, "exponents", func() {
			t.move(t.load(t.word(32)), slot(i, endSlot))
			t.move(t.load(t.word(0)), slot(i, lengthSlot))
			t.move(t.load(t.word(-leastScale)), slot(i, scaleSlot))
		})
		w := window{text: text, ends: operand.Mem{Base: ends, Index: i, Scale: 4}, endBytes: 4}
		four := t.apply(t.VPSRLQ, operand.U8(32), t.apply(t.VPUNPCKHQDQ, t.loadLanes(w, 1), t.loadLanes(w, 0)))
		// This makes e+00 zero, and e-00 differ from it only by a 2 in the second byte.
		four = t.apply(t.VPSUBB, t.word('e'|'+'<<8|'0'<<16|'0'<<24), t.or(t.word('e'^'E'), four))
		fits := t.equalWords(t.and(t.word(0xffff02ff), t.apply(t.VPMINUB, t.word(0x09090200), four)), four)
		present := t.and(fits, t.greaterWords(lengths, t.word(4)))
		four = t.and(present, four)
		size := t.apply(t.VPSRLQ, operand.U8(16), t.apply(t.VPMADDUBSW, t.word(0x010a0000), four))
		negative := t.equalWords(t.word(0x200), t.and(t.word(0x200), four))
		exponent := t.apply(t.VPSUBQ, t.and(negative, t.apply(t.VPADDQ, size, size)), size)
		t.move(t.apply(t.VPADDQ, t.word(-leastScale), exponent), slot(i, scaleSlot))
		taken := t.and(t.word(4), present)
		t.move(t.apply(t.VPSUBQ, taken, end), slot(i, endSlot))
		t.move(t.apply(t.VPSUBQ, taken, lengths), slot(i, lengthSlot))
	})
}

// joinWindows leaves all the digits as the sum of two floats, one code, and the scale less the places.
func (t *target) joinWindows(i reg.Register, tail, head slots) {
	tailCode, headCode, headDigits := t.load(tail(i, codeSlot)), t.load(head(i, codeSlot)), t.load(head(i, evenSlot))
	hasMark := func(code reg.VecVirtual) reg.VecVirtual { return t.greaterWords(code, t.word(markCode-1)) }
	places := func(code reg.VecVirtual, after int64) reg.VecVirtual {
		return t.and(hasMark(code), t.apply(t.VPADDQ, t.word(after-1), t.and(t.word(31), code)))
	}
	// The head's digits are swapped round, so that there may be a million at most.
	swapped := t.apply(t.VPSHUFD, operand.U8(0b10_11_00_01), headDigits)
	code := t.or(t.apply(t.VPADDQ, tailCode, headCode), t.and(t.word(invalidCode), t.greaterWords(swapped, t.word(1e6))))
	t.move(code, tail(i, codeSlot))
	scale := t.apply(t.VPSUBQ, t.apply(t.VPADDQ, places(tailCode, 0), places(headCode, 16)), t.load(tail(i, scaleSlot)))
	t.move(t.andNot(scale, t.greaterWords(code, t.word(invalidCode-1))), tail(i, scaleSlot))

	// A tail with a mark in it has one digit fewer.
	shift := t.apply(t.VSUBPD, t.and(t.float(1e8-1e7), hasMark(tailCode)), t.load(t.float(1e8)))
	upper, lower := t.eights(tail(i, evenSlot))
	t.VFMADD231PD(shift, t.toFloat(t.and(t.word(math.MaxUint32), swapped)), upper)
	m := t.load(lower)
	t.VFMADD231PD(t.float(1e8), upper, m)
	rest := t.load(m)
	t.VFMSUB231PD(t.float(1e8), upper, rest)
	t.move(m, tail(i, evenSlot))
	t.move(t.apply(t.VADDPD, lower, rest), tail(i, oddSlot))
}

// powersOfTen returns a table of their nearest floats (part 0), or of what those leave over (part 1).
func (t *target) powersOfTen(name string, part int) operand.Mem {
	return t.table(name, mostScale-leastScale+1, func(i int) uint64 {
		scale := int64(i + leastScale)
		power := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(max(scale, -scale)), nil))
		if scale < 0 {
			power.Inv(power)
		}
		nearest, _ := power.Float64()
		rest, _ := power.Sub(power, new(big.Rat).SetFloat64(nearest)).Float64()
		return math.Float64bits([]float64{nearest, rest}[part])
	})
}
