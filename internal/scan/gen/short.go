package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const parserSignature = "func(values []float64, text []byte, starts, ends []uint32, mark byte) (unread int)"

// parseShort reads numbers of up to 16 bytes with no exponent. With a mark there are at most
// 15 digits, so both they and the power of ten are exact and one division rounds correctly.
// Without one, only joining the digits rounds.
func parseShort(t *target) {
	t.function("parseShort", parserSignature)
	n, slot := t.Load(t.Param("values").Len(), t.GP64()), t.slots(windowSlots)
	text, starts, ends, mark := t.base("text"), t.base("starts"), t.base("ends"), t.broadcast("mark")
	t.loop("digits", n, func(i reg.Register) {
		end, lengths := t.cellsFrom(starts, ends, i)
		t.skipIfAnyBelow(end, 16, "digits", func() { t.move(t.load(t.word(invalidCode)), slot(i, codeSlot)) })
		w := window{text: text, ends: operand.Mem{Base: ends, Index: i, Scale: 4}, endBytes: 4, lengths: lengths, last: true, maxMarkRank: 15}
		code := t.findDigits(w, mark, i, slot)
		t.move(t.or(code, t.and(t.word(invalidCode), t.greaterWords(lengths, t.word(16)))), slot(i, codeSlot))
	})
	t.joinDigits("join", n, slot)
	t.finish(n, func(i reg.Register) (value, code, failed reg.VecVirtual) {
		upper, value := t.eights(slot(i, evenSlot))
		code = t.load(slot(i, codeSlot))
		t.VFMADD231PD(t.float(1e8), upper, value)
		return t.apply(t.VDIVPD, t.divisors(t.and(t.word(15), code)), value), code, t.greaterWords(code, t.word(invalidCode-1))
	})
}

func (t *target) divisors(markRank reg.VecVirtual) reg.VecVirtual {
	powers := t.table("divisors", 16, func(rank int) uint64 { return math.Float64bits(math.Pow10(max(0, rank-1))) })
	if !t.wide() {
		return t.gather(powers, markRank)
	}
	divisors := t.load(t.constant(powers))
	t.VPERMT2PD(t.constant(powers.Offset(64)), markRank, divisors)
	return divisors
}
