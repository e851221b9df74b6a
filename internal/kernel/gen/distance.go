package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	subject("distance", func(f *file) {
		for _, t := range f.widths(8) {
			square := func(sum, difference register) { t.addProduct(sum, difference, difference) }
			t.distances("squaredDistances", square)
			t.distances("manhattanDistances", func(sum, difference register) { t.add(sum, t.and(difference, t.pattern(1<<63-1))) })
			t.nearest(square)
			t.elementwise2("least", t.minimum)
			t.elementwise2("greatest", t.maximum)
			t.markBelow()
			t.squaredLengths(square)
			t.rowDistances(square)
		}
	})
}

// eachDistance measures from one vector of a tile's points to each centre in turn, several at a time.
func (t target) eachDistance(points register, add term, use func(distance reg.VecVirtual)) {
	centres, k, centreRow, tileRow := t.base("centres"), t.integer("k"), t.stride("d"), t.stride("width")
	for height := 8; height > 0; height /= 2 {
		t.countDown(k, height, func() {
			sums, column := t.zeros(height), t.copyOf(points)
			addresses, pointers := t.rows(centres, centreRow, height)
			t.countDown(t.integer("d"), 1, func() {
				x := t.load(at(column), nil)
				for i, address := range addresses {
					add(sums[i], t.minus(x, t.broadcast(address)))
				}
				t.ADDQ(tileRow, column)
				for _, p := range pointers {
					t.ADDQ(immediate(t.size), p)
				}
			})
			for _, sum := range sums {
				use(sum)
			}
			t.LEAQ(mem{Base: centres, Index: centreRow, Scale: uint8(height)}, centres)
		})
	}
}

func (t target) distances(name string, add term) {
	t.untypedFunction(name, "func(dst, tile, centres []float64, count, k, d, width, dstRow int)")
	points, first, count := t.base("tile"), t.AllocLocal(8), t.AllocLocal(8)
	t.MOVQ(t.base("dst"), first)
	t.MOVQ(t.integer("count"), count)
	t.countDown(count, t.lanes(), func() {
		dst := t.copyOf(first)
		t.eachDistance(points, add, func(distance reg.VecVirtual) {
			t.store(at(dst), distance, nil)
			t.ADDQ(t.stride("dstRow"), dst)
		})
		t.ADDQ(immediate(t.bytes), points)
		t.ADDQ(immediate(t.bytes), first)
	})
	t.finish()
}

func (t target) nearest(add term) {
	t.untypedFunction("nearest", "func(labels []int32, tile, centres, ahead []float64, count, k, d, width int)")
	points, labels, ahead, count, one := t.base("tile"), t.base("labels"), t.base("ahead"), t.AllocLocal(8), t.constant(1)
	t.MOVQ(t.integer("count"), count)
	t.countDown(count, t.lanes(), func() {
		least, label, index := t.infinity(), t.zero(), t.zero()
		t.countDown(t.integer("d"), 1, func() {
			t.PREFETCHT1(at(ahead))
			t.ADDQ(immediate(t.bytes), ahead)
		})
		t.eachDistance(points, add, func(distance reg.VecVirtual) {
			t.replace(label, t.compare(distance, less, least), index)
			t.lower(least, distance)
			t.add(index, one)
		})
		t.VMOVUPS(t.halve(label, t.VCVTTPD2DQ, t.VCVTTPD2DQY), at(labels))
		t.ADDQ(immediate(t.bytes), points)
		t.ADDQ(immediate(t.bytes/2), labels)
	})
	t.finish()
}

// elementwise2 writes the kernel y[i] = f(y[i], x[i]).
func (t target) elementwise2(name string, f func(y, x op) reg.VecVirtual) {
	t.untypedFunction(name, "func(y, x []float64)")
	y, x := t.base("y"), t.base("x")
	t.span(t.length("x")).each(func(offset, mask register) {
		t.store(indexed(y, offset), f(t.load(indexed(y, offset), mask), t.load(indexed(x, offset), mask)), mask)
	})
	t.finish()
}

func (t target) markBelow() {
	t.untypedFunction("markBelow", "func(x []float64, limit float64)")
	x, limit, one := t.base("x"), t.scalar("limit"), t.constant(1)
	t.span(t.length("x")).each(func(offset, mask register) {
		mark := t.zero()
		t.replace(mark, t.compare(t.load(indexed(x, offset), mask), less, limit), one)
		t.store(indexed(x, offset), mark, mask)
	})
	t.finish()
}

func (t target) squaredLengths(square term) {
	t.untypedFunction("squaredLengths", "func(dst, rows []float64, d int)")
	t.rowSums(t.base("dst"), t.base("rows"), t.length("dst"), t.stride("d"), t.span(t.integer("d")), func(_, _ register) term { return square })
}

func (t target) rowDistances(square term) {
	t.untypedFunction("rowDistances", "func(dst, rows, point []float64)")
	point, stride := t.base("point"), t.length("point")
	t.SHLQ(operand.U8(3), stride)
	t.rowSums(t.base("dst"), t.base("rows"), t.length("dst"), stride, t.span(t.length("point")), func(offset, mask register) term {
		own := t.load(indexed(point, offset), mask)
		return func(sum, value register) { square(sum, t.minus(value, own)) }
	})
}
