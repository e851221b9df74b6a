package main

func rowKernels(f *file) {
	f.generic("addScaled", "(y []T, factor T, x []T)", addScaled)
	f.generic("scaleRows", "(dst, src, factors []T, columns, dstRow, srcRow int)", scaleRows)
}

func addScaled(t *function) {
	y, x, factor := t.base("y"), t.base("x"), t.scalar("factor")
	t.strips(t.inBytes(t.length("y")), t.anyLength(4*vectorBytes), []register{y, x}, func(width int) {
		t.addScaledTo(y, width, factor, t.load(x, width))
	})
}

// addScaledTo adds factor·x to a strip in memory.
func (t *function) addScaledTo(y register, width int, factor vector, x []vector) {
	sums := t.load(y, width)
	t.addScaled(sums, factor, x)
	t.store(y, width, sums...)
}

func scaleRows(t *function) {
	dst, src, factors, dstRow, srcRow := t.base("dst"), t.base("src"), t.base("factors"), t.stride("dstRow"), t.stride("srcRow")
	t.repeat(t.length("factors"), func() {
		factor, to, from := t.broadcast(factors), t.copyOf(dst), t.copyOf(src)
		t.strips(t.stride("columns"), t.anyLength(4*vectorBytes), []register{to, from}, func(width int) {
			values := t.load(from, width)
			for _, v := range values {
				t.do(times, v, v, factor)
			}
			t.store(to, width, values...)
		})
		t.skip(1, dstRow, dst)
		t.skip(1, srcRow, src)
	})
}
