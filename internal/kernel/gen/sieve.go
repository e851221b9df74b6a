package main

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
	t.untypedFunction("sieveTile", "func(hits []uint64, whole, rows, floors []int32, pairs int)")
	vectors := t.lanes() / 4
	for first := 0; first < screenPoints; first += vectors * t.lanes() {
		hits, rows, floors, offset := t.base("hits"), t.base("rows"), t.base("floors"), t.copyOf(immediate(4*first))
		t.countDown(t.length("hits"), 1, func() {
			dots := t.groupDots(rows, offset, vectors, func() {})
			for v := range vectors {
				best, lane := dots[v], first+v*t.lanes()
				for row := 1; row < screenGroup; row++ {
					t.VPMAXSD(dots[row*vectors+v], best, best)
				}
				if floor := at(floors).Offset(4 * lane); t.avx512() {
					above := t.K()
					t.VPCMPGTD(floor, best, above)
					t.KMOVW(above, at(hits).Offset(lane/8))
				} else {
					above := t.GP32()
					t.VMOVMSKPS(t.apply(t.VPCMPGTD, floor, best), above)
					t.MOVB(above.As8(), at(hits).Offset(lane/8))
				}
			}
			t.ADDQ(immediate(8), hits)
		})
	}
	t.finish()
}
