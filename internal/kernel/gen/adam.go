package main

func init() {
	subject("adam", func(f *file) {
		for _, t := range f.widths(4) {
			t.adam()
		}
	})
}

func (t target) adam() {
	t.untypedFunction("adam", "func(weights, means, squares, gradient []float32, factor, floor, memory, squareMemory, kept, size, epsilon float32)")
	weights, means, squares, gradient := t.base("weights"), t.base("means"), t.base("squares"), t.base("gradient")
	t.span(t.length("gradient")).each(func(offset, mask register) {
		blend := func(running, latest register, memory string) register {
			mean := t.minus(t.load(indexed(running, offset), mask), latest)
			t.VFMADD213PS(latest, t.scalar(memory), mean)
			t.store(indexed(running, offset), mean, mask)
			return mean
		}
		g := t.scalar("floor")
		t.addProduct(g, t.load(indexed(gradient, offset), mask), t.scalar("factor"))
		mean, square := blend(means, g, "memory"), blend(squares, t.times(g, g), "squareMemory")
		step := t.over(t.times(mean, t.scalar("size")), t.plus(t.apply(t.VSQRTPS, square), t.scalar("epsilon")))
		t.store(indexed(weights, offset), t.minus(t.times(t.load(indexed(weights, offset), mask), t.scalar("kept")), step), mask)
	})
	t.finish()
}
