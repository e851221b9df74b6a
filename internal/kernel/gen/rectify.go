package main

func init() {
	subject("rectify", func(f *file) {
		for _, t := range f.targets() {
			t.function("zeroUnlessPositive", "func(dst, signs []T)")
			dst, signs, zero := t.base("dst"), t.base("signs"), t.zero()
			t.span(t.length("signs")).each(func(offset, mask register) {
				kept := t.zero()
				t.replace(kept, t.compare(zero, less, t.load(indexed(signs, offset), mask)), t.load(indexed(dst, offset), mask))
				t.store(indexed(dst, offset), kept, mask)
			})
			t.finish()
		}
	})
}
