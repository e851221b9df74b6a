package main

func init() {
	subject("adam", func(f *file) {
		for _, t := range f.widths(4) {
			t.adam()
		}
	})
}

func (t target) adam() {
	t.untypedFunction("adam", "func(weights, means, squares, gradient []float32, gradientScale, gradientOffset, beta1, beta2, weightFactor, learningRate, epsilon float32)")
	weights, means, squares, gradient := t.base("weights"), t.base("means"), t.base("squares"), t.base("gradient")
	t.span(t.length("gradient")).each(func(offset, mask register) {
		blend := func(running, latest register, beta string) register {
			mean := t.minus(t.load(indexed(running, offset), mask), latest)
			t.VFMADD213PS(latest, t.scalar(beta), mean)
			t.store(indexed(running, offset), mean, mask)
			return mean
		}
		g := t.scalar("gradientOffset")
		t.addProduct(g, t.load(indexed(gradient, offset), mask), t.scalar("gradientScale"))
		mean, square := blend(means, g, "beta1"), blend(squares, t.times(g, g), "beta2")
		step := t.over(t.times(mean, t.scalar("learningRate")), t.plus(t.apply(t.VSQRTPS, square), t.scalar("epsilon")))
		t.store(indexed(weights, offset), t.minus(t.times(t.load(indexed(weights, offset), mask), t.scalar("weightFactor")), step), mask)
	})
	t.finish()
}
