package kernel

import "gonum.org/v1/gonum/floats"

// Centres finds the nearest of some points to each of many rows. Goroutines may share it.
type Centres struct {
	values []float64
	k, d   int
	screen *screen // nil where it would not pay
}

// NewCentres prepares rows of d values, which it keeps.
func NewCentres(values []float64, d int) *Centres {
	require(d > 0 && len(values) > 0 && len(values)%d == 0)
	return &Centres{values, len(values) / d, d, newScreen(values, d)}
}

// A Search is the room that one goroutine needs to use [Centres]. The zero value is ready.
type Search struct {
	labels    []int32
	distances []float64
	tile      Points
	screenRoom
}

// Nearest returns, in the search's room, the first of the nearest centres to each row,
// by float64 Euclidean distance.
func (c *Centres) Nearest(rows []float64, s *Search) []int32 {
	n := wholeRows(rows, c.values[:c.d])
	labels := Resize(&s.labels, roundUp(n, screenPoints))
	if c.screen == nil {
		c.measureAll(labels, rows, s)
	} else {
		c.screen.label(labels, rows, &s.screenRoom)
	}
	return labels[:n]
}

func (c *Centres) measureAll(labels []int32, rows []float64, s *Search) {
	// Long rows fill vectors by themselves, so a tile would not repay its transposing.
	const longRow = 128
	if c.d >= longRow && level >= AVX2 {
		for i := range len(rows) / c.d {
			rowDistances.get()(Resize(&s.distances, c.k), c.values, rows[i*c.d:][:c.d])
			labels[i] = int32(floats.MinIdx(s.distances))
		}
		return
	}
	width := tileWidth(c.d)
	for i := 0; i*c.d < len(rows); i += width {
		s.tile.Set(rows[i*c.d:min(len(rows), (i+width)*c.d)], c.d)
		count := roundUp(s.tile.n, tileLanes)
		ahead := rows[min((i+width)*c.d, len(rows)-1):]
		nearest.get()(labels[i:i+count], s.tile.tiles, c.values, ahead, count, c.k, c.d, width)
	}
}

// Distances is [Centres.Nearest] that also returns, in the buffer, each row's squared distance to its centre.
func (c *Centres) Distances(buffer *[]float64, rows []float64, s *Search) ([]int32, []float64) {
	labels := c.Nearest(rows, s)
	ownDistances.get()(Resize(buffer, len(labels)), rows, c.values, labels, c.d)
	return labels, *buffer
}

var ownDistances = portable(func(dst, rows, centres []float64, labels []int32, d int) {
	for i, label := range labels {
		sum := 0.0
		for j, c := range centres[int(label)*d:][:d] {
			sum += (rows[i*d+j] - c) * (rows[i*d+j] - c)
		}
		dst[i] = sum
	}
})

// Members holds, for each centre, the sum of its rows' differences from it, and their weight.
type Members struct {
	sums []float64
	d    int
}

// memberRow leaves room for whole vectors, and then for the weight on a cache line of its own.
func memberRow(d int) int { return roundUp(d, tileLanes) + tileLanes }

// Of returns one centre's sum and weight.
func (m Members) Of(centre int) (differences []float64, weight float64) {
	row := m.sums[centre*memberRow(m.d):][:memberRow(m.d)]
	return row[:m.d], row[len(row)-1]
}

// Merge adds the members that other rows gave to the same centres, and uses them up.
func (m *Members) Merge(other Members) {
	if len(m.sums) == 0 {
		*m = other
	} else if len(other.sums) > 0 {
		AddScaled(m.sums, 1, other.sums)
		Recycle(other.sums)
	}
}

var unitWeight = []float64{1}

// AddMembers adds each row to its nearest centre, and returns the weighted sum of their
// squared distances. Without weights, each is 1.
func (c *Centres) AddMembers(m *Members, rows, weights []float64, s *Search) float64 {
	if len(m.sums) == 0 {
		*m = Members{Spare(c.k * memberRow(c.d)), c.d}
	}
	n, total, weightStep := wholeRows(rows, c.values[:c.d]), 0.0, 1
	require(len(m.sums) == c.k*memberRow(c.d) && (len(weights) == 0 || len(weights) == n))
	if len(weights) == 0 {
		weights, weightStep = unitWeight, 0
	}
	add := addMembers.get()
	if c.d <= tileLanes/2 {
		add = addMembers[min(level, AVX2)] // The row fits the narrower vector, whose stores are quicker to read back.
	}
	const together = 1024 // Rows are added while finding their centres has left them in a cache.
	for first := 0; first < n; first += together {
		some := rows[first*c.d : min(n, first+together)*c.d]
		total += add(m.sums, some, c.values, weights[first*weightStep:], c.Nearest(some, s), c.d, memberRow(c.d), weightStep)
	}
	return total
}

var addMembers = portable(func(sums, rows, centres, weights []float64, labels []int32, d, sumRow, weightStep int) (total float64) {
	for i, label := range labels {
		sum, row, weight, squares := sums[int(label)*sumRow:][:sumRow], rows[i*d:][:d], weights[i*weightStep], 0.0
		for j, c := range centres[int(label)*d:][:d] {
			difference := row[j] - c
			sum[j] += weight * difference
			squares += difference * difference
		}
		sum[sumRow-1] += weight
		total += weight * squares
	}
	return total
})
