package main

func productKernels(f *file) {
	f.generic("product", "(c, a, b []T, rows, columns, depth, cRow, aRow, aColumn, bRow int, add bool)", product)
	f.generic("rowDots", "(y, a, x []T, aRow int)", rowDots)
	f.generic("transpose", "(dst, src []T, rows, columns, dstRow, srcRow int)", transpose)
}

// product works through c in panels of up to four vectors, and down each panel in tiles of up to 16 vectors.
func product(t *function) {
	cPanel, bPanel, widths := t.base("c"), t.base("b"), typed(t, []int{64, 32, 16, 8}, []int{64, 32, 16, 8, 4})
	cRow, aRow, aColumn, bRow := t.stride("cRow"), t.stride("aRow"), t.stride("aColumn"), t.stride("bRow")
	add := t.result("MOVBU %s", t.parameter("add"))
	t.strips(t.stride("columns"), widths, []register{cPanel, bPanel}, func(width int) {
		c, a, rows := t.copyOf(cPanel), t.base("a"), t.integer("rows")
		for height := min(8, 16*vectorBytes/width); height > 0; height /= 2 {
			t.countDown(rows, height, func() {
				tile, b, factors := t.zeroRows(height, width), t.copyOf(bPanel), t.rows(a, aRow, height)
				t.repeat(t.integer("depth"), func() {
					row := t.load(b, width)
					t.skip(1, bRow, b)
					for i, sums := range tile {
						t.addScaled(sums, t.broadcast(factors[i], aColumn), row)
					}
				})
				t.skip(height, aRow, a)
				t.storeTile(c, cRow, add, width, tile)
			})
		}
	})
}

func (t *function) zeroRows(height, width int) [][]vector {
	tile := make([][]vector, height)
	for i := range tile {
		tile[i] = t.zeros(width)
	}
	return tile
}

// storeTile stores a tile's rows, or adds them to what is there, and moves c past them.
func (t *function) storeTile(c, cRow, add register, width int, tile [][]vector) {
	overwrite, done := t.newLabel("overwrite"), t.newLabel("done")
	eachRow := func(put func(register, int, ...vector)) {
		for _, sums := range tile {
			put(c, width, sums...)
			t.skip(1, cRow, c)
		}
	}
	t.emit("CBZ %s, %s", add, overwrite)
	eachRow(t.addTo)
	t.emit("B %s", done)
	t.place(overwrite)
	eachRow(t.store)
	t.place(done)
}

func rowDots(t *function) {
	const widest = 2 * vectorBytes
	y, a, aRow, rows := t.base("y"), t.base("a"), t.stride("aRow"), t.length("y")
	for _, height := range []int{4, 1} {
		t.countDown(rows, height, func() {
			tile, x, pointers := t.zeroRows(height, widest), t.base("x"), t.rows(a, aRow, height)
			t.strips(t.inBytes(t.length("x")), t.anyLength(widest), append(pointers, x), func(width int) {
				factors := t.load(x, width)
				for i, sums := range tile {
					for j, values := range t.load(pointers[i], width) {
						t.do(addProduct, sums[j], values, factors[j])
					}
				}
			})
			for _, sums := range tile {
				t.store(y, t.size, t.total(sums))
				t.advance(t.size, y)
			}
			t.skip(height, aRow, a)
		})
	}
}

// transpose turns two squares at a time, each a vector wide.
func transpose(t *function) {
	side := vectorBytes / t.size
	dst, src, dstRow, srcRow := t.base("dst"), t.base("src"), t.stride("dstRow"), t.stride("srcRow")
	t.countDown(t.integer("rows"), 2*side, func() {
		from, to := t.rows(src, srcRow, 2*side), t.copyOf(dst)
		t.strips(t.stride("columns"), []int{vectorBytes}, from, func(int) {
			upper, lower := t.columnsOf(from[:side]), t.columnsOf(from[side:])
			for j := range side {
				t.store(to, 2*vectorBytes, upper[j], lower[j])
				t.skip(1, dstRow, to)
			}
		})
		t.advance(2*vectorBytes, dst)
		t.skip(2*side, srcRow, src)
	})
}

// columnsOf loads a square, and transposes it by interleaving its two halves log₂(side) times.
func (t *function) columnsOf(rows []register) (square []vector) {
	for _, row := range rows {
		square = append(square, t.load(row, vectorBytes)...)
	}
	for range log2(len(rows)) {
		upper, lower := square[:len(rows)/2], square[len(rows)/2:]
		square = nil
		for i := range upper {
			square = append(square, t.do(zipLow, t.vector(), upper[i], lower[i]), t.do(zipHigh, t.vector(), upper[i], lower[i]))
		}
	}
	return square
}
