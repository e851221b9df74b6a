package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
)

func init() {
	subject("elementary", func(f *file) {
		for _, t := range f.targets() {
			if t.avx512() && t.size == 8 {
				t.expByTable()
			} else {
				t.elementwise("exp", t.exp)
			}
			t.elementwise("log", t.log)
		}
	})
}

// elementwise writes the kernel dst[i] = f(src[i]).
func (t target) elementwise(name string, f func(x register) register) {
	t.function(name, "func(dst, src []T)")
	dst, src := t.base("dst"), t.base("src")
	t.span(t.length("src")).each(func(offset, mask register) {
		t.store(indexed(dst, offset), f(t.load(indexed(src, offset), mask)), mask)
	})
	t.finish()
}

func (t target) mantissaBits() int { return typed(t, 52, 23) }
func (t target) bias() float64     { return typed(t, 1023.0, 127.0) }

// addTimesLn2 is sum += sign·n·ln 2, with ln 2 in two parts so that the first product is exact.
func (t target) addTimesLn2(sum, n register, sign float64) {
	high := typed(t, 0x1.62e42feep-1, 0x1.62ep-1)
	t.addProduct(sum, n, t.constant(sign*high))
	t.addProduct(sum, n, t.constant(sign*typed(t, math.Ln2-0x1.62e42feep-1, math.Ln2-0x1.62ep-1)))
}

// exp returns 2ⁿ⁻¹ · 2eʳ, where x = n·ln 2 + r. At the lowest n the first factor's bits are those of zero.
func (t target) exp(x register) register {
	r := t.minimum(t.constant((t.bias()+1.25)*math.Ln2), t.maximum(t.constant((1-t.bias())*math.Ln2), x))
	// Adding this rounds to a whole number, and leaves the exponent of 2ⁿ⁻¹ in the lowest bits.
	shift := math.Ldexp(1.5, t.mantissaBits()) + t.bias() - 1
	rounded := t.constant(shift)
	t.addProduct(rounded, r, t.constant(math.Log2E))
	t.addTimesLn2(r, t.minus(rounded, t.constant(shift)), -1)
	series := []float64{2}
	for i := range typed(t, 13, 7) {
		series = append(series, series[i]/float64(i+1))
	}
	power := t.apply(typed(t, t.VPSLLQ, t.VPSLLD), operand.U8(t.mantissaBits()), rounded)
	return t.times(t.polynomial(r, series), power)
}

// expByTable takes x as n·ln 2 + r for an n in sixteenths, and looks up 2 to the power of n's fraction, which leaves a short series.
func (t target) expByTable() {
	t.function("exp", "func(dst, src []T)")
	first := len(t.constants)
	for j := range 16 {
		t.constants = append(t.constants, math.Float64bits(math.Exp2(float64(j)/16)))
	}
	table := t.pool().Offset(maskBytes + 8*first)
	low, high := t.load(table, nil), t.load(table.Offset(t.bytes), nil)
	lowest, highest, shift, log2E := t.constant(-1021*math.Ln2), t.constant(1025*math.Ln2), t.constant(0x1.8p48), t.constant(math.Log2E)
	series := []float64{1}
	for i := range 6 {
		series = append(series, series[i]/float64(i+2))
	}
	dst, src := t.base("dst"), t.base("src")
	t.span(t.length("src")).each(func(offset, mask register) {
		x := t.load(indexed(src, offset), mask)
		// Subnormal results are slow, so what would give one is masked out.
		normal, r := t.compare(x, notLess, lowest), t.minimum(highest, t.maximum(lowest, x))
		power := t.apply(t.VMOVAPD, shift)
		t.addProduct(power, r, log2E) // Its lowest four bits are now the sixteenths.
		n := t.minus(power, shift)
		t.addTimesLn2(r, n, -1)
		t.VPERMI2PD(high, low, power)
		t.addProduct(power, t.times(power, r), t.polynomial(r, series))
		t.VSCALEFPD_Z(n, power, normal, power)
		t.store(indexed(dst, offset), power, mask)
	})
	t.finish()
}

// log returns n·ln 2 + 2·atanh((m−1)/(m+1)), where x = m·2ⁿ and m is between √½ and √2.
func (t target) log(x register) register {
	addBits, bits := typed(t, t.VPADDQ, t.VPADDD), t.mantissaBits()
	whole := math.Ldexp(1, bits)
	subnormal := t.compare(x, less, t.constant(math.Exp2(1-t.bias())))
	factor, zeroExponent := t.constant(1), t.constant(whole+t.bias())
	t.replace(factor, subnormal, t.constant(whole))
	t.replace(zeroExponent, subnormal, t.constant(whole+t.bias()+float64(bits)))

	moved := t.apply(addBits, t.times(x, factor), t.pattern(t.bitsOf(1)-t.bitsOf(math.Sqrt2/2)))
	exponent := t.apply(typed(t, t.VPSRLQ, t.VPSRLD), operand.U8(bits), moved)
	n := t.minus(t.or(exponent, t.constant(whole)), zeroExponent)
	m := t.apply(addBits, t.and(moved, t.pattern(1<<bits-1)), t.constant(math.Sqrt2/2))
	s := t.over(t.minus(m, t.constant(1)), t.plus(m, t.constant(1)))
	var series []float64
	for i := range typed(t, 10, 5) {
		series = append(series, 2/float64(2*i+1))
	}
	y := t.times(s, t.polynomial(t.times(s, s), series))
	t.addTimesLn2(y, n, 1)

	t.replace(y, t.compare(x, equal, t.zero()), t.constant(math.Inf(-1)))
	t.replace(y, t.compare(x, less, t.zero()), t.constant(math.NaN()))
	t.replace(y, t.compare(x, notLess, t.infinity()), x)
	return y
}
