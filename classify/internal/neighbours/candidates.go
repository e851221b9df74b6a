package neighbours

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/radix"
)

// candidates are the rows that may be among a query's k nearest, in no order.
// Trimming them back to k now and then costs far less than a heap.
type candidates struct {
	rows []Neighbour
	// radius is the distance beyond which no row need be offered.
	radius float64
}

// maxCandidates is the length at which a list is trimmed.
func maxCandidates(k int) int { return k + max(k/2, 2) }

func (c *candidates) offer(row Neighbour, k int) {
	if row.Distance > c.radius {
		return
	}
	c.rows = append(c.rows, row)
	if len(c.rows) >= maxCandidates(k) {
		c.trim(k)
	}
}

// trim keeps the k nearest rows, if there are so many.
func (c *candidates) trim(k int) {
	if len(c.rows) >= k {
		quickselect(c.rows, k-1)
		c.rows, c.radius = c.rows[:k], c.rows[k-1].Distance
	}
}

// merge takes in a later list. Sorting the rows costs little more than trimming them, so more are kept.
func (c *candidates) merge(later candidates, k int) {
	c.rows = append(c.rows, later.rows...)
	if len(c.rows) > 2*maxCandidates(k) {
		c.trim(k)
	}
}

// nearest returns a copy of the k nearest rows, in order. The buffer is for sorting.
func (c *candidates) nearest(k int, buffer *[]radix.Item[int]) []Neighbour {
	n := len(c.rows)
	items := kernel.Resize(buffer, 2*n)[:n]
	for i, row := range c.rows {
		items[i] = radix.Item[int]{Key: math.Float64bits(row.Distance), Value: i}
	}
	radix.Sort(items, (*buffer)[n:])
	for tie := range radix.Ties(items) {
		slices.SortFunc(tie, func(a, b radix.Item[int]) int { return cmp.Compare(c.rows[a.Value].Row, c.rows[b.Value].Row) })
	}
	rows := make([]Neighbour, min(k, n))
	for i := range rows {
		rows[i] = c.rows[items[i].Value]
	}
	return rows
}

// quickselect puts in its sorted place the row that belongs at a position, with the nearer ones before it.
func quickselect(rows []Neighbour, at int) {
	for len(rows) > 1 {
		switch pivot := partition(rows); {
		case at < pivot:
			rows = rows[:pivot]
		case at > pivot:
			rows, at = rows[pivot+1:], at-pivot-1
		default:
			return
		}
	}
}

// partition moves the rows that are before a pivot to its left, and returns its place. It does not branch on them.
func partition(rows []Neighbour) (before int) {
	last := len(rows) - 1
	chosen := hashing.Bucket(hashing.Mix(uint64(rows[0].Row)+uint64(last)), len(rows))
	pivot := rows[chosen]
	rows[chosen] = rows[last]
	for i, row := range rows[:last] {
		// Distances are not negative, so their bits are in their order. The earlier row wins a tie.
		_, less := bits.Sub64(uint64(row.Row), uint64(pivot.Row), 0)
		_, less = bits.Sub64(math.Float64bits(row.Distance), math.Float64bits(pivot.Distance), less)
		rows[i], rows[before] = rows[before], row
		before += int(less)
	}
	rows[last], rows[before] = rows[before], pivot
	return before
}
