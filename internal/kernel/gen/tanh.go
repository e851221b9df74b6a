package main

func init() {
	subject("tanh", func(f *file) {
		for _, t := range f.widths(8) {
			t.elementwise("tanh", func(x register) register {
				one := t.constant(1)
				return t.minus(one, t.over(t.constant(2), t.plus(t.exp(t.plus(x, x)), one)))
			})
		}
	})
}
