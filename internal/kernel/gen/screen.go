package main

import (
	"math/bits"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These repeat the constants of ../screen.go, which explains the method.
const (
	screenPoints = 64
	screenGroup  = 4
	screenRow    = 4 * screenPoints // bytes
)

func init() {
	subject("screen", func(f *file) {
		for _, t := range f.widths(8) {
			t.roundRows()
		}
		for _, t := range f.widths(4) {
			if t.avx512() {
				t.needs = "hasVNNI"
			}
			t.screenTile()
		}
	})
}

func (t target) roundRows() {
	t.untypedFunction("roundRows", "func(pairs []float32, rows, origin []float64, factor float64, count, pairsRow int)")
	pairs, rows, origin, factor := t.base("pairs"), t.base("rows"), t.base("origin"), t.scalar("factor")
	d, pairsRow := t.length("origin"), t.integer("pairsRow")
	row := t.span(d)
	t.countDown(t.integer("count"), 1, func() {
		to := t.copyOf(pairs)
		row.each(func(offset, mask register) {
			u := t.times(t.minus(t.load(indexed(rows, offset), mask), t.load(indexed(origin, offset), mask)), factor)
			if whole := t.halve(u, t.VCVTPD2DQ, t.VCVTPD2DQY); t.avx512() {
				t.VPMOVDW(whole, u.AsX())
				t.VMOVUPS(u.AsX(), at(to))
			} else {
				t.VPACKSSDW(whole, whole, whole)
				t.VMOVQ(whole, at(to))
			}
			t.ADDQ(immediate(t.bytes/4), to)
		})
		t.LEAQ(mem{Base: rows, Index: d, Scale: 8}, rows)
		t.LEAQ(mem{Base: pairs, Index: pairsRow, Scale: 4}, pairs)
	})
	t.finish()
}

func (t target) screenTile() {
	t.untypedFunction("screenTile",
		"func(labels, centres []int32, scores, whole, margins []float32, stretch, length float32, groups, pairs int, ahead []float64, aheadStep int) uint64")
	vectors := t.lanes() / 4
	ahead, aheadStep, offset, unsure := t.base("ahead"), t.integer("aheadStep"), t.cleared(), t.cleared()
	sweeps, perTile := t.AllocLocal(8), screenPoints/(vectors*t.lanes())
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
			term := func(field, c int) register { return t.broadcast(at(centres).Offset(4 * (field*screenGroup + c))) }
			for c := range screenGroup {
				minusStep, half := term(0, c), t.times(term(1, c), t.scalar("stretch"))
				for v := range vectors {
					score := dots[c*vectors+v]
					t.VCVTDQ2PS(score, score)
					t.VFMADD213PS(half, minusStep, score)
					t.store(at(scores).Offset(c*screenRow+v*t.bytes), score, nil)
				}
			}
			for v := range vectors {
				label := t.load(at(labels).Offset(v*t.bytes), nil)
				for c := range screenGroup {
					score := dots[c*vectors+v]
					t.replace(label, t.compare(score, less, least[v]), term(2, c))
					t.lower(second[v], t.maximum(score, least[v]))
					t.lower(least[v], score)
				}
				t.store(at(labels).Offset(v*t.bytes), label, nil)
			}
			t.ADDQ(immediate(3*4*screenGroup), centres)
			t.ADDQ(immediate(screenGroup*screenRow), scores)
		})
		for v := range vectors {
			ceiling := t.plus(least[v], t.gather(t.base("margins"), t.load(at(labels).Offset(v*t.bytes), nil)))
			t.addProduct(ceiling, t.and(least[v], t.pattern(1<<31-1)), t.constant(0x1p-19))
			t.addProduct(ceiling, t.constant(0x1p-18), t.scalar("length"))
			t.store(at(scores).Offset(v*t.bytes), ceiling, nil)
			t.ORQ(t.bitsOfMask(t.compare(ceiling, notLess, second[v])), unsure)
			t.RORQ(operand.U8(t.lanes()), unsure)
		}
		t.ADDQ(immediate(vectors*t.bytes), offset)
	})
	t.Store(unsure, t.ReturnIndex(0))
	t.finish()
}

// groupDots returns the whole-number products of some vectors of points with a group of
// centres, each started at the centre's error bound, and moves centres past their coordinates.
func (t target) groupDots(centres, offset register, vectors int, eachPair func()) (dots []reg.VecVirtual) {
	for i := range screenGroup * vectors {
		dots = append(dots, t.broadcast(at(centres).Offset(4*(i/vectors))))
	}
	whole := t.base("whole")
	t.ADDQ(offset, whole)
	t.ADDQ(immediate(4*screenGroup), centres)
	t.countDown(t.integer("pairs"), 1, func() {
		var points []register
		for v := range vectors {
			points = append(points, t.load(at(whole).Offset(v*t.bytes), nil))
		}
		for c := range screenGroup {
			centre := t.broadcast(at(centres).Offset(4 * c))
			for v, point := range points {
				if dot := dots[c*vectors+v]; t.avx512() {
					t.VPDPWSSD(centre, point, dot)
				} else {
					t.VPADDD(t.apply(t.VPMADDWD, centre, point), dot, dot)
				}
			}
		}
		t.ADDQ(immediate(screenRow), whole)
		t.ADDQ(immediate(4*screenGroup), centres)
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
