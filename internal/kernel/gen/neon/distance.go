package main

import "math"

// A tile's points come in groups of eight.
const (
	groupPoints = 8
	groupBytes  = 8 * groupPoints
)

func distanceKernels(f *file) {
	const signature = "(dst, tile, centres []float64, count, k, d, width, dstRow int)"
	f.float64Only("squaredDistances", signature, func(t *function) { distances(t, t.addSquare) })
	f.float64Only("manhattanDistances", signature, func(t *function) { distances(t, t.addAbsoluteDifference) })
	f.float64Only("nearest", "(labels []int32, tile, centres, ahead []float64, count, k, d, width int)", nearest)
}

// addSquare is sum += (a − b)², and addAbsoluteDifference is sum += |a − b|.
func (t *function) addSquare(sum, a, b vector) {
	difference := t.do(minus, t.vector(), a, b)
	t.do(addProduct, sum, difference, difference)
}

func (t *function) addAbsoluteDifference(sum, a, b vector) {
	t.do(plus, sum, sum, t.do(absoluteDifference, t.vector(), a, b))
}

// eachDistance measures from a group of a tile's points to each centre in turn, two at a time.
func (t *function) eachDistance(points register, term func(sum, a, b vector), use func(distances []vector)) {
	centres, k, centreRow, tileRow := t.base("centres"), t.integer("k"), t.stride("d"), t.stride("width")
	for _, height := range []int{2, 1} {
		t.countDown(k, height, func() {
			tile, column, pointers := t.zeroRows(height, groupBytes), t.copyOf(points), t.rows(centres, centreRow, height)
			t.repeat(t.integer("d"), func() {
				x := t.load(column, groupBytes)
				t.skip(1, tileRow, column)
				for i, sums := range tile {
					coordinate := t.broadcast(pointers[i])
					for j, sum := range sums {
						term(sum, x[j], coordinate)
					}
				}
			})
			for _, sums := range tile {
				use(sums)
			}
			t.skip(height, centreRow, centres)
		})
	}
}

func distances(t *function, term func(sum, a, b vector)) {
	points, first, dstRow := t.base("tile"), t.base("dst"), t.stride("dstRow")
	t.countDown(t.integer("count"), groupPoints, func() {
		dst := t.copyOf(first)
		t.eachDistance(points, term, func(distances []vector) {
			t.store(dst, groupBytes, distances...)
			t.skip(1, dstRow, dst)
		})
		t.advance(groupBytes, points, first)
	})
}

// nearest leaves the rows ahead to the processor's own prefetcher.
func nearest(t *function) {
	points, dst, infinity := t.base("tile"), t.base("labels"), t.constant(math.Inf(1))
	t.countDown(t.integer("count"), groupPoints, func() {
		labels, centre := t.zeros(groupBytes), t.result("MOVD ZR")
		var least []vector
		for range labels {
			least = append(least, t.clone(infinity))
		}
		t.eachDistance(points, t.addSquare, func(distances []vector) {
			label := t.spread(centre)
			for j, distance := range distances {
				nearer := t.do(greater, t.vector(), least[j], distance)
				t.replace(least[j], nearer, distance)
				t.replace(labels[j], nearer, label)
			}
			t.advance(1, centre)
		})
		narrowed := t.strip(groupBytes / 2)
		for j, v := range narrowed {
			t.emit("VUZP1 V%d.S4, V%d.S4, V%d.S4", labels[2*j+1], labels[2*j], v)
		}
		t.store(dst, groupBytes/2, narrowed...)
		t.advance(groupBytes, points)
		t.advance(groupBytes/2, dst)
	})
}
