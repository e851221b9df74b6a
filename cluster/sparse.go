package cluster

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/kernel"
)

// A sparseFinder holds centres by column, so that a row costs only the cells that it shares with them.
// Nothing in it grows with the number of columns.
type sparseFinder struct {
	centres points
	// manhattan makes a distance the sum of magnitudes, not of squares.
	manhattan bool
	lengths   []exactSum // each centre's distance from zero
	// cells are in order of column. Those whose column>>shift is i start at directory[i].
	cells     []centreCell
	directory []uint32
	shift     int
}

type centreCell struct {
	value  float64
	centre int32
	column uint32
}

func newSparseFinder(centres points, manhattan bool) *sparseFinder {
	f := &sparseFinder{centres: centres, manhattan: manhattan, lengths: make([]exactSum, centres.n), cells: make([]centreCell, centres.values())}
	var last uint32
	for _, column := range centres.sparse.Columns {
		last = max(last, column)
	}
	f.shift = max(0, bits.Len32(last)-bits.Len(uint(len(f.cells)))-2)
	// Each entry moves from the start of the next one's cells to their end, as they are placed.
	f.directory = make([]uint32, last>>f.shift+3)
	for _, column := range centres.sparse.Columns {
		f.directory[column>>f.shift+2]++
	}
	for i := range f.directory[1:] {
		f.directory[i+1] += f.directory[i]
	}
	for c := range centres.n {
		columns, values := centres.sparse.Row(c)
		for j, x := range values {
			f.lengths[c].add(f.size(x))
			next := &f.directory[columns[j]>>f.shift+1]
			f.cells[*next] = centreCell{x, int32(c), columns[j]}
			*next++
		}
	}
	for i := 0; f.shift > 0 && i+1 < len(f.directory); i++ {
		if cells := f.cells[f.directory[i]:f.directory[i+1]]; len(cells) > 1 {
			slices.SortFunc(cells, func(a, b centreCell) int { return cmp.Compare(a.column, b.column) })
		}
	}
	return f
}

func (f *sparseFinder) size(x float64) float64 {
	if f.manhattan {
		return math.Abs(x)
	}
	return float64(x * x)
}

// lookups is how many columns are looked up together, so that their waits for memory overlap.
const lookups = 64

// find sets, for each column, where its cells start and end.
func (f *sparseFinder) find(spans *[lookups][2]uint32, columns []uint32) {
	for j, column := range columns {
		i := min(int(column>>f.shift), len(f.directory)-2)
		spans[j] = [2]uint32{f.directory[i], f.directory[i+1]}
	}
	for j, column := range columns {
		start, end := spans[j][0], spans[j][1]
		if start < end && (f.cells[start].column != column || f.cells[end-1].column != column) {
			cells, order := f.cells[start:end], func(cell centreCell, column int64) int { return cmp.Compare(int64(cell.column), column) }
			before, _ := slices.BinarySearchFunc(cells, int64(column), order)
			through, _ := slices.BinarySearchFunc(cells, int64(column)+1, order)
			spans[j] = [2]uint32{start + uint32(before), start + uint32(through)}
		}
	}
}

// measure sets the distance from p's point i to each centre: their distances from zero, less twice what they share.
func (f *sparseFinder) measure(distances []float64, p *points, i int) {
	clear(distances)
	columns, values := p.sparse.Row(i)
	length := 0.0
	var spans [lookups][2]uint32
	for j, x := range values {
		if j%lookups == 0 {
			f.find(&spans, columns[j:min(j+lookups, len(columns))])
		}
		length += f.size(x)
		cells := f.cells[spans[j%lookups][0]:spans[j%lookups][1]]
		if f.manhattan {
			for _, cell := range cells {
				distances[cell.centre] += (math.Abs(x) + math.Abs(cell.value) - math.Abs(x-cell.value)) / 2
			}
			continue
		}
		for _, cell := range cells {
			distances[cell.centre] += x * cell.value
		}
	}
	for c, shared := range distances {
		both := length + f.lengths[c].high
		// The difference loses its digits when the point is near the centre, as under a large offset.
		if distances[c] = both - 2*shared; distances[c] < both/(1<<12) {
			distances[c] = f.byDifferences(columns, values, c)
		}
	}
}

func (f *sparseFinder) byDifferences(columns []uint32, values []float64, centre int) (distance float64) {
	ownColumns, own := f.centres.sparse.Row(centre)
	var shared exactSum
	for j, x := range values {
		if at, found := slices.BinarySearch(ownColumns, columns[j]); found {
			shared.add(f.size(own[at]))
			x -= own[at]
		}
		distance += f.size(x)
	}
	return distance + max(0, (f.lengths[centre].high-shared.high)+(f.lengths[centre].low-shared.low))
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
