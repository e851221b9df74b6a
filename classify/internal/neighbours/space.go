package neighbours

import (
	"math"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/metric"
	"github.com/quarry/quarry/table"
)

// A Space says how rows are held and measured in a search for neighbours.
// For the cosine, rows get unit length, and their squared distance is then twice the answer.
type Space struct {
	Distance metric.Distance
	Width    int
	// AllSparse is set if the rows have no dense features.
	AllSparse bool
}

// maxDenseWidth is the most columns for which sparse rows are filled in with their zeros.
var maxDenseWidth = threshold.Size{Normal: 1024, Tiny: 8}

func (s Space) sparse() bool { return s.AllSparse && s.Width > maxDenseWidth.Get() }

// columns returns the width of a point. The cosine has two more columns: a row of zeros gets a 1 in the
// first, and a query of zeros in the second, which puts it at right angles to all that it is compared with.
func (s Space) columns() int {
	if s.Distance == metric.Cosine {
		return s.Width + 2
	}
	return s.Width
}

// toDistance turns what was compared into the distance.
func (s Space) toDistance(compared float64) float64 {
	switch s.Distance {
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
	p.rows = append(p.rows, from.rows[i])
	if len(from.sparse.Ends) > 0 {
		before := len(p.sparse.Values)
		p.sparse.AppendRow(&from.sparse, i)
		return 2 * (len(p.sparse.Values) - before)
	}
	d := len(from.dense) / len(from.rows)
	p.dense = append(p.dense, from.dense[i*d:][:d]...)
	return d
}

type pointScratch struct {
	own    points
	filled []float64
}

// points returns a block's rows, in the scratch space or where they are.
func (s Space) points(b *learn.Rows, areQueries bool, scratch *pointScratch) points {
	own := &scratch.own
	own.rows, own.sparse = own.rows[:0], table.SparseRows{}
	for i := range b.Len {
		own.rows = append(own.rows, b.Row(i))
	}
	p := points{rows: own.rows, sparse: b.Sparse}
	if !s.sparse() {
		p = points{rows: own.rows, dense: b.Dense(&scratch.filled, 0, b.Len, s.Width)}
	}
	if s.Distance != metric.Cosine {
		return p
	}
	zeroColumn := s.Width
	if areQueries {
		zeroColumn++
	}
	if s.sparse() {
		for i := range b.Len {
			own.sparse.AppendRow(&p.sparse, i)
			if _, values := own.sparse.Row(i); kernel.Normalise(values) == 0 {
				own.sparse.Ends = own.sparse.Ends[:i]
				own.sparse.AppendRow(&table.SparseRows{Ends: []uint32{1}, Columns: []uint32{uint32(zeroColumn)}, Values: []float64{1}}, 0)
			}
		}
		return points{rows: own.rows, sparse: own.sparse}
	}
	clear(kernel.Resize(&own.dense, b.Len*s.columns()))
	for i := range b.Len {
		row := own.dense[i*s.columns():][:s.columns()]
		copy(row, p.dense[i*s.Width:][:s.Width])
		if kernel.Normalise(row) == 0 {
			row[zeroColumn] = 1
		}
	}
	return points{rows: own.rows, dense: own.dense}
}

type searchScratch struct {
	pointScratch
	filter    *kernel.RadiusFilter
	tiles     kernel.Points
	radius    []float64
	distances []float64
}

// compare calls found for the pairs of a query and a row that are within that query's radius.
// Found returns the query's new radius. Euclidean distances are squared.
func (s Space) compare(queries, rows points, scratch *searchScratch, found func(query, row int, distance float64) float64) {
	d, sparse := s.columns(), s.sparse()
	if s.Distance != metric.Manhattan && !sparse {
		if scratch.filter == nil {
			scratch.filter = kernel.NewRadiusFilter(queries.dense, d)
		}
		scratch.filter.Scan(rows.dense, found)
		return
	}
	for len(scratch.radius) < len(queries.rows) {
		scratch.radius = append(scratch.radius, math.Inf(1))
	}
	if !sparse {
		scratch.tiles.Set(rows.dense, d)
	}
	const queriesPerTile = 16
	for first := 0; first < len(queries.rows); first += queriesPerTile {
		count := min(queriesPerTile, len(queries.rows)-first)
		var distances kernel.Matrix[float64]
		if sparse {
			distances = kernel.Dense(kernel.Resize(&scratch.distances, count*len(rows.rows)), count, len(rows.rows))
			for i := range distances.Data {
				distances.Data[i] = s.sparseDistance(&queries.sparse, first+i/len(rows.rows), &rows.sparse, i%len(rows.rows))
			}
		} else {
			distances = scratch.tiles.ManhattanDistances(&scratch.distances, queries.dense[first*d:][:count*d])
		}
		for i := range count {
			for row, distance := range distances.Row(i) {
				if distance <= scratch.radius[first+i] {
					scratch.radius[first+i] = found(first+i, row, distance)
				}
			}
		}
	}
}

func (s Space) sparseDistance(a *table.SparseRows, i int, b *table.SparseRows, j int) (sum float64) {
	aColumns, aValues := a.Row(i)
	bColumns, bValues := b.Row(j)
	for x, y := 0, 0; x < len(aColumns) || y < len(bColumns); {
		inA := y == len(bColumns) || x < len(aColumns) && aColumns[x] <= bColumns[y]
		inB := x == len(aColumns) || y < len(bColumns) && bColumns[y] <= aColumns[x]
		var gap float64
		if inA {
			gap = aValues[x]
			x++
		}
		if inB {
			gap -= bValues[y]
			y++
		}
		if s.Distance == metric.Manhattan {
			sum += math.Abs(gap)
		} else {
			sum += gap * gap
		}
	}
	return sum
}
