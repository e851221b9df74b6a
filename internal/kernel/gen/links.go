package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	// Rows are a multiple of 32 bytes, so AVX2 serves the higher level too.
	subject("links", func(f *file) {
		floats, words := f.widths(4)[0], f.widths(8)[0]
		floats.followLinks("addLinked", "float32", floats.plus)
		words.followLinks("uniteLinked", "uint64", words.or)
	})
}

func (t target) followLinks(name, element string, join func(a, b op) reg.VecVirtual) {
	t.untypedFunction(name, "func(dst, src []"+element+", width int, links []uint32) int")
	dst, src, links, width := t.base("dst"), t.base("src"), t.base("links"), t.integer("width")
	dstLen, srcLen, left, done := t.length("dst"), t.length("src"), t.length("links"), t.newLabel("done")
	rowAt := func(half int, length register) register {
		start := t.GP64()
		t.MOVWQZX(at(links).Offset(2*half), start)
		t.IMULQ(width, start)
		t.CMPQ(start, length)
		t.JAE(done)
		return start
	}
	t.countDown(left, 1, func() {
		to, from := rowAt(0, dstLen), rowAt(1, srcLen)
		t.countDown(t.copyOf(width), t.lanes(), func() {
			sum := mem{Base: dst, Index: to, Scale: uint8(t.size)}
			t.store(sum, join(t.load(sum, nil), mem{Base: src, Index: from, Scale: uint8(t.size)}), nil)
			t.ADDQ(immediate(t.lanes()), to)
			t.ADDQ(immediate(t.lanes()), from)
		})
		t.ADDQ(operand.U8(4), links)
	})
	t.place(done)
	t.Store(left, t.ReturnIndex(0))
	t.finish()
}
