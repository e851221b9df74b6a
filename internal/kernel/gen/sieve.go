package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	subject("sieve", func(f *file) {
		for _, t := range f.widths(4) {
			if t.avx512() {
				t.needs = "hasVNNI"
			}
			t.sieveTile()
		}
	})
}

// sieveTile shares the screen's layouts: a tile of queries for its points, and groups of rows for its centres.
func (t target) sieveTile() {
	t.untypedFunction("sieveTile", "func(hits []uint64, whole, rows, floors []int32, groups, pairs int) int")
	vectors, hits := t.lanes()/4, t.base("hits")
	for first := 0; first < screenPoints; first += vectors * t.lanes() {
		rows, floors, offset, row := t.base("rows"), t.base("floors"), t.copyOf(immediate(4*first)), t.cleared()
		// passing returns a bit for each query that one of some rows' products lets through.
		passing := func(dots []reg.VecVirtual) register {
			word := t.cleared()
			for v := range vectors {
				best, lane := dots[v], first+v*t.lanes()
				for i := v + vectors; i < len(dots); i += vectors {
					best = t.apply(t.VPMAXSD, dots[i], best)
				}
				var above register = t.YMM()
				if t.avx512() {
					above = t.K()
				}
				t.VPCMPGTD(at(floors).Offset(4*lane), best, above)
				bits := t.bitsOfMask(above)
				t.SHLQ(operand.U8(lane), bits)
				t.ORQ(bits, word)
			}
			return word
		}
		t.countDown(t.integer("groups"), 1, func() {
			dots, none := t.groupDots(rows, offset, vectors, func() {}), t.newLabel("none")
			t.CMPQ(passing(dots), immediate(0))
			t.JE(none)
			t.MOVQ(row, at(hits))
			for i := range screenGroup {
				t.MOVQ(passing(dots[i*vectors:][:vectors]), at(hits).Offset(8*(1+i)))
			}
			t.ADDQ(immediate(8*(1+screenGroup)), hits)
			t.place(none)
			t.ADDQ(immediate(screenGroup), row)
		})
	}
	t.SUBQ(t.base("hits"), hits)
	t.SHRQ(operand.U8(3), hits)
	t.Store(hits, t.ReturnIndex(0))
	t.finish()
}
