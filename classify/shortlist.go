package classify

import (
	"math"
	"math/bits"

	"github.com/quarry/quarry/mr"
)

// A shortlist holds, in no order, the rows that may be among a query's k nearest.
// Cutting it back to k now and then costs far less than a heap.
type shortlist struct {
	rows []Neighbour
	// reach is the distance beyond which no row need be offered.
	reach float64
}

func longest(k int) int { return k + max(k/2, 2) }

func (s *shortlist) offer(row Neighbour, k int) {
	if row.Distance > s.reach {
		return
	}
	if s.rows = append(s.rows, row); len(s.rows) >= longest(k) {
		s.cut(k)
	}
}

// cut keeps the k nearest rows, if there are so many.
func (s *shortlist) cut(k int) {
	if len(s.rows) >= k {
		order(s.rows, k-1, k)
		s.rows, s.reach = s.rows[:k], s.rows[k-1].Distance
	}
}

// order puts in their sorted places the rows that belong from first up to end, with the nearer ones before them.
func order(rows []Neighbour, first, end int) {
	for len(rows) > 1 && first < len(rows) && end > 0 {
		pivot := partition(rows)
		order(rows[:pivot], first, end)
		rows, first, end = rows[pivot+1:], first-pivot-1, end-pivot-1
	}
}

// partition moves the rows that are before a pivot to its left, and returns its place. It does not branch on them.
func partition(rows []Neighbour) (before int) {
	last := len(rows) - 1
	chosen := mr.Bucket(mr.Mix(uint64(rows[0].Row)+uint64(last)), len(rows))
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
