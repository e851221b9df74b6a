package classify

import (
	"math"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/metric"
	"github.com/quarry/quarry/table"
)

// A space says how rows are held and measured in a search for neighbours.
// For the cosine, rows get unit length, and their squared distance is then twice the answer.
type space struct {
	distance  metric.Distance
	width     int
	allSparse bool
}

// widestFilled is the most columns for which sparse rows are filled in with their zeros.
const widestFilled = 1024

func (s space) sparse() bool { return s.allSparse && s.width > widestFilled }

// columns leaves the cosine two more, which put a query or a row of zeros at right angles to all others.
func (s space) columns() int {
	if s.distance == metric.Cosine {
		return s.width + 2
	}
	return s.width
}

// finish turns what was compared into the distance.
func (s space) finish(compared float64) float64 {
	switch s.distance {
	case metric.Euclidean:
		return math.Sqrt(compared)
	case metric.Cosine:
		return compared / 2
	}
	return compared
}

// points are rows in a space, dense or sparse, with their numbers.
type points struct {
	rows   []int64
	dense  []float64
	sparse table.SparseRows
}

// add appends a copy of a point, and returns about how many numbers it takes.
func (p *points) add(from *points, i int) int {
	if p.rows = append(p.rows, from.rows[i]); len(from.sparse.Ends) > 0 {
		before := len(p.sparse.Values)
		p.sparse.AppendRow(&from.sparse, i)
		return 2 * (len(p.sparse.Values) - before)
	}
	d := len(from.dense) / len(from.rows)
	p.dense = append(p.dense, from.dense[i*d:][:d]...)
	return d
}

type pointRoom struct {
	made   points
	filled []float64
}

// points returns a block's rows, in the room or where they are.
func (s space) points(b *learn.Rows, areQueries bool, room *pointRoom) points {
	made := &room.made
	made.rows, made.sparse = made.rows[:0], table.SparseRows{}
	for i := range b.Len {
		made.rows = append(made.rows, b.Row(i))
	}
	p := points{rows: made.rows, sparse: b.Sparse}
	if !s.sparse() {
		p = points{rows: made.rows, dense: b.Dense(&room.filled, 0, b.Len, s.width)}
	}
	if s.distance != metric.Cosine {
		return p
	}
	spare := s.width
	if areQueries {
		spare++
	}
	if s.sparse() {
		for i := range b.Len {
			made.sparse.AppendRow(&p.sparse, i)
			if _, values := made.sparse.Row(i); kernel.Normalise(values) == 0 {
				made.sparse.Ends = made.sparse.Ends[:i]
				made.sparse.AppendRow(&table.SparseRows{Ends: []uint32{1}, Columns: []uint32{uint32(spare)}, Values: []float64{1}}, 0)
			}
		}
		return points{rows: made.rows, sparse: made.sparse}
	}
	clear(kernel.Resize(&made.dense, b.Len*s.columns()))
	for i := range b.Len {
		row := made.dense[i*s.columns():][:s.columns()]
		if copy(row, p.dense[i*s.width:][:s.width]); kernel.Normalise(row) == 0 {
			row[spare] = 1
		}
	}
	return points{rows: made.rows, dense: made.dense}
}

type searchRoom struct {
	pointRoom
	sieve     *kernel.RadiusFilter
	tiles     kernel.Points
	reach     []float64
	distances []float64
}

// compare calls found for the pairs of a query and a row that are within the reach which found last gave that query.
func (s space) compare(queries, rows points, room *searchRoom, found func(query, row int, distance float64) float64) {
	d := s.columns()
	if s.distance != metric.Manhattan && !s.sparse() {
		if room.sieve == nil {
			room.sieve = kernel.NewRadiusFilter(queries.dense, d)
		}
		room.sieve.Scan(rows.dense, found)
		return
	}
	for len(room.reach) < len(queries.rows) {
		room.reach = append(room.reach, math.Inf(1))
	}
	if !s.sparse() {
		room.tiles.Set(rows.dense, d)
	}
	const together = 16
	for first := 0; first < len(queries.rows); first += together {
		count := min(together, len(queries.rows)-first)
		var distances kernel.Matrix[float64]
		if s.sparse() {
			distances = kernel.Dense(kernel.Resize(&room.distances, count*len(rows.rows)), count, len(rows.rows))
			for i := range distances.Data {
				distances.Data[i] = s.sparseDistance(&queries.sparse, first+i/len(rows.rows), &rows.sparse, i%len(rows.rows))
			}
		} else {
			distances = room.tiles.ManhattanDistances(&room.distances, queries.dense[first*d:][:count*d])
		}
		for i := range count {
			for row, distance := range distances.Row(i) {
				if distance <= room.reach[first+i] {
					room.reach[first+i] = found(first+i, row, distance)
				}
			}
		}
	}
}

func (s space) sparseDistance(a *table.SparseRows, i int, b *table.SparseRows, j int) (sum float64) {
	aColumns, aValues := a.Row(i)
	bColumns, bValues := b.Row(j)
	for x, y := 0, 0; x < len(aColumns) || y < len(bColumns); {
		inA := y == len(bColumns) || x < len(aColumns) && aColumns[x] <= bColumns[y]
		inB := x == len(aColumns) || y < len(bColumns) && bColumns[y] <= aColumns[x]
		var gap float64
		if inA {
			gap, x = aValues[x], x+1
		}
		if inB {
			gap, y = gap-bValues[y], y+1
		}
		if s.distance == metric.Manhattan {
			sum += math.Abs(gap)
		} else {
			sum += gap * gap
		}
	}
	return sum
}
