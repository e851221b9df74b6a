package classify

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/radix"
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
		settle(s.rows, k-1)
		s.rows, s.reach = s.rows[:k], s.rows[k-1].Distance
	}
}

// merge takes in a later list. Sorting the rows costs little more than cutting them, so more are left.
func (s *shortlist) merge(later shortlist, k int) {
	if s.rows = append(s.rows, later.rows...); len(s.rows) > 2*longest(k) {
		s.cut(k)
	}
}

// nearest returns a copy of the k nearest rows, in order. The room is for sorting.
func (s *shortlist) nearest(k int, room *[]radix.Item[int]) []Neighbour {
	n := len(s.rows)
	items := kernel.Resize(room, 2*n)[:n]
	for i, row := range s.rows {
		items[i] = radix.Item[int]{Key: math.Float64bits(row.Distance), Value: i}
	}
	radix.Sort(items, (*room)[n:])
	for tie := range radix.Ties(items) {
		slices.SortFunc(tie, func(a, b radix.Item[int]) int { return cmp.Compare(s.rows[a.Value].Row, s.rows[b.Value].Row) })
	}
	rows := make([]Neighbour, min(k, n))
	for i := range rows {
		rows[i] = s.rows[items[i].Value]
	}
	return rows
}

// settle puts in its sorted place the row that belongs at a position, with the nearer ones before it.
func settle(rows []Neighbour, at int) {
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
