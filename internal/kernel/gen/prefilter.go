package main

import "github.com/mmcloughlin/avo/operand"

func init() {
	subject("prefilter", func(f *file) {
		for _, t := range f.widths(1) {
			t.skipFailing()
		}
	})
}

// skipFailing looks up each half of each byte with a shuffle, as Hyperscan's Teddy does.
func (t target) skipFailing() {
	t.untypedFunction("skipFailing", "func(places []byte, offsets *[4]int, halves *[4][32]byte) int")
	vector, tableOf, and := t.YMM, t.VBROADCASTI128, func(a, b op) { t.VPAND(a, b, b) }
	if t.avx512() {
		vector, and = t.ZMM, func(a, b op) { t.VPANDD(a, b, b) }
		tableOf = func(from, to op) { t.VBROADCASTI32X4(from, to) }
	}
	base, offsets, halves := t.base("places"), t.integer("offsets"), t.integer("halves")
	var starts, tables []register
	for i := range 4 {
		starts = append(starts, t.copyOf(base))
		t.ADDQ(at(offsets).Offset(8*i), starts[i])
		for half := range 2 {
			tables = append(tables, vector())
			tableOf(at(halves).Offset(32*i+16*half), tables[2*i+half])
		}
	}
	lowHalf, seed, passed := vector(), t.XMM(), t.GP64()
	t.MOVQ(immediate(0x0f), passed)
	t.VMOVQ(passed, seed)
	t.VPBROADCASTB(seed, lowHalf)

	place, found, done := t.cleared(), t.newLabel("found"), t.newLabel("done")
	t.countDown(t.length("places"), t.bytes, func() {
		var patterns register
		for i, start := range starts {
			low, high := vector(), vector()
			t.VMOVUPS(indexed(start, place), low)
			t.VPSRLW(operand.U8(4), low, high)
			for half, v := range []register{low, high} {
				and(lowHalf, v)
				t.VPSHUFB(v, tables[2*i+half], v)
			}
			if and(high, low); i > 0 {
				and(patterns, low)
			}
			patterns = low
		}
		if t.avx512() {
			mask := t.K()
			t.VPTESTMB(patterns, patterns, mask)
			t.KMOVQ(mask, passed)
			t.TESTQ(passed, passed)
		} else {
			zero := vector()
			t.VPXOR(zero, zero, zero)
			t.VPCMPEQB(zero, patterns, patterns)
			t.VPMOVMSKB(patterns, passed.As32())
			t.XORL(operand.I32(-1), passed.As32())
		}
		t.JNZ(found)
		t.ADDQ(immediate(t.bytes), place)
	})
	t.JMP(done)
	t.place(found)
	t.TZCNTQ(passed, passed)
	t.ADDQ(passed, place)
	t.place(done)
	t.Store(place, t.ReturnIndex(0))
	t.finish()
}
