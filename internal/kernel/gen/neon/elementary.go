package main

import (
	"math"
	"slices"
)

func elementaryKernels(f *file) { f.generic("exp", "(dst, src []T)", exp) }

// exp takes 2ⁿ⁻¹ · 2eʳ, where x = n·ln 2 + r, as ../elementary.go explains. Every constant stays in a register.
func exp(t *function) {
	mantissaBits, bias := typed(t, 52, 23), typed(t, 1023.0, 127.0)
	lowest, highest := t.constant((1-bias)*math.Ln2), t.constant((bias+1.25)*math.Ln2)
	shift, log2E := t.constant(math.Ldexp(1.5, mantissaBits)+bias-1), t.constant(math.Log2E)
	minusLn2 := []vector{
		t.constant(typed(t, -0x1.62e42feep-1, -0x1.62ep-1)),
		t.constant(typed(t, 0x1.62e42feep-1-math.Ln2, 0x1.62ep-1-math.Ln2)),
	}
	var series []vector
	for i, term := 1, 2.0; i <= typed(t, 14, 8); i, term = i+1, term/float64(i) {
		series = append(series, t.constant(term))
	}
	dst, src := t.base("dst"), t.base("src")
	t.strips(t.inBytes(t.length("src")), t.anyLength(vectorBytes), []register{dst, src}, func(width int) {
		r := t.load(src, width)[0]
		t.do(minimum, r, t.do(maximum, r, r, lowest), highest)
		power := t.do(addProduct, t.clone(shift), r, log2E)
		n := t.do(minus, t.vector(), power, shift)
		for _, part := range minusLn2 {
			t.do(addProduct, r, n, part)
		}
		t.emit("VSHL $%d, %s, %[2]s", mantissaBits, t.lanes(power))
		t.store(dst, width, t.do(times, power, power, t.polynomial(r, series)))
	})
}

// polynomial follows Horner's rule in two vectors by turns, since a product is added in place.
func (t *function) polynomial(x vector, coefficients []vector) vector {
	last, turns := len(coefficients)-1, t.strip(2*vectorBytes)
	value := coefficients[last]
	for i, coefficient := range slices.Backward(coefficients[:last]) {
		value = t.do(addProduct, t.set(turns[i%2], coefficient), value, x)
	}
	return value
}
