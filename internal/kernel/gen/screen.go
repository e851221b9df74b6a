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
	pointLength  = 32000
	screenRow    = 4 * screenPoints // bytes
)

func init() {
	subject("screen", func(f *file) {
		for _, t := range f.widths(8) {
			t.narrow()
		}
		for _, t := range f.widths(4) {
			t.quantise()
			if t.avx512() {
				t.needs = "hasVNNI"
			}
			t.screenTile()
		}
	})
}

func (t target) narrow() {
	t.untypedFunction("narrow", "func(dst []float32, rows, origin []float64, factor float64, count, dstRow int)")
	dst, rows, origin, factor := t.base("dst"), t.base("rows"), t.base("origin"), t.scalar("factor")
	d, dstRow := t.length("origin"), t.integer("dstRow")
	row := t.span(d)
	t.countDown(t.integer("count"), 1, func() {
		to := t.copyOf(dst)
		row.each(func(offset, mask register) {
			u := t.times(t.minus(t.load(indexed(rows, offset), mask), t.load(indexed(origin, offset), mask)), factor)
			t.VMOVUPS(t.halve(u, t.VCVTPD2PS, t.VCVTPD2PSY), at(to))
			t.ADDQ(immediate(t.bytes/2), to)
		})
		t.LEAQ(mem{Base: rows, Index: d, Scale: 8}, rows)
		t.LEAQ(mem{Base: dst, Index: dstRow, Scale: 4}, dst)
	})
	t.finish()
}

func (t target) quantise() {
	t.untypedFunction("quantise", "func(whole []int32, scales, tile []float32, pairs int)")
	const vectors = 4
	for first := 0; first < screenRow; first += vectors * t.bytes {
		eachPair := func(body func(v int, even, odd register), after func()) {
			tile := t.base("tile")
			t.countDown(t.integer("pairs"), 1, func() {
				for v := range vectors {
					cell := at(tile).Offset(first + v*t.bytes)
					body(v, t.load(cell, nil), t.load(cell.Offset(screenRow), nil))
				}
				t.ADDQ(immediate(2*screenRow), tile)
				after()
			})
		}
		evens, odds := t.zeros(vectors), t.zeros(vectors)
		eachPair(func(v int, even, odd register) {
			t.addProduct(evens[v], even, even)
			t.addProduct(odds[v], odd, odd)
		}, func() {})
		scales, whole, low := t.base("scales"), t.base("whole"), t.pattern(0xffff)
		var factors []register
		for v := range vectors {
			length := t.apply(t.VSQRTPS, t.plus(t.plus(evens[v], odds[v]), t.constant(0x1p-80)))
			factors = append(factors, t.over(t.constant(pointLength), length))
			t.store(at(scales).Offset(first+v*t.bytes), factors[v], nil)
			t.store(at(scales).Offset(screenRow+first+v*t.bytes), length, nil)
		}
		eachPair(func(v int, even, odd register) {
			round := func(x register) register { return t.apply(t.VCVTPS2DQ, t.times(x, factors[v])) }
			pair := t.or(t.and(round(even), low), t.apply(t.VPSLLD, operand.U8(16), round(odd)))
			t.store(at(whole).Offset(first+v*t.bytes), pair, nil)
		}, func() { t.ADDQ(immediate(screenRow), whole) })
	}
	t.finish()
}

func (t target) screenTile() {
	t.untypedFunction("screenTile",
		"func(labels, whole, centres []int32, scales, margins []float32, groups, pairs int, ahead []float64, aheadStep int) uint64")
	vectors := t.lanes() / 4
	ahead, aheadStep, offset, unsure := t.base("ahead"), t.integer("aheadStep"), t.cleared(), t.cleared()
	sweeps, perTile := t.AllocLocal(8), screenPoints/(vectors*t.lanes())
	t.MOVQ(immediate(perTile), sweeps)
	t.SHRQ(operand.U8(bits.TrailingZeros(uint(perTile))), aheadStep)
	t.countDown(sweeps, 1, func() {
		centres, scales, labels := t.base("centres"), t.base("scales"), t.base("labels")
		t.ADDQ(offset, scales)
		t.ADDQ(offset, labels)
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
				minusStep, half := term(0, c), term(1, c)
				for v := range vectors {
					score := dots[c*vectors+v]
					t.VCVTDQ2PS(score, score)
					t.VMULPS(minusStep, score, score)
					t.addProduct(score, half, at(scales).Offset(v*t.bytes))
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
		})
		for v := range vectors {
			ceiling := t.plus(least[v], t.gather(t.base("margins"), t.load(at(labels).Offset(v*t.bytes), nil)))
			t.addProduct(ceiling, t.and(least[v], t.pattern(1<<31-1)), t.constant(0x1p-19))
			t.addProduct(ceiling, t.constant(0x1p-18), at(scales).Offset(screenRow+v*t.bytes))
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
