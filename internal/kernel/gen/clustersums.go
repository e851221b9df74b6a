package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	subject("clustersums", func(f *file) {
		for _, t := range f.widths(8) {
			t.addToClusters()
			t.assignedDistances()
		}
	})
}

// eachMember runs body for each row. Its measure returns, spread over the lanes, the
// squared distance to the row's centre, and shows each vector of the difference to visit.
func (t target) eachMember(body func(label register, measure func(visit func(offset, difference register)) reg.VecVirtual)) {
	rows, labels, stride, row := t.base("rows"), t.base("labels"), t.stride("d"), t.span(t.integer("d"))
	count := t.AllocLocal(8)
	t.MOVQ(t.length("labels"), count)
	t.countDown(count, 1, func() {
		label, centre := t.GP64(), t.GP64()
		t.MOVLQSX(at(labels), label)
		t.MOVQ(label, centre)
		t.IMULQ(stride, centre)
		t.ADDQ(t.base("centres"), centre)
		body(label, func(visit func(offset, difference register)) reg.VecVirtual {
			squares := t.zero()
			row.each(func(offset, mask register) {
				difference := t.minus(t.load(indexed(rows, offset), mask), t.load(indexed(centre, offset), mask))
				t.addProduct(squares, difference, difference)
				visit(offset, difference)
			})
			return squares
		})
		t.ADDQ(stride, rows)
		t.ADDQ(immediate(4), labels)
	})
}

func (t target) addToClusters() {
	t.untypedFunction("addToClusters", "func(sums, rows, centres, weights []float64, labels []int32, d, sumRow, weightStep int) float64")
	weights, weightStep, sumRow, total := t.base("weights"), t.stride("weightStep"), t.stride("sumRow"), t.zero()
	t.eachMember(func(sums register, measure func(func(offset, difference register)) reg.VecVirtual) {
		t.IMULQ(sumRow, sums)
		t.ADDQ(t.base("sums"), sums)
		weight := t.broadcast(at(weights))
		t.add(total, t.times(weight, measure(func(offset, difference register) {
			// Whole stores reach the next row's loads at once, and masked ones do not.
			sum := t.load(indexed(sums, offset), nil)
			t.addProduct(sum, weight, difference)
			t.store(indexed(sums, offset), sum, nil)
		})))
		count := indexed(sums, sumRow).Offset(-t.size)
		t.VADDSD(count, weight.AsX(), weight.AsX())
		t.VMOVSD(weight.AsX(), count)
		t.ADDQ(weightStep, weights)
	})
	result, _ := t.ReturnIndex(0).Resolve()
	t.storeScalar(result.Addr, t.total(total))
	t.finish()
}

func (t target) assignedDistances() {
	t.untypedFunction("assignedDistances", "func(dst, rows, centres []float64, labels []int32, d int)")
	dst := t.base("dst")
	t.eachMember(func(_ register, measure func(func(offset, difference register)) reg.VecVirtual) {
		t.storeScalar(at(dst), t.total(measure(func(_, _ register) {})))
		t.ADDQ(operand.U8(t.size), dst)
	})
	t.finish()
}
