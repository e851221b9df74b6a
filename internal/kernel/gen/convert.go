package main

func init() {
	subject("convert", func(f *file) {
		for _, t := range f.widths(8) {
			t.convert("widen", "func(dst []float64, src []float32)", 8, 4, t.VCVTSS2SD, func(to, from mem) {
				t.store(to, t.apply(t.VCVTPS2PD, from), nil)
			})
			t.convert("narrow", "func(dst []float32, src []float64)", 4, 8, t.VCVTSD2SS, func(to, from mem) {
				t.VMOVUPS(t.halve(t.load(from, nil), t.VCVTPD2PS, t.VCVTPD2PSY), to)
			})
		}
	})
}

// convert goes a vector of float64 at a time, and then one value at a time. The sizes are those of the elements.
func (t target) convert(name, signature string, dstSize, srcSize int, one func(...op), vector func(to, from mem)) {
	t.untypedFunction(name, signature)
	dst, src, left := t.base("dst"), t.base("src"), t.length("src")
	for _, n := range []int{t.lanes(), 1} {
		t.countDown(left, n, func() {
			if n > 1 {
				vector(at(dst), at(src))
			} else {
				x := t.zero().AsX()
				one(at(src), x, x)
				target{file: t.file, size: dstSize}.storeScalar(at(dst), x)
			}
			t.ADDQ(immediate(n*dstSize), dst)
			t.ADDQ(immediate(n*srcSize), src)
		})
	}
	t.finish()
}
