package kernel

import "gonum.org/v1/gonum/floats"

// Centres finds the nearest of some points to each of many rows. Goroutines may share it.
type Centres struct {
	values    []float64
	k, d      int
	prefilter *quantisedPrefilter // nil where it would not save time
}

// NewCentres prepares rows of d values, which it keeps.
func NewCentres(values []float64, d int) *Centres {
	require(d > 0 && len(values) > 0 && len(values)%d == 0)
	return &Centres{values, len(values) / d, d, newQuantisedPrefilter(values, d)}
}

// A SearchScratch holds the buffers that one goroutine needs to use [Centres]. The zero value is ready.
type SearchScratch struct {
	labels    []int32
	distances []float64
	tile      Points
	quantised quantisedScratch
}

// Nearest returns the index of each row's nearest centre by float64 Euclidean distance, and the
// lowest index in a tie. The result is valid until the scratch is used again.
func (c *Centres) Nearest(rows []float64, s *SearchScratch) []int32 {
	n := wholeRows(rows, c.values[:c.d])
	labels := Resize(&s.labels, roundUp(n, quantisedTile))
	if c.prefilter == nil {
		c.measureAll(labels, rows, s)
	} else {
		c.prefilter.nearest(labels, rows, &s.quantised)
	}
	return labels[:n]
}

// measureAll labels rows by measuring the distance to every centre.
func (c *Centres) measureAll(labels []int32, rows []float64, s *SearchScratch) {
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
func (c *Centres) Distances(buffer *[]float64, rows []float64, s *SearchScratch) ([]int32, []float64) {
	labels := c.Nearest(rows, s)
	assignedDistances.get()(Resize(buffer, len(labels)), rows, c.values, labels, c.d)
	return labels, *buffer
}

// assignedDistances sets dst to each row's squared distance from the centre that its label names.
var assignedDistances = portable(func(dst, rows, centres []float64, labels []int32, d int) {
	for i, label := range labels {
		sum := 0.0
		for j, c := range centres[int(label)*d:][:d] {
			sum += (rows[i*d+j] - c) * (rows[i*d+j] - c)
		}
		dst[i] = sum
	}
})
