package main

func gatherKernels(f *file) {
	const signature = "(v, table []float64, stride int, rows []uint32, values []float64)"
	f.float64Only("addGatheredDots", signature, addGatheredDots)
	f.float64Only("addGathered", signature, addGathered)
	f.float64Only("scatter", signature, scatter)
}

// eachStrip holds up to eight vectors of v in registers while body runs for the same columns of
// each chosen row, and then stores them if they have changed. The body moves on to the next value.
func (t *function) eachStrip(changes bool, body func(width int, strip []vector, row, value register)) {
	v, table, stride := t.base("v"), t.base("table"), t.stride("stride")
	t.strips(t.inBytes(t.length("v")), []int{8 * vectorBytes, 4 * vectorBytes}, []register{v, table}, func(width int) {
		strip, rows, values := t.load(v, width), t.base("rows"), t.base("values")
		t.repeat(t.length("rows"), func() {
			body(width, strip, t.row(table, stride, t.result("MOVWU.P 4(%s)", rows)), values)
		})
		if changes {
			t.store(v, width, strip...)
		}
	})
}

func addGatheredDots(t *function) {
	t.eachStrip(false, func(width int, strip []vector, row, value register) {
		sums := t.zeros(2 * vectorBytes)
		for j, x := range t.load(row, width) {
			t.do(addProduct, sums[j%len(sums)], x, strip[j])
		}
		t.addTo(value, t.size, t.total(sums))
		t.advance(t.size, value)
	})
}

func addGathered(t *function) {
	t.eachStrip(true, func(width int, strip []vector, row, value register) {
		t.addScaled(strip, t.broadcast(value), t.load(row, width))
	})
}

func scatter(t *function) {
	t.eachStrip(false, func(width int, strip []vector, row, value register) {
		t.addScaledTo(row, width, t.broadcast(value), strip)
	})
}
