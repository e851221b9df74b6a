package cluster

import (
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/radix"
)

// A sparseFinder holds centres by column, so that a row costs only the cells that it shares with them.
// Nothing in it grows with the number of columns.
type sparseFinder struct {
	centres points
	squares []exactSum // of each centre's values
	// cells are keyed by column. Those whose column>>shift is i start at directory[i].
	cells     []radix.Item[centreCell]
	directory []uint32
	shift     int
}

type centreCell struct {
	value  float64
	centre int32
}

func newSparseFinder(centres points) *sparseFinder {
	f := &sparseFinder{centres: centres, squares: make([]exactSum, centres.n), cells: make([]radix.Item[centreCell], 0, centres.values())}
	var last uint32
	for c := range centres.n {
		columns, values := centres.sparse.Row(c)
		for j, x := range values {
			f.squares[c].add(float64(x * x))
			f.cells = append(f.cells, radix.Item[centreCell]{Key: uint64(columns[j]), Value: centreCell{x, int32(c)}})
			last = max(last, columns[j])
		}
	}
	radix.Sort(f.cells, make([]radix.Item[centreCell], len(f.cells)))
	f.shift = max(0, bits.Len32(last)-bits.Len(uint(len(f.cells)))-2)
	f.directory = make([]uint32, last>>f.shift+2)
	for _, cell := range f.cells {
		f.directory[cell.Key>>f.shift+1]++
	}
	for i := range f.directory[1:] {
		f.directory[i+1] += f.directory[i]
	}
	return f
}

// column returns cells that start with all those of a column.
func (f *sparseFinder) column(column uint32) []radix.Item[centreCell] {
	i := int(column >> f.shift)
	if i+1 >= len(f.directory) {
		return nil
	}
	cells := f.cells[f.directory[i]:f.directory[i+1]]
	if f.shift > 0 {
		start, _ := slices.BinarySearchFunc(cells, int64(column), func(cell radix.Item[centreCell], column int64) int {
			return int(int64(cell.Key) - column)
		})
		cells = cells[start:]
	}
	return cells
}

// measure sets the squared distance from p's point i to each centre.
func (f *sparseFinder) measure(distances []float64, p *points, i int) {
	clear(distances)
	columns, values := p.sparse.Row(i)
	squares := 0.0
	for j, x := range values {
		squares += x * x
		for _, cell := range f.column(columns[j]) {
			if cell.Key != uint64(columns[j]) {
				break
			}
			distances[cell.Value.centre] += x * cell.Value.value
		}
	}
	for c, dot := range distances {
		both := squares + f.squares[c].high
		// |x|² + |c|² − 2x·c loses its digits when x is near c, as under a large offset.
		if distances[c] = both - 2*dot; distances[c] < both/(1<<12) {
			distances[c] = f.byDifferences(columns, values, c)
		}
	}
}

func (f *sparseFinder) byDifferences(columns []uint32, values []float64, centre int) (distance float64) {
	ownColumns, own := f.centres.sparse.Row(centre)
	var shared exactSum
	for j, x := range values {
		if at, found := slices.BinarySearch(ownColumns, columns[j]); found {
			shared.add(float64(own[at] * own[at]))
			x -= own[at]
		}
		distance += x * x
	}
	return distance + max(0, (f.squares[centre].high-shared.high)+(f.squares[centre].low-shared.low))
}

// An exactSum keeps what rounding takes from a sum, by Knuth's two-sum.
type exactSum struct{ high, low float64 }

func (s *exactSum) add(x float64) {
	sum := s.high + x
	taken := sum - s.high
	s.low += (s.high - (sum - taken)) + (x - taken)
	s.high = sum
}

func (f *sparseFinder) nearest(p *points, r *room) ([]int32, []float64) {
	labels, distances, all := kernel.Resize(&r.labels, p.n), kernel.Resize(&r.distances, p.n), kernel.Resize(&r.all, f.centres.n)
	for i := range p.n {
		f.measure(all, p, i)
		distances[i] = slices.Min(all)
		labels[i] = int32(max(0, slices.Index(all, distances[i])))
	}
	return labels, distances
}

func (f *sparseFinder) add(sums *tally, p *points, weights []float64, r *room) {
	members := &sums.sparse
	if len(members.weights) == 0 {
		members.weights = make([]float64, f.centres.n)
	}
	labels, distances := f.nearest(p, r)
	for i, label := range labels {
		weight := 1.0
		if len(weights) > 0 {
			weight = weights[i]
		}
		sums.sse += weight * distances[i]
		members.add(p, i, label, weight)
	}
}
