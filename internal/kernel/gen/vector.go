package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// typed returns the choice for float64 or the one for float32.
func typed[V any](t target, for64, for32 V) V {
	if t.size == 8 {
		return for64
	}
	return for32
}

func (t target) vector() reg.VecVirtual {
	if t.avx512() {
		return t.ZMM()
	}
	return t.YMM()
}

// apply returns a new register that an instruction has written from its operands.
func (t target) apply(instruction func(...op), operands ...op) reg.VecVirtual {
	v := t.vector()
	instruction(append(operands, v)...)
	return v
}

func (t target) zero() reg.VecVirtual {
	v := t.vector()
	t.VXORPS(v, v, v)
	return v
}

func (t target) zeros(n int) []reg.VecVirtual {
	vectors := make([]reg.VecVirtual, n)
	for i := range vectors {
		vectors[i] = t.zero()
	}
	return vectors
}

func (t target) broadcast(from op) reg.VecVirtual {
	return t.apply(typed(t, t.VBROADCASTSD, t.VBROADCASTSS), from)
}

// These return a new register. The second operand may be in memory; minimum and maximum return it if either is NaN.
func (t target) plus(a, b op) reg.VecVirtual    { return t.apply(typed(t, t.VADDPD, t.VADDPS), b, a) }
func (t target) minus(a, b op) reg.VecVirtual   { return t.apply(typed(t, t.VSUBPD, t.VSUBPS), b, a) }
func (t target) times(a, b op) reg.VecVirtual   { return t.apply(typed(t, t.VMULPD, t.VMULPS), b, a) }
func (t target) over(a, b op) reg.VecVirtual    { return t.apply(typed(t, t.VDIVPD, t.VDIVPS), b, a) }
func (t target) minimum(a, b op) reg.VecVirtual { return t.apply(typed(t, t.VMINPD, t.VMINPS), b, a) }
func (t target) maximum(a, b op) reg.VecVirtual { return t.apply(typed(t, t.VMAXPD, t.VMAXPS), b, a) }
func (t target) and(a, b op) reg.VecVirtual     { return t.apply(t.VANDPS, b, a) }
func (t target) or(a, b op) reg.VecVirtual      { return t.apply(t.VORPS, b, a) }

// add is sum += a, and addProduct is sum += a·b.
func (t target) add(sum, a op)           { typed(t, t.VADDPD, t.VADDPS)(a, sum, sum) }
func (t target) addProduct(sum, a, b op) { typed(t, t.VFMADD231PD, t.VFMADD231PS)(b, a, sum) }

// lower is least = min(least, a).
func (t target) lower(least, a op) { typed(t, t.VMINPD, t.VMINPS)(least, a, least) }

// polynomial returns c[0] + c[1]·x + c[2]·x² and so on.
func (t target) polynomial(x op, c []float64) register {
	p := t.constant(c[len(c)-1])
	for i := len(c) - 2; i >= 0; i-- {
		typed(t, t.VFMADD213PD, t.VFMADD213PS)(t.constant(c[i]), x, p)
	}
	return p
}

// A comparison is a predicate of VCMPPD.
type comparison = operand.U8

const (
	equal   comparison = 0x00
	less    comparison = 0x11
	notLess comparison = 0x15 // true for NaN
)

// compare returns a mask of the lanes in which a stands to b as the comparison says.
func (t target) compare(a op, is comparison, b op) register {
	var mask register = t.YMM()
	if t.avx512() {
		mask = t.K()
	}
	typed(t, t.VCMPPD, t.VCMPPS)(is, b, a, mask)
	return mask
}

// replace sets the lanes of v that the mask selects to those of with.
func (t target) replace(v, mask, with op) {
	if t.avx512() {
		typed(t, t.VBLENDMPD, t.VBLENDMPS)(with, v, mask, v)
	} else {
		typed(t, t.VBLENDVPD, t.VBLENDVPS)(mask, with, v, v)
	}
}

