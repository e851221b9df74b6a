package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// linksAhead is how far ahead the rows of links are prefetched.
const linksAhead = 16

func init() {
	// Rows are a multiple of 32 bytes, so AVX2 serves the higher level too.
	subject("links", func(f *file) {
		floats, words := f.widths(4)[0], f.widths(8)[0]
		floats.followLinks("addLinked", "float32", floats.plus, false)
		words.followLinks("uniteLinked", "uint64", words.or, true) // Its rows are long, and seldom in the cache.
	})
}

func (t target) followLinks(name, element string, join func(a, b op) reg.VecVirtual, prefetch bool) {
	t.untypedFunction(name, "func(dst, src []"+element+", width int, links []uint32, dstBits int) int")
	dst, src, links, width := t.base("dst"), t.base("src"), t.base("links"), t.integer("width")
	dstLen, srcLen, left, done := t.length("dst"), t.length("src"), t.length("links"), t.newLabel("done")
	t.MOVQ(t.integer("dstBits"), reg.RCX)
	mask := t.GP64()
	t.MOVQ(operand.U32(1), mask)
	t.SHLQ(reg.CL, mask)
	t.DECQ(mask)
	rowsOf := func(link mem) (to, from register) {
		to, from = t.GP64(), t.GP64()
		t.MOVLQZX(link, to)
		t.MOVQ(to, from)
		t.ANDQ(mask, to)
		t.SHRQ(reg.CL, from)
		t.IMULQ(width, to)
		t.IMULQ(width, from)
		return to, from
	}
	t.countDown(left, 1, func() {
		if prefetch {
			nearEnd := t.newLabel("nearEnd")
			t.CMPQ(left, immediate(linksAhead))
			t.JLE(nearEnd)
			to, from := rowsOf(at(links).Offset(4 * linksAhead))
			for _, row := range []mem{{Base: dst, Index: to, Scale: uint8(t.size)}, {Base: src, Index: from, Scale: uint8(t.size)}} {
				t.PREFETCHT0(row)
				t.PREFETCHT0(row.Offset(64))
			}
			t.place(nearEnd)
		}
		to, from := rowsOf(at(links))
		t.CMPQ(to, dstLen)
		t.JAE(done)
		t.CMPQ(from, srcLen)
		t.JAE(done)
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
