package main

import "github.com/mmcloughlin/avo/reg"

func init() {
	subject("rows", func(f *file) {
		for _, t := range f.targets() {
			t.addScaled()
			t.scaleRows()
		}
		for _, t := range f.widths(8) {
			t.rotate()
			t.standardise()
			t.addDeviations()
		}
	})
}

func (t target) addScaled() {
	t.function("addScaled", "func(y []T, factor T, x []T)")
	y, x, factor := t.base("y"), t.base("x"), t.scalar("factor")
	t.span(t.length("x")).each(func(offset, mask register) {
		sum := t.load(indexed(y, offset), mask)
		t.addProduct(sum, factor, t.load(indexed(x, offset), mask))
		t.store(indexed(y, offset), sum, mask)
	})
	t.finish()
}

func (t target) rotate() {
	t.untypedFunction("rotate", "func(x, y []float64, cosine, sine float64)")
	x, y, cosine, sine := t.base("x"), t.base("y"), t.scalar("cosine"), t.scalar("sine")
	minusSine := t.minus(t.zero(), sine)
	t.span(t.length("x")).each(func(offset, mask register) {
		a, b := t.load(indexed(x, offset), mask), t.load(indexed(y, offset), mask)
		first, second := t.times(cosine, a), t.times(cosine, b)
		t.addProduct(first, sine, b)
		t.addProduct(second, minusSine, a)
		t.store(indexed(x, offset), first, mask)
		t.store(indexed(y, offset), second, mask)
	})
	t.finish()
}

func (t target) scaleRows() {
	t.function("scaleRows", "func(dst, src, factors []T, columns, dstRow, srcRow int)")
	dst, src, factors := t.base("dst"), t.base("src"), t.base("factors")
	row, dstRow, srcRow := t.span(t.integer("columns")), t.stride("dstRow"), t.stride("srcRow")
	t.countDown(t.length("factors"), 1, func() {
		factor := t.broadcast(at(factors))
		row.each(func(offset, mask register) {
			t.store(indexed(dst, offset), t.times(factor, t.load(indexed(src, offset), mask)), mask)
		})
		t.ADDQ(immediate(t.size), factors)
		t.ADDQ(dstRow, dst)
		t.ADDQ(srcRow, src)
	})
	t.finish()
}

func (t target) standardise() {
	t.untypedFunction("standardise", "func(dst, src, centre, factors []float64, rows, columns int)")
	dst, src, centre, factors := t.base("dst"), t.base("src"), t.base("centre"), t.base("factors")
	row, stride := t.span(t.integer("columns")), t.stride("columns")
	t.countDown(t.integer("rows"), 1, func() {
		row.each(func(offset, mask register) {
			centred := t.minus(t.load(indexed(src, offset), mask), t.load(indexed(centre, offset), mask))
			t.store(indexed(dst, offset), t.times(centred, t.load(indexed(factors, offset), mask)), mask)
		})
		t.ADDQ(stride, dst)
		t.ADDQ(stride, src)
	})
	t.finish()
}

func (t target) addDeviations() {
	t.untypedFunction("addDeviations", "func(sums, squares, src, centre []float64, rows, columns int)")
	const chains = 4
	stride := t.stride("columns")
	t.span(t.integer("columns")).each(func(offset, mask register) {
		centre := t.load(indexed(t.base("centre"), offset), mask)
		sums, squares, src, rows := t.zeros(chains), t.zeros(chains), t.base("src"), t.integer("rows")
		for _, height := range []int{chains, 1} {
			t.countDown(rows, height, func() {
				for i := range height {
					deviation := t.minus(t.load(indexed(src, offset), mask), centre)
					t.add(sums[i], deviation)
					t.addProduct(squares[i], deviation, deviation)
					t.ADDQ(stride, src)
				}
			})
		}
		addTo := func(name string, parts []reg.VecVirtual) {
			total := indexed(t.base(name), offset)
			sum := t.plus(t.plus(parts[0], parts[1]), t.plus(parts[2], parts[3]))
			t.store(total, t.plus(sum, t.load(total, mask)), mask)
		}
		addTo("sums", sums)
		addTo("squares", squares)
	})
	t.finish()
}
