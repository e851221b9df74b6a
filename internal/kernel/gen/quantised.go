package main

import (
	"math/bits"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These repeat the constants of ../quantised.go, which explains the method.
const (
	quantisedTile     = 64
	quantisedGroup    = 4
	quantisedRowBytes = 4 * quantisedTile
)

func init() {
	subject("quantised", func(f *file) {
		for _, t := range f.widths(8) {
			t.quantiseRows()
		}
		for _, t := range f.widths(4) {
			if t.avx512() {
				t.needs = "hasVNNI"
			}
			t.scoreTile()
		}
	})
}

func (t target) quantiseRows() {
	t.untypedFunction("quantiseRows", "func(pairs []float32, rows, origin []float64, factor float64, count, pairsRow int)")
	pairs, rows, origin, factor := t.base("pairs"), t.base("rows"), t.base("origin"), t.scalar("factor")
	d, pairsRow := t.length("origin"), t.integer("pairsRow")
	row := t.span(d)
	t.countDown(t.integer("count"), 1, func() {
		to := t.copyOf(pairs)
		row.each(func(offset, mask register) {
			u := t.times(t.minus(t.load(indexed(rows, offset), mask), t.load(indexed(origin, offset), mask)), factor)
			integers := t.halve(u, t.VCVTPD2DQ, t.VCVTPD2DQY)
			if t.avx512() {
				t.VPMOVDW(integers, u.AsX())
				t.VMOVUPS(u.AsX(), at(to))
			} else {
				t.VPACKSSDW(integers, integers, integers)
				t.VMOVQ(integers, at(to))
			}
			t.ADDQ(immediate(t.bytes/4), to)
		})
		t.LEAQ(mem{Base: rows, Index: d, Scale: 8}, rows)
		t.LEAQ(mem{Base: pairs, Index: pairsRow, Scale: 4}, pairs)
	})
	t.finish()
}

func (t target) scoreTile() {
	t.untypedFunction("scoreTile",
		"func(labels, centres []int32, scores, tile, margins []float32, rowScale, length float32, groups, pairs int, ahead []float64, aheadStep int) uint64")
	vectors := t.lanes() / 4
	ahead, aheadStep, offset, undecided := t.base("ahead"), t.integer("aheadStep"), t.cleared(), t.cleared()
	sweeps, perTile := t.AllocLocal(8), quantisedTile/(vectors*t.lanes())
	t.MOVQ(immediate(perTile), sweeps)
	t.SHRQ(operand.U8(bits.TrailingZeros(uint(perTile))), aheadStep)
	t.countDown(sweeps, 1, func() {
		centres, labels := t.base("centres"), t.base("labels")
		scores := t.base("scores")
		t.ADDQ(offset, labels)
		t.ADDQ(offset, scores)
		var least, second []register
		for v := range vectors {
			least, second = append(least, t.infinity()), append(second, t.infinity())
			t.store(at(labels).Offset(v*t.bytes), t.zero(), nil)
		}
		t.countDown(t.integer("groups"), 1, func() {
			dots := t.groupDots(centres, offset, vectors, func() {
				t.PREFETCHT1(at(ahead))
				t.ADDQ(aheadStep, ahead)
			})
			term := func(field, c int) register { return t.broadcast(at(centres).Offset(4 * (field*quantisedGroup + c))) }
			for c := range quantisedGroup {
				minusStep, half := term(0, c), t.times(term(1, c), t.scalar("rowScale"))
				for v := range vectors {
					score := dots[c*vectors+v]
					t.VCVTDQ2PS(score, score)
					t.VFMADD213PS(half, minusStep, score)
					t.store(at(scores).Offset(c*quantisedRowBytes+v*t.bytes), score, nil)
				}
			}
			for v := range vectors {
				label := t.load(at(labels).Offset(v*t.bytes), nil)
				for c := range quantisedGroup {
					score := dots[c*vectors+v]
					t.replace(label, t.compare(score, less, least[v]), term(2, c))
					t.lower(second[v], t.maximum(score, least[v]))
					t.lower(least[v], score)
				}
				t.store(at(labels).Offset(v*t.bytes), label, nil)
			}
			t.ADDQ(immediate(3*4*quantisedGroup), centres)
			t.ADDQ(immediate(quantisedGroup*quantisedRowBytes), scores)
		})
		for v := range vectors {
			upperBound := t.plus(least[v], t.gather(t.base("margins"), t.load(at(labels).Offset(v*t.bytes), nil)))
			t.addProduct(upperBound, t.and(least[v], t.pattern(1<<31-1)), t.constant(0x1p-19))
			t.addProduct(upperBound, t.constant(0x1p-18), t.scalar("length"))
			t.store(at(scores).Offset(v*t.bytes), upperBound, nil)
			t.ORQ(t.bitsOfMask(t.compare(upperBound, notLess, second[v])), undecided)
			t.RORQ(operand.U8(t.lanes()), undecided)
		}
		t.ADDQ(immediate(vectors*t.bytes), offset)
	})
	t.Store(undecided, t.ReturnIndex(0))
	t.finish()
}

// groupDots returns the integer products of some vectors of points with a group of
// centres, each started at the centre's error bound, and moves centres past their coordinates.
func (t target) groupDots(centres, offset register, vectors int, eachPair func()) (dots []reg.VecVirtual) {
	for i := range quantisedGroup * vectors {
		dots = append(dots, t.broadcast(at(centres).Offset(4*(i/vectors))))
	}
	tile := t.base("tile")
	t.ADDQ(offset, tile)
	t.ADDQ(immediate(4*quantisedGroup), centres)
	t.countDown(t.integer("pairs"), 1, func() {
		var points []register
		for v := range vectors {
			points = append(points, t.load(at(tile).Offset(v*t.bytes), nil))
		}
		for c := range quantisedGroup {
			centre := t.broadcast(at(centres).Offset(4 * c))
			for v, point := range points {
				dot := dots[c*vectors+v]
				if t.avx512() {
					t.VPDPWSSD(centre, point, dot)
				} else {
					t.VPADDD(t.apply(t.VPMADDWD, centre, point), dot, dot)
				}
			}
		}
		t.ADDQ(immediate(quantisedRowBytes), tile)
		t.ADDQ(immediate(4*quantisedGroup), centres)
		eachPair()
	})
	return dots
}

func (t target) gather(table, indices register) register {
	v, cells := t.zero(), mem{Base: table, Index: indices, Scale: 4}
	all := t.compare(v, equal, v)
	if t.avx512() {
		t.VGATHERDPS(cells, all, v)
	} else {
		t.VGATHERDPS(all, cells, v)
	}
	t.VORPS(indices, indices, indices) // This keeps avo from giving v the register of the indices, which would fault.
	return v
}

func (t target) bitsOfMask(mask register) register {
	r := t.GP64()
	if t.avx512() {
		t.KMOVW(mask, r.As32())
	} else {
		t.VMOVMSKPS(mask, r.As32())
	}
	return r
}
