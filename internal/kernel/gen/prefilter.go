package main

import "github.com/mmcloughlin/avo/operand"

func init() {
	subject("prefilter", func(f *file) {
		for _, t := range f.widths(1) {
			t.skipFailing()
		}
	})
}

// skipFailing looks up each nibble of each byte with a shuffle, as Hyperscan's Teddy does.
func (t target) skipFailing() {
	t.untypedFunction("skipFailing", "func(positions []byte, offsets *[4]int, nibbles *[4][32]byte) int")
	vector, tableOf, and := t.YMM, t.VBROADCASTI128, func(a, b op) { t.VPAND(a, b, b) }
	if t.avx512() {
		vector, and = t.ZMM, func(a, b op) { t.VPANDD(a, b, b) }
		tableOf = func(from, to op) { t.VBROADCASTI32X4(from, to) }
	}
	base, offsets, nibbles := t.base("positions"), t.integer("offsets"), t.integer("nibbles")
	var starts, tables []register
	for i := range 4 {
		starts = append(starts, t.copyOf(base))
		t.ADDQ(at(offsets).Offset(8*i), starts[i])
		for nibble := range 2 {
			tables = append(tables, vector())
			tableOf(at(nibbles).Offset(32*i+16*nibble), tables[2*i+nibble])
		}
	}
	lowNibble, seed, passed := vector(), t.XMM(), t.GP64()
	t.MOVQ(immediate(0x0f), passed)
	t.VMOVQ(passed, seed)
	t.VPBROADCASTB(seed, lowNibble)

	position, found, done := t.cleared(), t.newLabel("found"), t.newLabel("done")
	t.countDown(t.length("positions"), t.bytes, func() {
		var patterns register
		for i, start := range starts {
			low, high := vector(), vector()
			t.VMOVUPS(indexed(start, position), low)
			t.VPSRLW(operand.U8(4), low, high)
			for nibble, v := range []register{low, high} {
				and(lowNibble, v)
				t.VPSHUFB(v, tables[2*i+nibble], v)
			}
			and(high, low)
			if i > 0 {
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
		t.ADDQ(immediate(t.bytes), position)
	})
	t.JMP(done)
	t.place(found)
	t.TZCNTQ(passed, passed)
	t.ADDQ(passed, position)
	t.place(done)
	t.Store(position, t.ReturnIndex(0))
	t.finish()
}
