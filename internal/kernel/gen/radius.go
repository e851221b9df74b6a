package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	subject("radius", func(f *file) {
		for _, t := range f.widths(4) {
			if t.avx512() {
				t.needs = "hasVNNI"
			}
			t.filterTile()
		}
	})
}

// filterTile shares the layouts of scoreTile: queries take the place of its rows, and rows that of its centres.
func (t target) filterTile() {
	t.untypedFunction("filterTile", "func(hits []uint64, tile, rows, cutoffs []int32, groups, pairs int) int")
	vectors, hits := t.lanes()/4, t.base("hits")
	for first := 0; first < quantisedTile; first += vectors * t.lanes() {
		rows, cutoffs, offset, row := t.base("rows"), t.base("cutoffs"), t.copyOf(immediate(4*first)), t.cleared()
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
				t.VPCMPGTD(at(cutoffs).Offset(4*lane), best, above)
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
			for i := range quantisedGroup {
				t.MOVQ(passing(dots[i*vectors:][:vectors]), at(hits).Offset(8*(1+i)))
			}
			t.ADDQ(immediate(8*(1+quantisedGroup)), hits)
			t.place(none)
			t.ADDQ(immediate(quantisedGroup), row)
		})
	}
	t.SUBQ(t.base("hits"), hits)
	t.SHRQ(operand.U8(3), hits)
	t.Store(hits, t.ReturnIndex(0))
	t.finish()
}
