package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	subject("gather", func(f *file) {
		for _, t := range f.widths(8) {
			t.addGatheredDots()
			t.addGathered()
			t.scatter()
		}
	})
}

// eachStrip holds up to six vectors of v in registers while body runs for the same
// columns of each chosen row, and then stores them if they have changed.
func (t target) eachStrip(changes bool, body func(strip []reg.VecVirtual, row, value mem)) {
	v, table, rows, values := t.base("v"), t.base("table"), t.base("rows"), t.base("values")
	left, stride, n := t.length("v"), t.stride("stride"), t.length("rows")
	for _, width := range []int{6, 4, 3, 2, 1} {
		t.countDown(left, width*t.lanes(), func() {
			strip := make([]reg.VecVirtual, width)
			for j := range strip {
				strip[j] = t.load(at(v).Offset(j*t.bytes), nil)
			}
			i := t.cleared()
			t.countDown(t.copyOf(n), 1, func() {
				row := t.GP64()
				t.MOVL(mem{Base: rows, Index: i, Scale: 4}, row.As32())
				t.IMULQ(stride, row)
				body(strip, indexed(table, row), mem{Base: values, Index: i, Scale: 8})
				t.ADDQ(operand.U8(1), i)
			})
			for j := 0; changes && j < width; j++ {
				t.store(at(v).Offset(j*t.bytes), strip[j], nil)
			}
			t.ADDQ(immediate(width*t.bytes), v)
			t.ADDQ(immediate(width*t.bytes), table)
		})
	}
	t.finish()
}

const gatherSignature = "func(v, table []float64, stride int, rows []uint32, values []float64)"

func (t target) addGatheredDots() {
	t.untypedFunction("addGatheredDots", gatherSignature)
	t.eachStrip(false, func(strip []reg.VecVirtual, row, value mem) {
		sum := t.times(strip[0], row)
		for j := 1; j < len(strip); j++ {
			t.addProduct(sum, strip[j], row.Offset(j*t.bytes))
		}
		total := t.total(sum)
		t.VADDSD(value, total, total)
		t.storeScalar(value, total)
	})
}

func (t target) addGathered() {
	t.untypedFunction("addGathered", gatherSignature)
	t.eachStrip(true, func(strip []reg.VecVirtual, row, value mem) {
		weight := t.broadcast(value)
		for j, sum := range strip {
			t.addProduct(sum, weight, row.Offset(j*t.bytes))
		}
	})
}

func (t target) scatter() {
	t.untypedFunction("scatter", gatherSignature)
	t.eachStrip(false, func(strip []reg.VecVirtual, row, value mem) {
		weight := t.broadcast(value)
		for j, x := range strip {
			sum := t.load(row.Offset(j*t.bytes), nil)
			t.addProduct(sum, weight, x)
			t.store(row.Offset(j*t.bytes), sum, nil)
		}
	})
}