// firstLanes returns a mask of the first n lanes, for n from 0 to all.
func (t target) firstLanes(n register) register {
	r := t.GP64()
	if t.avx512() {
		mask := t.K()
		t.MOVQ(operand.I32(-1), r)
		t.BZHIQ(n, r, r)
		t.KMOVW(r.As32(), mask)
		return mask
	}
	back := t.copyOf(n)
	t.NEGQ(back)
	t.LEAQ(t.pool(), r)
	return t.load(mem{Base: r, Index: back, Scale: uint8(t.size), Disp: maskBytes / 2}, nil)
}

// load reads the lanes that the mask selects, or all if it is nil. The others are zero.
func (t target) load(from mem, mask register) reg.VecVirtual {
	v := t.vector()
	switch {
	case mask == nil:
		t.VMOVUPS(from, v)
	case t.avx512():
		typed(t, t.VMOVUPD_Z, t.VMOVUPS_Z)(from, mask, v)
	default:
		typed(t, t.VMASKMOVPD, t.VMASKMOVPS)(from, mask, v)
	}
	return v
}

// store writes the lanes that the mask selects, or all if it is nil.
func (t target) store(to mem, v, mask register) {
	switch {
	case mask == nil:
		t.VMOVUPS(v, to)
	case t.avx512():
		typed(t, t.VMOVUPD, t.VMOVUPS)(v, mask, to)
	default:
		typed(t, t.VMASKMOVPD, t.VMASKMOVPS)(v, mask, to)
	}
}

// A span is a run of elements, cut into whole vectors and a masked tail.
type span struct {
	target
	whole, rest, tail register
}

func (t target) span(n register) span {
	whole, rest := t.copyOf(n), t.copyOf(n)
	t.ANDQ(immediate(t.lanes()-1), rest)
	t.SUBQ(rest, whole)
	return span{t, whole, rest, t.firstLanes(rest)}
}

// each runs body for each vector, with its offset in bytes and its mask, which is nil but for the tail.
func (s span) each(body func(offset, mask register)) {
	offset, done := s.cleared(), s.newLabel("done")
	s.countDown(s.copyOf(s.whole), s.lanes(), func() {
		body(offset, nil)
		s.ADDQ(immediate(s.bytes), offset)
	})
	s.TESTQ(s.rest, s.rest)
	s.JZ(done)
	body(offset, s.tail)
	s.place(done)
}

// total returns the sum of the lanes of v, which it overwrites, in the first lane.
func (t target) total(v reg.VecVirtual) register {
	add, half := typed(t, t.VADDPD, t.VADDPS), t.vector()
	if t.avx512() {
		t.VEXTRACTF64X4(operand.U8(1), v, half.AsY())
		add(half.AsY(), v.AsY(), v.AsY())
		t.VEXTRACTF32X4(operand.U8(1), v.AsY(), half.AsX())
	} else {
		t.VEXTRACTF128(operand.U8(1), v, half.AsX())
	}
	add(half.AsX(), v.AsX(), v.AsX())
	t.VUNPCKHPD(v.AsX(), v.AsX(), half.AsX())
	add(half.AsX(), v.AsX(), v.AsX())
	if t.size == 4 {
		t.VMOVSHDUP(v.AsX(), half.AsX())
		add(half.AsX(), v.AsX(), v.AsX())
	}
	return v.AsX()
}

func (t target) storeScalar(to mem, v register) { typed(t, t.VMOVSD, t.VMOVSS)(v, to) }

func (t target) infinity() register { return t.constant(math.Inf(1)) }

// halve converts a vector of float64 to one of half the size, by the instruction for its width.
func (t target) halve(v reg.VecVirtual, forAVX512, forAVX2 func(...op)) register {
	if t.avx512() {
		forAVX512(v, v.AsY())
		return v.AsY()
	}
	forAVX2(v, v.AsX())
	return v.AsX()
}
