package main

func clusterSumKernels(f *file) {
	f.float64Only("addToClusters", "(sums, rows, centres, weights []float64, labels []int32, d, sumRow, weightStep int) float64", addToClusters)
	f.float64Only("assignedDistances", "(dst, rows, centres []float64, labels []int32, d int)", assignedDistances)
}

// A member is a row, and the centre that it belongs to.
type member struct{ label, row, centre, bytes register }

// eachMember runs body for each row, which body must pass to [function.measure].
func (t *function) eachMember(body func(member)) {
	rows, labels, centres, stride := t.base("rows"), t.base("labels"), t.base("centres"), t.stride("d")
	t.repeat(t.length("labels"), func() {
		label := t.result("MOVW.P 4(%s)", labels)
		body(member{label, rows, t.row(centres, stride, label), t.copyOf(stride)})
	})
}

// row returns a new pointer to row i.
func (t *function) row(first, stride, i register) register {
	return t.result("MADD %s, %s, %s", stride, first, i)
}

// measure returns a member's squared distance to its centre, shows each strip of the
// difference to visit, and moves on to the next row.
func (t *function) measure(m member, visit func(width int, difference []vector)) vector {
	const widest = 4 * vectorBytes
	squares := t.zeros(widest)
	t.strips(m.bytes, t.anyLength(widest), []register{m.row, m.centre}, func(width int) {
		difference, centre := t.load(m.row, width), t.load(m.centre, width)
		for j, v := range difference {
			t.do(minus, v, v, centre[j])
			t.do(addProduct, squares[j], v, v)
		}
		visit(width, difference)
	})
	return t.total(squares)
}

func addToClusters(t *function) {
	allSums, sumRow, weights, weightStep, total := t.base("sums"), t.stride("sumRow"), t.base("weights"), t.stride("weightStep"), t.zero()
	t.eachMember(func(m member) {
		sums, weight := t.row(allSums, sumRow, m.label), t.broadcast(weights, weightStep)
		last := t.result("ADD %s, %s", sumRow, sums)
		t.emit("SUB $%d, %s", t.size, last)
		t.addTo(last, t.size, weight)
		t.do(addProduct, total, weight, t.measure(m, func(width int, difference []vector) {
			t.addScaledTo(sums, width, weight, difference)
			t.advance(width, sums)
		}))
	})
	t.emit("FMOVD F%d, %s", total, t.parameter("ret"))
}

func assignedDistances(t *function) {
	dst := t.base("dst")
	t.eachMember(func(m member) {
		t.store(dst, t.size, t.measure(m, func(int, []vector) {}))
		t.advance(t.size, dst)
	})
}
